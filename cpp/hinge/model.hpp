// NN-MARS on standardised features: P(Y <= j) = sigmoid(threshold_j - sum of the features' curves).
#pragma once

#include <vector>

#include "hinge/pair.hpp"

namespace ordhinge::hinge {

// A curve's slopes. The left one multiplies [left_knot - x]+, so it is minus the rise per unit.
enum Slot : int { kLeft, kRight, kMiddle, kSlots };

template <class T>
struct Curve {
  Pair<T> pair;
  T middle_slope;

  ORDHINGE_INLINE T middle(T x) const {
    return positive_part((x < pair.right_knot ? x : pair.right_knot) - pair.left_knot);
  }
  ORDHINGE_INLINE T value(T x) const { return pair.value(x) + middle_slope * middle(x); }
};

// left <= right. A left knot at a feature's minimum, or a right one at its maximum, is switched
// off and has slope 0. A straight line has both knots at the minimum.
using Knots = Sides<float>;

// The objective's terms beside the summed cross-entropy.
struct Penalty {
  double ridge;  // times |slopes|^2 / 2
  double tail;   // for each knot with few rows beyond it

  Penalty operator/(double divisor) const { return {ridge / divisor, tail / divisor}; }
};

struct Model {
  std::vector<Knots> knots;
  std::vector<double> values;  // kSlots slopes for each feature, then the thresholds

  Index slope_count() const { return kSlots * Index(knots.size()); }
  double* thresholds() { return values.data() + slope_count(); }
  const double* thresholds() const { return values.data() + slope_count(); }
};

template <class T>
Curve<T> make_curve(Knots knots, const double* slopes) {
  return {{knots.left, knots.right, T(slopes[kLeft]), T(slopes[kRight])}, T(slopes[kMiddle])};
}

}  // namespace ordhinge::hinge
