// The optimality measures and step rules of the path solvers, one parameter at a time. They need
// no library, so that every back end compiles the same rules.
#pragma once

#include "support/numerics.hpp"

namespace ordhinge::ordinal {

enum class Status : std::int8_t { converged, not_converged, separation };

// A threshold or a coefficient. At penalty L it adds L (l1 |value| + l2 value^2 / 2) to the loss.
struct Parameter {
  double l1 = 0, l2 = 0;
  double sign = 0;  // of the vertex that holds it; 0 if it may take either sign
  double value = 0;
  double gradient = 0;  // of the loss alone

  ORDHINGE_INLINE double penalty_slope() const { return l1 * sign + l2 * value; }

  // For an active parameter: the objective's derivative, which is 0 at the optimum.
  ORDHINGE_INLINE double residual(double penalty) const {
    return gradient + penalty * penalty_slope();
  }

  // For an inactive one: how far its gradient is from making it enter; negative if it should.
  ORDHINGE_INLINE double slack(double penalty) const { return penalty * l1 - std::fabs(gradient); }
};

// The Frank-Wolfe gap on the l1 ball: g . b + radius * max |g_j| / l1_j, for g the gradient of
// the loss and the ridge term. It bounds the distance to the optimal objective on that ball.
struct Gap {
  double inner = 0, radius = 0, largest = 0;

  ORDHINGE_INLINE void add(const Parameter& p, double penalty) {
    if (p.l1 == 0) return;
    const double smooth = p.gradient + penalty * p.l2 * p.value;
    inner += smooth * p.value;
    radius += p.l1 * std::fabs(p.value);
    if (std::fabs(smooth) > largest * p.l1) largest = std::fabs(smooth) / p.l1;
  }

  ORDHINGE_INLINE double on_ball(double ball) const {
    return std::fmax(inner + ball * largest, 0.0);
  }
};

// The first thing that happens as the penalty falls and everything follows its tangent. A fall may
// be negative, when the last one overshot.
struct NextEvent {
  double fall;
  Index who = -1;   // a position in the working set; -1 if nothing happens within `fall`
  double sign = 0;  // of a parameter that enters

  // An active parameter, whose value changes at `rate`, leaves when it reaches zero.
  ORDHINGE_INLINE void watch_exit(Index position, const Parameter& p, double rate) {
    watch(position, p.sign * p.value, -p.sign * rate, 0, 0);
  }

  // An inactive one, whose gradient changes at `rate`, enters when its slack is used up. The twin
  // of an active column has no slack and uses none, so rates below `noise` do not count.
  ORDHINGE_INLINE void watch_entry(Index position, const Parameter& p, double rate, double penalty,
                                   double noise) {
    watch(position, penalty * p.l1 - p.gradient, p.l1 + rate, noise * p.l1, -1);
    watch(position, penalty * p.l1 + p.gradient, p.l1 - rate, noise * p.l1, 1);
  }

 private:
  ORDHINGE_INLINE void watch(Index position, double room, double speed, double least, double side) {
    if (room < fall * speed && speed > least) fall = room / speed, who = position, sign = side;
  }
};

// The largest share of a change that leaves a class at least a fifth of its width.
ORDHINGE_INLINE double ordered_share(double width, double width_change, double share) {
  return share * width_change < -0.8 * width ? -0.8 * width / width_change : share;
}

// A line search on derivatives alone, as the loss costs a logarithm a row. The objective is convex,
// so it fell if the slope at the end is not positive. A step that barely moves the scores is
// nearly quadratic, and may overshoot a little.
ORDHINGE_INLINE bool accept_step(double start_slope, double end_slope, double score_change) {
  return end_slope <= (score_change < 1 ? -0.4 * start_slope : 0);
}

// The share of a refused step to try next: a little short of the secant's root.
ORDHINGE_INLINE double backtrack(double start_slope, double end_slope) {
  return std::fmax(0.9 * start_slope / (start_slope - end_slope), 0.1);
}

// The slides' step towards the best vertex, at iteration 1, 2, ...
ORDHINGE_INLINE double classic_step(Index iteration) { return 2.0 / double(iteration + 1); }

}  // namespace ordhinge::ordinal
