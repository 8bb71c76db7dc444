// Exact entry points, by following the path from one event to the next.
//
// Between events (a variable enters or leaves) the optimum is a smooth function of the penalty.
// Its tangent predicts the next event; a Newton step there corrects both the point and the
// prediction, until the correction is negligible.
//
// This is the plan that the CPU and the GPU share. An Engine does the arithmetic, on a working set
// of active parameters and candidates; event_engine.hpp describes each of its operations.
//
// A scan computes the gradient in every column, to see whether one outside the set should have
// entered. The plan stops for each scan and leaves it to the caller, who can then scan many paths
// in one pass over the design.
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
  Index stride_rounds = 0;  // the corrections that a stride may take, before a shorter one is tried

  ORDHINGE_INLINE bool takes_strides() const {
    return exact_entries > 0 && (max_entries == 0 || max_entries > exact_entries);
  }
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
  ORDHINGE_DEVICE explicit Follower(const EntryOptions& options) : options_(options) {}

  // Runs until the path needs a scan, and returns true; or until it ends, and returns false.
  ORDHINGE_DEVICE bool advance(Engine& engine) {
    if (stage_ == Stage::unfitted) {
      stage_ = Stage::fitted, end.status = engine.fit_null();
      return end.status == Status::converged;
    }
    const double outside = engine.outside_entry();
    if (stage_ == Stage::fitted) {
      penalty_ = outside, budget_ = most_events(engine.columns());
      last_penalty_ = std::fmax(options_.min_ratio * penalty_, options_.min_penalty);
      // A gradient at the level of rounding is no reason to enter.
      if (penalty_ < last_penalty_ || penalty_ < Noise::gradient) return false;
    }
    if (stage_ != Stage::fitted && outside > penalty_ * (1 - Noise::tie) && penalty_ > 0) {
      engine.repeat_batch(0.8 * penalty_, candidate_count(engine));
      penalty_ = batch_start_;
    } else {
      if (stage_ == Stage::last_batch) return false;
      if (budget_ <= 0) return fail();
      budget_ -= kBatchEvents, batch_start_ = penalty_;
      floor_ = std::fmax(last_penalty_, kBatchFall * penalty_);
      engine.begin_batch(candidate_count(engine));
    }
    stage_ = follow_batch(engine) ? Stage::batch : Stage::last_batch;
    return engine.full() ? fail() : true;
  }

  PathEnd end;

 private:
  // What has been done so far. A batch stands only once the next scan has confirmed it.
  enum class Stage { unfitted, fitted, batch, last_batch };

  static constexpr int kBatchEvents = 10;    // between two scans
  static constexpr double kBatchFall = 0.4;  // nor does the penalty fall below this share in them

  ORDHINGE_DEVICE static Index candidate_count(const Engine& engine) {
    return 24 + Index(std::sqrt(double(engine.columns()))) + engine.active() / 4;
  }

  ORDHINGE_DEVICE static bool reached(Index count, Index limit) {
    return limit > 0 && count >= limit;
  }

  ORDHINGE_DEVICE bool fail() {
    end = {Status::not_converged};
    return false;
  }

  // Passes up to kBatchEvents events among the candidates. Returns false at the end of the path.
  ORDHINGE_DEVICE bool follow_batch(Engine& engine) {
    end = {};
    for (int count = 0; count < kBatchEvents && !engine.full(); ++count) {
      const NextEvent event = reach_event(engine);
      if (event.who < 0) return end.status == Status::converged && floor_ > last_penalty_;
      if (event.who < engine.active()) {
        engine.drop(event.who, penalty_);
        continue;
      }
      const Tally tally = engine.record(event.who, penalty_);
      end.cut_short = reached(tally.entries, options_.max_entries);
      if (end.cut_short || reached(tally.knockoffs, options_.max_knockoffs)) return false;
      engine.admit(event.who, event.sign);
    }
    return true;
  }

  // Moves to the next event, or to the end of the batch or a failure (both with `who` negative).
  ORDHINGE_DEVICE NextEvent reach_event(Engine& engine) {
    double reach = engine.find_tangent(Approach::kMaxFall * penalty_), residual = kInfinity;
    for (Approach approach(penalty_, options_.accuracy); !approach.lost();) {
      const NextEvent event = engine.predict(penalty_, penalty_ - floor_);
      const double fall = approach.move(event.fall, penalty_, reach, residual);
      engine.slide(fall);
      penalty_ -= fall;
      if (approach.arrived) return event;
      engine.evaluate();
      if (approach.needs_model() || (approach.round > 1 && engine.model_is_stale())) {
        engine.refresh(penalty_);
        reach = engine.find_tangent(Approach::kMaxFall * penalty_);
      }
      residual = engine.correct(penalty_);
    }
    end.status = Status::not_converged;
    return {0};
  }

  EntryOptions options_;
  Stage stage_ = Stage::unfitted;
  Index budget_ = 0;  // of events
  double penalty_ = 0, last_penalty_ = 0, batch_start_ = 0, floor_ = 0;
};

}  // namespace ordhinge::ordinal
