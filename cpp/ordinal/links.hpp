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

constexpr Index kMaxClasses = 256;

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

  static ORDHINGE_INLINE double quantile(double p) { return std::log(p / (1 - p)); }
};

// What the other links share: the whole loss is in `row`, computed in double precision.
template <class Link>
struct JointLink {
  template <class T>
  static ORDHINGE_INLINE RowTerms<T> row(T upper, T lower) {
    const RowTerms<double> t = Link::joint(upper, lower);
    return {T(t.loss),        T(t.slope_upper), T(t.slope_lower),
            T(t.curve_upper), T(t.curve_lower), T(t.curve_cross)};
  }

  static ORDHINGE_INLINE Terms<double> width(double) { return {0, 0, 0}; }
};

struct Probit : JointLink<Probit> {
  static ORDHINGE_INLINE double log_density(double x) { return -x * x / 2 - 0.9189385332046727; }

  static ORDHINGE_INLINE double log_cdf(double x) {
    if (x > -30) return std::log(std::erfc(-x * 0.7071067811865476) / 2);
    const double z = 1 / (x * x);  // Mills' ratio, where erfc underflows
    return log_density(x) - std::log(-x) + std::log1p(z * (-1 + z * (3 + z * (-15 + z * 105))));
  }

  static ORDHINGE_INLINE RowTerms<double> joint(double upper, double lower) {
    const double a = std::fmin(upper, 1e100), b = std::fmax(lower, -1e100);
    // The density is symmetric, so take the difference in the lower tail, where it cannot cancel.
    const double near = log_cdf(a + b > 0 ? -b : a), far = log_cdf(a + b > 0 ? -a : b);
    const double loss = -near - std::log(-std::expm1(far - near));
    const double down = std::exp(log_density(a) + loss), up = std::exp(log_density(b) + loss);
    return {loss, -down, up, down * (down + a), up * (up - b), -down * up};
  }

  // Within about 0.02 of the normal quantile in the centre: a starting value.
  static double quantile(double p) { return 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14)); }
};

// F(x) = 1 - exp(-exp(x)).
struct Cloglog : JointLink<Cloglog> {
  static ORDHINGE_INLINE RowTerms<double> joint(double upper, double lower) {
    // Below -40, F is exp(x) to rounding, so a shift of both ends only adds to the loss.
    const double shift = std::fmax(-40 - upper, 0.0);
    const double a = std::exp(std::fmin(upper + shift, 301.0));
    const double b = std::exp(std::fmin(lower + shift, 300.0));
    const double share = -std::expm1(b - a), odds = std::exp(b - a) / share;
    const double down = a * odds, up = b / share;
    return {b - std::log(share) + shift, -down,     up, down * (down + a - 1),
            up * (1 + b * odds),         -down * up};
  }

  static double quantile(double p) { return std::log(-std::log1p(-p)); }
};

// Returns work(link), with `link` an object of the named link's type.
template <class Work>
auto with_link(LinkName name, Work&& work) {
  if (name == LinkName::probit) return work(Probit{});
  if (name == LinkName::cloglog) return work(Cloglog{});
  return work(Logit{});
}

}  // namespace ordhinge::ordinal
