// The features as the trainers read them: standardised, by column, each with its candidate knots.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hinge/combinations.hpp"
#include "hinge/distribution.hpp"
#include "support/parallel.hpp"
#include "support/products.hpp"

namespace ordhinge::hinge {

// The caller's matrix, in any layout. A factor is a column of codes, and NaN is a blank.
struct Input {
  const char* data;
  Index rows, features, row_stride, feature_stride;  // strides in bytes
  bool single;                                       // float, or else double

  double operator()(Index row, Index feature) const;
  Distribution distribution(Index feature, const double* weights) const;
};

struct Shape {
  bool linear = false;  // no inner knots
  bool middle = false;  // the slope between the knots is free
  int direction = 0;    // 1: the curve never falls; -1: it never rises
  int levels = 0;       // of a factor; 0 for a number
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
  Index column = 0;  // of the input
  double centre = 0, scale = 1;
  Sides<double> limits{};  // in the input's units; a value beyond one is moved to it
  bool two_valued = false;
  std::vector<float> x;  // padded; a factor's codes, or else standardised
  Grid grid;             // inner knots lie between its second and its last but one
  std::vector<std::uint8_t> bins;
  Knots allowed, usual;  // the outermost knots whose slopes have the `Support`

  // A blank number stands at `median`, and the feature `marker` is positive in its row. A blank
  // in a factor is one more level.
  double blank_weight = 0;
  float median = 0;
  Index marker = -1;
  Index first_level = 0;  // among the design's levels

  bool is_factor() const { return shape.levels > 0; }
  float standardise(double value) const {
    return float((std::clamp(value, limits.left, limits.right) - centre) * (1 / scale));
  }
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

  // The column that a slope multiplies, if this is feature j.
  Piece piece(Index j, Knots knots, int slot) const {
    if (slot == kLeft) return {Piece::kFall, int(j), minimum(), knots.left};
    if (slot == kRight) return {Piece::kRise, int(j), knots.right, maximum()};
    return {Piece::kRise, int(j), knots.left, knots.right};
  }
};

// The effect of one level of a factor.
struct Level {
  double weight = 0;       // of its rows
  double ridge_share = 0;  // of the ridge on a slope
  int sign = 0;            // that it must have; 0 for either
  bool reference = false;  // it is held at 0 where no ridge or sign would fix the factor's height
  bool signed_factor = false;
};

// The weight that a feature's knots put in each segment. A row at a knot is between.
struct Extent {
  double below, between, above;
};

struct Design {
  // `weights` may be null. `level_signs` has a value for each level of each factor in turn.
  Design(const Input& input, const double* weights, const std::vector<Shape>& shapes,
         const std::vector<int>& level_signs, Support support, Execution& execution);

  double weight(Index row) const { return weights ? weights[row] : 1; }

  // Multiplies out[0 .. block.size()) by an extra term's values.
  template <class T>
  void multiply(const Extra& extra, Rows block, T* out) const {
    for (const Piece& piece : {extra.first, extra.second}) {
      piece.multiply(features[piece.feature].x.data() + block.begin, block.size(), out);
    }
  }

  // A knot in the input's units. One that sits on a data value is that value exactly.
  double in_input_units(Index feature, float knot) const;
  Extent extent(Index feature, Sides<double> input_knots) const;
  double mean(const Piece& piece) const;  // over the rows where its feature is not blank

  Input input;
  const double* weights;
  double total_weight = 0;
  std::vector<Feature> features;  // one for each column of the input, and then the markers
  std::vector<Index> numbers;     // the features that are not factors
  std::vector<Level> levels;
  Combinations combinations;
};

}  // namespace ordhinge::hinge
