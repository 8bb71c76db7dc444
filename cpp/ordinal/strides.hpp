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
  // From the penalty of the last exact entry, on a path whose first entry was at `first`. Like
  // `advance`, it returns true when the path needs a scan, and false at its end.
  ORDHINGE_DEVICE bool start(Engine& engine, const EntryOptions& options, double first,
                             double penalty) {
    options_ = options;
    last_ = std::fmax(options.min_ratio * first, options.min_penalty);
    start_ = high_ = penalty;
    return begin_stride(engine);
  }

  // Goes on after a scan at the end of a trace.
  ORDHINGE_DEVICE bool advance(Engine& engine) {
    if (engine.outside_entry() <= level(kOvershoot) &&
        stride_.low + mismatch_ <= level(kTolerance)) {
      const Index entries = engine.end_stride(stride_);
      end.cut_short = options_.max_entries > 0 && entries >= options_.max_entries;
      if (end.cut_short) return false;
      earlier_ = high_, high_ = stride_.low, care_ = std::fmin(1.5 * care_, 1.0);
    } else if (engine.widen(stride_, level(-kLateMargin)) && take_round(engine)) {
      return true;
    } else if (!shorten(engine)) {
      return false;
    }
    return begin_stride(engine);
  }

  PathEnd end;

 private:
  static constexpr double kFirstShare = 0.14, kMostShare = 0.4;  // of the penalty, in one stride
  static constexpr double kLean = 0.65;  // how far along the stride the Hessian is taken
  static constexpr Index kManyCandidates = 256;
  // These four are multiples of the stride's share, times the penalty.
  static constexpr double kTolerance = 0.025;      // of the typical mismatch
  static constexpr double kForecastMargin = 0.15;  // a column this near its entry is a candidate
  static constexpr double kLateMargin = 0.1;       // and likewise, once its gradient is known
  static constexpr double kOvershoot = 0.3;        // how far a column outside may pass its entry

  // Scores grow linearly as the penalty first falls, and with its logarithm in the end.
  ORDHINGE_DEVICE static double pace(double penalty) { return std::pow(penalty, 0.3); }

  ORDHINGE_DEVICE double level(double margin) const {
    return stride_.low * (1 + margin * stride_.fall() / stride_.high);
  }

  ORDHINGE_DEVICE Stride next_stride() const {
    // The rules cut among the larger penalties, so strides lengthen as the penalty falls.
    const double share = care_ * std::fmin(kFirstShare * std::pow(start_ / high_, 0.6), kMostShare);
    const double left = std::ceil(std::log(last_ / high_) / std::log(1 - share) - 0.2);
    Stride stride{high_, left > 1 ? high_ * std::pow(last_ / high_, 1 / left) : last_, 0, 0};
    if (earlier_ > 0) {
      stride.ahead = stride.fall() / (earlier_ - high_);
      stride.lean = kLean * (pace(high_) - pace(stride.low)) / (pace(earlier_) - pace(high_));
    }
    return stride;
  }

  // Tries ever shorter strides, until one gets through its first round. False at the path's end.
  ORDHINGE_DEVICE bool begin_stride(Engine& engine) {
    while (high_ > last_) {
      stride_ = next_stride(), rounds_ = 0;
      const Index candidates = engine.begin_stride(stride_, level(-kForecastMargin));
      const bool crowded = candidates > kManyCandidates && care_ > 0.2;
      if (!crowded && engine.build(stride_) && take_round(engine)) return true;
      if (!shorten(engine)) break;
    }
    return false;
  }

  // Halves the next stride. False if the path must be given up instead.
  ORDHINGE_DEVICE bool shorten(const Engine& engine) {
    if ((care_ /= 2) < 0.02 || engine.full()) end.status = Status::not_converged;
    return end.status == Status::converged;
  }

  // Traces the stride and corrects its drift. False if the stride fails.
  ORDHINGE_DEVICE bool take_round(Engine& engine) {
    if (++rounds_ > options_.stride_rounds) return false;
    engine.begin_trace(stride_);
    for (double penalty = stride_.high;;) {
      const NextEvent event = engine.advance(penalty, std::fmax(penalty - stride_.low, 0.0));
      if (event.who < 0) break;
      penalty -= event.fall;
      if (event.sign != 0) engine.enter(event.who, penalty);
      if (!engine.turn(event, penalty)) return false;
    }
    mismatch_ = engine.correct_drift(stride_);
    return mismatch_ < stride_.low;
  }

  EntryOptions options_;
  double start_ = 0, last_ = 0;    // the penalties between which the path takes strides
  double high_ = 0, earlier_ = 0;  // where this stride starts, and where the previous one did
  double care_ = 1;                // the share of its usual length that a stride takes
  Stride stride_{};
  int rounds_ = 0;
  double mismatch_ = 0;
};

// A sweep's path: event by event for options.exact_entries, and then in strides, on the engine
// that `hand_over` prepares. Strides leave the entries out of order, and may pass max_entries.
template <class Engine>
class SweepPlan {
 public:
  ORDHINGE_DEVICE explicit SweepPlan(const EntryOptions& options)
      : options_(options), follower_(head_of(options)) {}

  // As Follower::advance.
  ORDHINGE_DEVICE bool advance(Engine& engine) {
    if (striding_) return strider_.advance(engine.strides());
    if (follower_.advance(engine)) return true;
    striding_ = options_.takes_strides() && follower_.end.cut_short;
    if (!striding_) return false;
    const double first = engine.entry(0).penalty;
    const double penalty = engine.entry(engine.n_entries() - 1).penalty;
    engine.hand_over();
    return strider_.start(engine.strides(), options_, first, penalty);
  }

  ORDHINGE_DEVICE PathEnd end() const { return striding_ ? strider_.end : follower_.end; }

 private:
  ORDHINGE_DEVICE static EntryOptions head_of(EntryOptions options) {
    if (options.takes_strides()) options.max_entries = options.exact_entries;
    return options;
  }

  EntryOptions options_;
  Follower<Engine> follower_;
  Strider<typename Engine::Strides> strider_;
  bool striding_ = false;
};

}  // namespace ordhinge::ordinal
