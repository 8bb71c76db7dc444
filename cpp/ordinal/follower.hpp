// Exact entry points, by following the path from one event to the next.
//
// Between events (a variable enters or leaves) the optimum is a smooth function of the penalty.
// Its tangent predicts the next event; a Newton step there corrects both the point and the
// prediction, until the correction is negligible.
//
// This is the plan that the CPU and the GPU share. An Engine does the arithmetic, on a working set
// of active parameters and candidates; entries.cpp describes each of its operations.
#pragma once

#include <vector>

#include "ordinal/steps.hpp"

namespace ordhinge::ordinal {

struct EntryOptions {
  double min_ratio = 0.01;  // follow the path down to this share of the first penalty,
  double min_penalty = 0;   // but not below this penalty,
  Index max_entries = 0;    // nor past this many entries (0: no limit),
  Index max_knockoffs = 0;  // nor past this many among the knockoffs
  double accuracy = 1e-6;   // the last correction, as a share of the penalty; the error is less
  Index exact_entries = 0;  // in a sweep, later ones are found in strides (0: none are)
};

struct Entry {
  Index column;
  double penalty, radius, sign;
};

struct Tally {
  Index entries = 0, knockoffs = 0;
};

struct PathEnd {
  Status status = Status::converged;
  bool cut_short = false;  // by max_entries
};

struct EntryResult : PathEnd {
  std::vector<Entry> entries;  // first entries only, in order; variables that tie share a penalty
};

template <class Engine>
class Follower {
  using Noise = typename Engine::Noise;

 public:
  ORDHINGE_DEVICE Follower(Engine& engine, const EntryOptions& options)
      : engine_(engine), options_(options) {}

  ORDHINGE_DEVICE PathEnd run() {
    end_.status = engine_.fit_null();
    if (end_.status != Status::converged) return end_;
    penalty_ = engine_.outside_entry();
    last_penalty_ = std::fmax(options_.min_ratio * penalty_, options_.min_penalty);
    // A gradient at the level of rounding is no reason to enter.
    if (penalty_ < last_penalty_ || penalty_ < Noise::gradient) return end_;

    for (Index budget = most_events(engine_.columns()); budget > 0; budget -= kBatchEvents) {
      const double start = penalty_;
      floor_ = std::fmax(last_penalty_, kBatchFall * start);
      engine_.begin_batch(candidate_count());
      for (;; penalty_ = start) {
        const bool more = follow_batch();
        if (engine_.full()) return {Status::not_converged};
        if (!(engine_.outside_entry() > penalty_ * (1 - Noise::tie) && penalty_ > 0)) {
          if (more) break;
          return end_;
        }
        engine_.repeat_batch(0.8 * penalty_, candidate_count());
      }
    }
    return {Status::not_converged};
  }

 private:
  static constexpr int kBatchEvents = 10;    // between two checks of the columns outside the set
  static constexpr double kBatchFall = 0.4;  // nor does the penalty fall below this share in them

  ORDHINGE_DEVICE Index candidate_count() const {
    return 24 + Index(std::sqrt(double(engine_.columns()))) + engine_.active() / 4;
  }

  ORDHINGE_DEVICE static bool reached(Index count, Index limit) {
    return limit > 0 && count >= limit;
  }

  // Passes up to kBatchEvents events among the candidates. Returns false at the end of the path.
  ORDHINGE_DEVICE bool follow_batch() {
    end_ = {};
    for (int count = 0; count < kBatchEvents && !engine_.full(); ++count) {
      const NextEvent event = reach_event();
      if (event.who < 0) return end_.status == Status::converged && floor_ > last_penalty_;
      if (event.who < engine_.active()) {
        engine_.drop(event.who, penalty_);
        continue;
      }
      const Tally tally = engine_.record(event.who, penalty_);
      end_.cut_short = reached(tally.entries, options_.max_entries);
      if (end_.cut_short || reached(tally.knockoffs, options_.max_knockoffs)) return false;
      engine_.admit(event.who, event.sign);
    }
    return true;
  }

  // Moves to the next event, or to the end of the batch or a failure (both with `who` negative).
  ORDHINGE_DEVICE NextEvent reach_event() {
    double reach = engine_.find_tangent(Approach::kMaxFall * penalty_), residual = kInfinity;
    for (Approach approach(penalty_, options_.accuracy); !approach.lost();) {
      const NextEvent event = engine_.predict(penalty_, penalty_ - floor_);
      const double fall = approach.move(event.fall, penalty_, reach, residual);
      engine_.slide(fall);
      penalty_ -= fall;
      if (approach.arrived) return event;
      engine_.evaluate();
      if (approach.needs_model() || (approach.round > 1 && engine_.model_is_stale())) {
        engine_.refresh(penalty_);
        reach = engine_.find_tangent(Approach::kMaxFall * penalty_);
      }
      residual = engine_.correct(penalty_);
    }
    end_.status = Status::not_converged;
    return {0};
  }

  Engine& engine_;
  const EntryOptions options_;
  PathEnd end_;
  double penalty_ = 0, last_penalty_ = 0, floor_ = 0;
};

}  // namespace ordhinge::ordinal
