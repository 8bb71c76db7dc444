// The loss of one row, -log(F(upper) - F(lower)), and its derivatives, for each link F.
//
// `upper` and `lower` are the row's two thresholds minus its score; the first class has
// lower = -inf and the last has upper = +inf. A link may split off a part that depends only on the
// class's width, upper - lower, which callers then add once a class instead of once a row:
//
//     loss = Link::row(upper, lower).loss + Link::width(upper - lower).loss
//
// Everything is inlined, so the terms that a caller does not read cost nothing.
#pragma once

#include "support/numerics.hpp"

namespace ordhinge::ordinal {

enum class LinkName { logit, probit, cloglog };

template <class T>
struct RowTerms {
  T loss;
  T slope_upper, slope_lower;               // first derivatives
  T curve_upper, curve_lower, curve_cross;  // second derivatives
};

// The loss as a function of one number: a class's width, or the only finite end of its interval.
template <class T>
struct Terms {
  T loss, slope, curve;
};

// F(a) - F(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)): three factors, none of which cancels.
struct Logit {
  static constexpr bool separable = true;  // curve_cross is 0

  // -log F(x).
  template <class T>
  static ORDHINGE_INLINE Terms<T> tail(T x) {
    const Sigmoids<T> s = sigmoids(x);
    return {softplus(-x), -s.opposite, s.at * s.opposite};
  }

  template <class T>
  static ORDHINGE_INLINE RowTerms<T> row(T upper, T lower) {
    const Terms<T> a = tail(upper), b = tail(-lower);
    return {a.loss + b.loss, a.slope, -b.slope, a.curve, b.curve, T(0)};
  }

  static ORDHINGE_INLINE Terms<double> width(double width) {
    const double share = -std::expm1(-width), odds = (1 - share) / share;
    return {-std::log(share), -odds, odds * (1 + odds)};
  }

  static double quantile(double p) { return std::log(p / (1 - p)); }
};

}  // namespace ordhinge::ordinal
