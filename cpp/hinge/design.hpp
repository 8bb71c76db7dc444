// The features as the trainers read them: standardised, by column, each with its candidate knots.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hinge/model.hpp"
#include "support/parallel.hpp"

namespace ordhinge::hinge {

// The caller's matrix, in any layout.
struct Input {
  const char* data;
  Index rows, features, row_stride, feature_stride;  // strides in bytes
  bool single;                                       // float, or else double

  double operator()(Index row, Index feature) const;
};

struct Shape {
  bool linear = false;  // no inner knots
  bool middle = false;  // the slope between the knots is free
  int direction = 0;    // 1: the curve never falls; -1: it never rises
};

// Candidate knots, strictly increasing from a feature's minimum to its maximum. Bin b holds the
// values in (knots[b - 1], knots[b]].
struct Grid {
  static constexpr int kMost = 32;

  std::array<float, kMost> knots;
  int size = 0;

  void append(float knot) {
    if (size == 0 || knot > knots[size - 1]) knots[size++] = knot;
  }
  int find(float knot) const;  // the first candidate at or above `knot`
  void assign(const float* x, Index count, std::uint8_t* bins) const;
};

// The weight of the rows beyond a knot, on which its slope rests.
struct Support {
  double least, usual;
};

struct Feature {
  Shape shape;
  double centre = 0, scale = 1;
  std::vector<float> x;  // padded; 0 in rows without weight
  Grid grid;             // inner knots lie between its second and its last but one
  std::vector<std::uint8_t> bins;
  Knots allowed, usual;  // the outermost knots whose slopes have the `Support`

  float minimum() const { return grid.knots[0]; }
  float maximum() const { return grid.knots[grid.size - 1]; }
  bool bends() const { return grid.size > 2; }
  bool inner(float knot) const { return knot > minimum() && knot < maximum(); }

  // What a knot adds to the objective: 0, `tail_cost` beyond `usual`, or infinity beyond `allowed`.
  double cost(float knot, int side, double tail_cost) const {
    const auto beyond = [&](Knots limit) {
      return side == kLeft ? knot < limit.left : knot > limit.right;
    };
    return !inner(knot) ? 0 : beyond(allowed) ? kInfinity : beyond(usual) ? tail_cost : 0;
  }

  // Whether a slope may differ from 0, and the sign that it must then have (0: either).
  bool is_free(Knots knots, int slot) const;
  int sign(int slot) const { return slot == kLeft ? -shape.direction : shape.direction; }
};

// A feature's range in the input's units, and the weight that its knots put in each segment.
struct Extent {
  Sides<double> range;
  double below, between, above;  // a row at a knot is between
};

struct Design {
  // `weights` may be null.
  Design(const Input& input, const double* weights, const std::vector<Shape>& shapes,
         Support support, Execution& execution);

  // Knots in the input's units. One that sits on a data value is that value exactly.
  Sides<double> in_input_units(Index feature, Knots knots) const;
  Extent extent(Index feature, Sides<double> input_knots) const;

  Input input;
  const double* weights;
  double total_weight = 0;
  std::vector<Feature> features;
};

}  // namespace ordhinge::hinge
