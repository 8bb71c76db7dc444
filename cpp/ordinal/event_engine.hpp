// The engine of Follower on the CPU.
#pragma once

#include "ordinal/follower.hpp"
#include "ordinal/frank_wolfe.hpp"
#include "ordinal/screen.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
class EventEngine {
 public:
  using Noise = NoiseLevels<Scalar>;

  EventEngine(const Problem<Scalar>& problem, Execution& execution)
      : solver_(problem, execution, true),
        set_(solver_.set),
        model_(solver_.model),
        screen_(set_),
        entered_(problem.columns.size(), false),
        twin_(entered_),
        slope_rate_(set_.score.size()),
        slope_step_(set_.score.size()) {}

  Index columns() const { return set_.problem.columns.size(); }
  Index active() const { return set_.active; }
  bool full() const { return false; }  // whether the workspace has run out

  Status fit_null() { return solver_.fit_null(Noise::gradient); }

  Screen<Scalar>& screen() { return screen_; }  // which the caller fills at each scan

  // After a scan: the penalty below which a column outside the working set should be active.
  double outside_entry() { return screen_.outside_entry(0); }

  // Takes about `most` new candidates, and remembers the point.
  void begin_batch(Index most) {
    set_.drop_candidates();
    screen_.add_candidates(0, 0, most);
    start_ = model_.snapshot();
    start_entries_ = entries.size();
  }

  // Returns to that point, with further candidates among those that enter above `floor`.
  void repeat_batch(double floor, Index most) {
    screen_.add_candidates(0, floor, most);
    for (; entries.size() > start_entries_; entries.pop_back()) {
      entered_[entries.back().column] = false;
      knockoffs_ -= entries.back().column >= set_.problem.columns.originals();
    }
    model_.restore(start_);
    set_.update_candidates();
  }

  // Records the candidate that enters, and all that tie with it.
  Tally record(Index who, double penalty) {
    double radius = 0;
    for (Index i = set_.thresholds; i < set_.active; ++i) radius += set_[i].radius();
    for (Index i = set_.active; i < set_.size(); ++i) {
      const Member& member = set_[i];
      if ((i != who && !member.ties(penalty, Noise::tie)) || entered_[member.column]) continue;
      entered_[member.column] = true;
      knockoffs_ += member.column >= set_.problem.columns.originals();
      entries.push_back({member.column, penalty, radius, member.vertex_sign()});
    }
    return {Index(entries.size()), knockoffs_};
  }

  void admit(Index who, double sign) {
    set_[who].sign = sign;
    set_.activate(who);
    model_.extend();
    // A near twin of an active column would take its place in a step too steep to follow, to no
    // effect on the others. So it stays out, unless it later parts from that column.
    const Index last = set_.active - 1;
    if (!kSingle<Scalar> && model_.last_is_twin() &&
        !std::exchange(twin_[set_[last].column], true)) {
      model_.deactivate(last);
    }
  }

  void drop(Index who, double penalty) {
    set_[who].leave(penalty);
    model_.deactivate(who);
  }

  // Finds how the active values and the candidates' gradients change as the penalty falls, and
  // returns the longest fall, up to `most`, that this is good for.
  double find_tangent(double most) {
    rates_.resize(set_.size());
    for (Index i = 0; i < set_.active; ++i) rates_[i] = set_[i].penalty_slope();
    model_.solve(rates_.data());
    const double score_rate = model_.slope_change(rates_.data(), slope_rate_.data());
    set_.candidate_products(slope_rate_.data(), rates_.data() + set_.active);
    return safe_share(&set_[0], set_.thresholds, rates_.data(), score_rate, most);
  }

  // The first event along the tangent, within a fall of `most`.
  NextEvent predict(double penalty, double most) const {
    NextEvent event{most};
    for (Index i = set_.thresholds; i < set_.active; ++i) event.watch_exit(i, set_[i], rates_[i]);
    for (Index i = set_.active; i < set_.size(); ++i) {
      event.watch_entry(i, set_[i], rates_[i], penalty, twin_[set_[i].column] ? 1e-3 : Noise::rate);
    }
    return event;
  }

  void slide(double fall) {
    for (Index i = 0; i < set_.active; ++i) set_[i].value += fall * rates_[i];
    for (Index i = set_.active; i < set_.size(); ++i) set_[i].gradient += fall * rates_[i];
    set_.slope += Scalar(fall) * slope_rate_;
  }

  void evaluate() { set_.evaluate(set_.active); }
  bool model_is_stale() { return model_.waste(1); }

  void refresh(double penalty) {
    set_.execution.check();
    model_.refresh(penalty);
  }

  // A Newton step from an evaluated point, carried into the candidates' gradients through the
  // model. Returns the largest residual before it, or infinity if the step was shortened.
  double correct(double penalty) {
    steps_.resize(set_.active);
    double largest = 0;
    for (Index i = 0; i < set_.active; ++i) {
      steps_[i] = -set_[i].residual(penalty);
      largest = std::max(largest, set_[i].as_penalty(steps_[i]));
    }
    model_.solve(steps_.data());
    const double score_change = model_.slope_change(steps_.data(), slope_step_.data());
    const double share = safe_share(&set_[0], set_.thresholds, steps_.data(), score_change, 1);
    for (Index i = 0; i < set_.active; ++i) set_[i].value += share * steps_[i];
    set_.slope += Scalar(share) * slope_step_;
    set_.update_candidates();
    return share == 1 && std::isfinite(score_change) ? largest : kInfinity;
  }

  std::vector<Entry> entries;

 protected:
  FrankWolfe<Scalar> solver_;
  WorkingSet<Scalar>& set_;
  NewtonModel<Scalar>& model_;
  Screen<Scalar> screen_;
  std::vector<char> entered_, twin_;
  Index knockoffs_ = 0;
  Snapshot start_;
  std::size_t start_entries_ = 0;
  std::vector<double> rates_, steps_;
  Vector<Scalar> slope_rate_, slope_step_;
};

}  // namespace ordhinge::ordinal
