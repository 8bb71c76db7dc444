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

  ORDHINGE_INLINE bool ties(double penalty, double noise) const {
    return slack(penalty) <= noise * penalty * l1;
  }

  // The sign with which it enters.
  ORDHINGE_INLINE double vertex_sign() const { return gradient > 0 ? -1 : 1; }

  ORDHINGE_INLINE void leave(double penalty) { value = 0, gradient = -sign * penalty * l1; }

  ORDHINGE_INLINE double radius() const { return l1 * std::fabs(value); }

  // The size of a residual, on the scale of the penalty.
  ORDHINGE_INLINE double as_penalty(double residual) const {
    return std::fabs(residual) / (l1 > 0 ? l1 : 1);
  }
};

// The Frank-Wolfe gap on the l1 ball: g . b + radius * max |g_j| / l1_j, for g the gradient of
// the loss and the ridge term. It bounds the distance to the optimal objective on that ball.
struct Gap {
  double inner = 0, radius = 0, largest = 0;

  ORDHINGE_INLINE void add(const Parameter& p, double penalty) {
    if (p.l1 == 0) return;
    const double smooth = p.gradient + penalty * p.l2 * p.value;
    inner += smooth * p.value;
    radius += p.radius();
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

// The moves that close in on one event. After each move the caller evaluates the point, takes a
// Newton step, and predicts the event again.
class Approach {
 public:
  static constexpr double kMaxFall = 0.25;  // of the penalty, in one move

  // `accuracy` bounds the last correction, as a share of the penalty.
  ORDHINGE_INLINE Approach(double penalty, double accuracy)
      : top_(penalty), lowest_(penalty), accuracy_(accuracy) {}

  // How far the penalty is to fall, towards an event `predicted` below it. The tangent is good for
  // `reach`, and `residual` is the largest that the last Newton step corrected.
  ORDHINGE_INLINE double move(double predicted, double penalty, double reach, double residual) {
    predicted = std::fmax(predicted, penalty - top_);  // no event precedes the last one
    const double small = accuracy_ * penalty;
    // Newton's method can jump to and fro across a bend, so each turn halves the move. A turn
    // after a small move has the event enclosed, whatever the tangent says.
    const bool enclosed = predicted < 0 && last_ > 0 && last_ <= 2 * small;
    limit_ = predicted * last_ < 0 ? std::fabs(last_) / 2 : 1.5 * limit_;
    const double longest = std::fmin(reach, std::fmax(limit_, small));
    last_ = std::fmax(-longest, std::fmin(predicted, longest));
    arrived = residual <= small && (enclosed || std::fabs(predicted) <= small);
    on_the_way_ = last_ < predicted;
    ++round;
    if (on_the_way_ && penalty - last_ < 0.999 * lowest_) round = 0, lowest_ = penalty - last_;
    return last_;
  }

  // Whether the Hessian must be recomputed: the path is long or bent, or the rounds drag on.
  ORDHINGE_INLINE bool needs_model() const { return on_the_way_ || round > 2; }
  ORDHINGE_INLINE bool lost() const { return round > 60; }

  bool arrived = false;
  int round = 0;  // moves since the last that made headway

 private:
  double top_, lowest_, accuracy_, last_ = 0, limit_ = kInfinity;
  bool on_the_way_ = false;
};

// What a path follower working in Scalar cannot tell from zero.
template <class Scalar>
struct NoiseLevels {
  static constexpr double gradient = kSingle<Scalar> ? 1e-6 : 1e-12;
  static constexpr double tie = kSingle<Scalar> ? 2e-5 : 1e-9;  // a slack, over the penalty
  static constexpr double rate = kSingle<Scalar> ? 1e-3 : 1e-7;
};

// A path with more events than this is going round in circles.
ORDHINGE_INLINE Index most_events(Index columns) { return 300 + 10 * columns; }

// A cut from `floor` up that about `most` columns reach, where count_from(cut) counts them and none
// is above `high`. Ties at the cut all come in, so twins stay together.
template <class Count>
ORDHINGE_DEVICE double candidate_cut(double floor, double high, Index most, Count&& count_from) {
  double cut = floor;
  for (Index count = count_from(cut), tries = 0; count > most + most / 4 && tries < 20; ++tries) {
    const double middle = (cut + high) / 2;
    if (const Index fewer = count_from(middle); fewer >= most) {
      cut = middle, count = fewer;
    } else {
      high = middle;
    }
  }
  return cut;
}

// A Hessian's diagonal is raised by this share, so that twin columns leave it definite.
template <class Scalar>
constexpr double kDamping = kSingle<Scalar> ? 1e-5 : 1e-11;

template <class Scalar>
ORDHINGE_INLINE double damping(double diagonal) {
  return kDamping<Scalar> * (diagonal + kDamping<Scalar>);
}

// The new diagonal entry of an inverse Cholesky factor, given the Hessian's and how much of that
// the earlier columns explain.
template <class Scalar>
ORDHINGE_INLINE double inverse_pivot(double diagonal, double explained) {
  return 1 /
         std::sqrt((diagonal < explained ? 0 : diagonal - explained) + damping<Scalar>(diagonal));
}

// The largest share of a change that leaves a class at least a fifth of its width.
ORDHINGE_INLINE double ordered_share(double width, double width_change, double share) {
  return share * width_change < -0.8 * width ? -0.8 * width / width_change : share;
}

// The largest multiple of a change, up to `share`, over which a quadratic model holds, whichever
// way it goes. The first `count` parameters are the thresholds.
template <class Member>
ORDHINGE_INLINE double safe_share(const Member* thresholds, Index count, const double* change,
                                  double score_change, double share) {
  if (share * score_change > 1.5) share = 1.5 / score_change;
  for (Index j = 1; j < count; ++j) {
    const double width = thresholds[j].value - thresholds[j - 1].value;
    share = ordered_share(width, -std::fabs(change[j] - change[j - 1]), share);
  }
  return share;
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

// The classic solver's step towards the best vertex, at iteration 1, 2, ...
ORDHINGE_INLINE double classic_step(Index iteration) { return 2.0 / double(iteration + 1); }

}  // namespace ordhinge::ordinal
