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

  static ORDHINGE_INLINE RowTerms<double> joint(double upper, double lower) {
    const double top = upper < 1e100 ? upper : 1e100, bottom = lower > -1e100 ? lower : -1e100;
    // The density is symmetric, so mirror the interval into the lower tail, where nothing cancels.
    const bool mirrored = top + bottom > 0;
    const double a = mirrored ? -bottom : top, b = mirrored ? -top : bottom;
    const double ratio = exp_minus_abs((b - a) * (b + a) / 2);  // of the densities at b and a
    const double own = mills_ratio(std::fabs(a)), far = ratio * mills_ratio(-b);
    // Where a < 0 the probability may underflow, and is kept as a multiple of the density at a.
    const double density = exp_minus_abs(log_density(a));
    const double mass = a < 0 ? own - far : 1 - density * (own + far);
    const double at_a = (a < 0 ? 1 : density) / mass, at_b = ratio * at_a;
    const double down = mirrored ? at_b : at_a, up = mirrored ? at_a : at_b;
    const double loss = -std::log(mass) - (a < 0 ? log_density(a) : 0);
    return {loss, -down, up, down * (down + top), up * (up - bottom), -down * up};
  }

  // Within about 0.02 of the normal quantile in the centre: a starting value.
  static double quantile(double p) { return 4.91 * (std::pow(p, 0.14) - std::pow(1 - p, 0.14)); }
};

// F(x) = 1 - exp(-exp(x)).
struct Cloglog : JointLink<Cloglog> {
  static ORDHINGE_INLINE RowTerms<double> joint(double upper, double lower) {
    // Below -40, F is exp(x) to rounding, so a shift of both ends only adds to the loss.
    const double shift = upper < -40 ? -40 - upper : 0;
    const double a = exponential(upper < 301 ? upper + shift : 301);
    const double b = exponential(lower < 300 ? lower + shift : 300);
    const double share = one_minus_exp(a - b), odds = exp_minus_abs(a - b) / share;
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
