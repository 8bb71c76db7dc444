// The later entries of a sweep's path, found many at a time.
//
// Late in a path, events come thick and each costs several passes over the design. So the penalty
// falls in strides instead. Within one, the gradient of the loss is modelled as
//
//     its value at the start + H (change of the parameters) + (share of the stride done) drift,
//
// with H the Hessian part of the way along. That model's path is piecewise linear, and is traced
// through all of its events without reading the design. The true gradient at the end then corrects
// the drift, and the path is traced again, until the model is right at both ends of the stride.
//
// This is the plan that the CPU and the GPU share; stride_engine.hpp describes each operation.
#pragma once

#include "ordinal/follower.hpp"

namespace ordhinge::ordinal {

// How something changed over the previous stride says how it will over this one.
struct Stride {
  double high, low;  // the penalty at its start and end
  double ahead;      // the gradients' change over it, as a multiple of their last
  double lean;       // likewise for the scores' change up to the place of the Hessian

  ORDHINGE_INLINE double fall() const { return high - low; }

  ORDHINGE_INLINE double forecast(double gradient, double earlier) const {
    return gradient + ahead * (gradient - earlier);
  }

  // A candidate's gradient at the start, in the model. Any excess goes into the drift.
  ORDHINGE_INLINE double inside(double gradient) const {
    return std::fmax(-high, std::fmin(gradient, high));
  }

  // The entry of a column whose gradient passed the penalty unseen by the trace, from the gradient
  // and the radius at each end.
  ORDHINGE_INLINE Entry interpolate(Index column, double gradient, double end_gradient,
                                    double radius, double end_radius) const {
    const double slack = high - std::fabs(inside(gradient));
    const double share = slack / (slack + std::fabs(end_gradient) - low);
    return {column, high - share * fall(), radius + share * (end_radius - radius),
            end_gradient > 0 ? -1.0 : 1.0};
  }
};

// During a trace, a member's `state` is its value if it is active, and minus its gradient if not.
// It changes at `rate` as the penalty falls. `sign` is 0 for a candidate or an unpenalised member.
struct Motion {
  float state, rate, sign;

  // The sign with which a candidate would enter, within a fall of `most`.
  ORDHINGE_INLINE float side(float most) const { return state + most * rate > 0 ? 1.0f : -1.0f; }

  // The fall at which it enters, if it is `open` to that, or leaves.
  ORDHINGE_INLINE float event(bool open, float penalty, float most) const {
    const float room = open ? penalty - side(most) * state : sign * state;
    const float speed = open ? 1 + side(most) * rate : -sign * rate;
    const float least = open ? float(NoiseLevels<float>::rate) : 0.0f;
    return speed > least ? (room > 0 ? room : 0.0f) / speed : HUGE_VALF;
  }

  // Enters with `new_sign`, or leaves if that is 0, given its diagonal entry in the tableau. Each
  // other rate loses the returned multiple of its entry in this member's column.
  ORDHINGE_INLINE float turn(float new_sign, float diagonal, float penalty) {
    const float force = (rate + new_sign) / diagonal;
    *this = {sign * penalty, sign == 0 ? force : -force - sign, new_sign};
    return force;
  }
};

// A candidate is not open to entering if the active members explain all but this share of it.
constexpr float kLeastUnexplained = 1e-4f;

// The share of a mismatch that goes into the drift; the whole of it tends to overshoot.
constexpr double kDriftGain = 0.85;

template <class Engine>
class Strider {
 public:
  ORDHINGE_DEVICE Strider(Engine& engine, const EntryOptions& options)
      : engine_(engine), options_(options) {}

