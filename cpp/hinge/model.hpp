// NN-MARS on standardised features: P(Y <= j) = sigmoid(threshold_j - score). The score is the sum
// of a pair of hinges for each number, an effect for each level of a factor, and any extra terms.
#pragma once

#include <algorithm>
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

// A function of one feature that is never negative.
struct Piece {
  enum Kind : int {
    kOne,   // of no feature
    kRise,  // 0 up to `low`, rising until `high`, and level beyond
    kFall,  // level up to `low`, falling to 0 at `high`
    kAt,    // 1 at `low`, which is a level's code or a value that many rows share
  };

  Kind kind = kOne;
  int feature = 0;
  float low = 0, high = 0;
  float unit = 1;  // the change for one unit of the feature; it sets what the ridge acts on

  bool operator==(const Piece& other) const {
    return kind == other.kind && feature == other.feature && low == other.low && high == other.high;
  }

  // Multiplies out[i] by the piece at x[i].
  template <class T>
  void multiply(const float* x, Index count, T* out) const {
    const float from = low, to = high;
    const float origin = kind == kRise ? from : to, rate = kind == kRise ? unit : -unit;
    if (kind == kAt) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) out[i] = x[i] == from ? out[i] : T(0);
    } else if (kind != kOne) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) {
        const float raised = x[i] > from ? x[i] : from;
        out[i] *= (T(raised < to ? raised : to) - origin) * rate;
      }
    }
  }

  double operator()(float x) const {
    double value = 1;
    return multiply(&x, 1, &value), value;
  }
};

// A term beyond the paper's: a further piece of one feature's curve, or a product of two pieces.
struct Extra {
  Piece first, second;
  int sign = 0;  // that monotone features demand of its coefficient; 0 for either

  bool is_product() const { return second.kind != Piece::kOne; }
};

// The objective's terms beside the summed cross-entropy.
struct Penalty {
  // Extra terms are few and chosen for being strong, so they take no heavier ridge than this.
  static constexpr double kMostExtraRidge = 0.5;

  double ridge;  // times |slopes|^2 / 2
  double tail;   // for each knot with few rows beyond it
  double extra_ridge = std::min(ridge, kMostExtraRidge);

  Penalty operator/(double divisor) const {
    return {ridge / divisor, tail / divisor, extra_ridge / divisor};
  }
};

struct Model {
  std::vector<Knots> knots;
  std::vector<Extra> extras;
  Index levels = 0;
  // kSlots slopes for each feature, an effect for each level, a coefficient for each extra term
  // (all these count as slopes), and then the thresholds.
  std::vector<double> values;

  Index first_level() const { return kSlots * Index(knots.size()); }
  Index first_extra() const { return first_level() + levels; }
  Index slope_count() const { return first_extra() + Index(extras.size()); }
  Index product_count() const {
    return std::count_if(extras.begin(), extras.end(),
                         [](const Extra& e) { return e.is_product(); });
  }

  // A product is 0 at an arbitrary point, and its features' own slopes must make up for that. So
  // they take the lighter ridge of extra terms.
  double ridge(Index feature, Penalty penalty) const {
    const auto reads = [&](const Extra& extra) {
      return extra.is_product() &&
             (extra.first.feature == feature || extra.second.feature == feature);
    };
    return std::any_of(extras.begin(), extras.end(), reads) ? penalty.extra_ridge : penalty.ridge;
  }

  void add(const Extra& extra) {
    values.insert(values.begin() + slope_count(), 0.0);
    extras.push_back(extra);
  }
  void remove(Index extra) {
    values.erase(values.begin() + first_extra() + extra);
    extras.erase(extras.begin() + extra);
  }
  double* thresholds() { return values.data() + slope_count(); }
  const double* thresholds() const { return values.data() + slope_count(); }
};

template <class T>
Curve<T> make_curve(Knots knots, const double* slopes) {
  return {{knots.left, knots.right, T(slopes[kLeft]), T(slopes[kRight])}, T(slopes[kMiddle])};
}

}  // namespace ordhinge::hinge
