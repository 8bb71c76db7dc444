// The arithmetic of one hinge pair at one value, shared by every back end:
//
//     left_slope [left_knot - x]+ + right_slope [x - right_knot]+
//
// NaN passes through, and the derivative at a knot is 0, both as in torch's relu.
#pragma once

#include "support/numerics.hpp"

namespace ordhinge::hinge {

template <class T>
ORDHINGE_INLINE T positive_part(T x) {
  return x < 0 ? T(0) : x;
}

// What one value adds to a feature's four gradients; `Pair::finish` takes their sums.
template <class T>
struct PairTerms {
  T left_slope, right_slope;  // upstream times the hinge
  T left_open, right_open;    // upstream where the hinge is not 0

  template <class U>
  ORDHINGE_INLINE PairTerms& operator+=(const PairTerms<U>& other) {
    left_slope += other.left_slope, right_slope += other.right_slope;
    left_open += other.left_open, right_open += other.right_open;
    return *this;
  }
};

template <class T>
struct Sides {
  T left, right;
};

template <class T>
struct Pair {
  T left_knot, right_knot, left_slope, right_slope;

  ORDHINGE_INLINE T left(T x) const { return positive_part(left_knot - x); }
  ORDHINGE_INLINE T right(T x) const { return positive_part(x - right_knot); }
  ORDHINGE_INLINE T value(T x) const { return left_slope * left(x) + right_slope * right(x); }

  ORDHINGE_INLINE PairTerms<T> terms(T x, T upstream) const {
    return {upstream * left(x), upstream * right(x), x >= left_knot ? T(0) : upstream,
            x <= right_knot ? T(0) : upstream};
  }

  ORDHINGE_INLINE T input_gradient(const PairTerms<T>& terms) const {
    return right_slope * terms.right_open - left_slope * terms.left_open;
  }

  ORDHINGE_INLINE Sides<T> knot_gradients(T left_open, T right_open) const {
    return {left_slope * left_open, -right_slope * right_open};
  }

  // Writes the gradients in the two knots and the two slopes.
  ORDHINGE_INLINE void finish(const PairTerms<double>& sums, T* knots, T* slopes) const {
    const Sides<T> moves = knot_gradients(T(sums.left_open), T(sums.right_open));
    knots[0] = moves.left, knots[1] = moves.right;
    slopes[0] = T(sums.left_slope), slopes[1] = T(sums.right_slope);
  }
};

}  // namespace ordhinge::hinge