  // From the penalty of the last exact entry, on a path whose first entry was at `first`.
  ORDHINGE_DEVICE PathEnd run(double first, double start) {
    const double last = std::fmax(options_.min_ratio * first, options_.min_penalty);
    double high = start, earlier = 0;
    for (double care = 1; high > last;) {
      // The rules cut among the larger penalties, so strides lengthen as the penalty falls.
      const double share = care * std::fmin(kFirstShare * std::pow(start / high, 0.6), kMostShare);
      const double left = std::ceil(std::log(last / high) / std::log(1 - share) - 0.2);
      Stride stride{high, left > 1 ? high * std::pow(last / high, 1 / left) : last, 0, 0};
      if (earlier > 0) {
        stride.ahead = stride.fall() / (earlier - high);
        stride.lean = kLean * (pace(high) - pace(stride.low)) / (pace(earlier) - pace(high));
      }
      const Index candidates = engine_.begin_stride(stride, level(stride, -kForecastMargin));
      if ((candidates > kManyCandidates && care > 0.2) || !take(stride)) {
        if ((care /= 2) < 0.02 || engine_.full()) return {Status::not_converged};
        continue;
      }
      const Index entries = engine_.end_stride(stride);
      if (options_.max_entries > 0 && entries >= options_.max_entries) {
        return {Status::converged, true};
      }
      earlier = high, high = stride.low, care = std::fmin(1.5 * care, 1.0);
    }
    return {};
  }

 private:
  static constexpr double kFirstShare = 0.14, kMostShare = 0.4;  // of the penalty, in one stride
  static constexpr double kLean = 0.65;  // how far along the stride the Hessian is taken
  static constexpr Index kManyCandidates = 256;
  static constexpr int kMostRounds = 10;
  // These four are multiples of the stride's share, times the penalty.
  static constexpr double kTolerance = 0.025;      // of the typical mismatch
  static constexpr double kForecastMargin = 0.15;  // a column this near its entry is a candidate
  static constexpr double kLateMargin = 0.1;       // and likewise, once its gradient is known
  static constexpr double kOvershoot = 0.3;        // how far a column outside may pass its entry

  // Scores grow linearly as the penalty first falls, and with its logarithm in the end.
  ORDHINGE_DEVICE static double pace(double penalty) { return std::pow(penalty, 0.3); }

  ORDHINGE_DEVICE static double level(const Stride& stride, double margin) {
    return stride.low * (1 + margin * stride.fall() / stride.high);
  }

  ORDHINGE_DEVICE bool take(const Stride& stride) {
    if (!engine_.build(stride)) return false;
    for (int round = 0; round < kMostRounds && trace(stride); ++round) {
      const double mismatch = engine_.correct_drift(stride);
      if (!(mismatch < stride.low)) return false;
      if (engine_.outside_entry() <= level(stride, kOvershoot) &&
          stride.low + mismatch <= level(stride, kTolerance)) {
        return true;
      }
      if (!engine_.widen(stride, level(stride, -kLateMargin))) return false;
    }
    return false;
  }

  ORDHINGE_DEVICE bool trace(const Stride& stride) {
    engine_.begin_trace(stride);
    for (double penalty = stride.high;;) {
      const NextEvent event = engine_.advance(penalty, std::fmax(penalty - stride.low, 0.0));
      if (event.who < 0) return true;
      penalty -= event.fall;
      if (event.sign != 0) engine_.enter(event.who, penalty);
      if (!engine_.turn(event, penalty)) return false;
    }
  }

  Engine& engine_;
  const EntryOptions options_;
};

// A sweep's path: event by event for options.exact_entries, and then in strides, on the engine
// that `exact` hands over to. Strides leave the entries out of order, and may pass max_entries.
template <class Engine>
ORDHINGE_DEVICE PathEnd follow_then_stride(Engine& exact, const EntryOptions& options) {
  EntryOptions head = options;
  const bool strides = options.exact_entries > 0 &&
                       (options.max_entries == 0 || options.max_entries > options.exact_entries);
  if (strides) head.max_entries = options.exact_entries;
  const PathEnd end = Follower<Engine>(exact, head).run();
  if (!strides || !end.cut_short) return end;
  const double first = exact.entry(0).penalty, start = exact.entry(exact.n_entries() - 1).penalty;
  auto&& engine = exact.hand_over();
  return Strider<std::decay_t<decltype(engine)>>(engine, options).run(first, start);
}

}  // namespace ordhinge::ordinal
