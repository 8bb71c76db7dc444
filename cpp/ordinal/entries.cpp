#include "ordinal/entries.hpp"

#include <limits>

#include "ordinal/frank_wolfe.hpp"
#include "ordinal/screen.hpp"

namespace ordhinge::ordinal {
namespace {

constexpr int kBatchEvents = 10;  // between two checks of the columns outside the working set

template <class Scalar>
class Follower {
  using Noise = NoiseLevels<Scalar>;

 public:
  Follower(const Problem<Scalar>& problem, const EntryOptions& options, Execution& execution)
      : options_(options),
        solver_(problem, execution, std::numeric_limits<Index>::max()),
        set_(solver_.set),
        model_(solver_.model),
        screen_(set_),
        entered_(problem.columns.size(), false),
        slope_rate_(set_.score.size()),
        slope_step_(set_.score.size()) {}

  EntryResult run() {
    result_.status = solver_.fit_null(Noise::gradient);
    if (result_.status != Status::converged) return std::move(result_);
    screen_.compute();
    penalty_ = screen_.outside_entry(0);
    end_ = std::max(options_.min_ratio * penalty_, options_.min_penalty);
    // A gradient at the level of rounding is no reason to enter.
    if (penalty_ < std::max(end_, Noise::gradient)) return std::move(result_);

    const Index columns = set_.problem.columns.size();
    for (Index budget = most_events(columns); budget > 0; budget -= kBatchEvents) {
      set_.execution.check();
      set_.drop_candidates();
      screen_.add_candidates(0, 0, candidate_count());
      const Snapshot start = model_.snapshot();
      const double start_penalty = penalty_;
      const std::size_t start_entries = result_.entries.size();
      bool more = follow_batch();
      screen_.compute();
      while (penalty_ > 0 && screen_.outside_entry(0) > penalty_ * (1 - Noise::tie)) {
        set_.execution.check();
        screen_.add_candidates(0, 0.8 * penalty_, candidate_count());
        while (result_.entries.size() > start_entries) forget_entry();
        model_.restore(start);
        set_.update_candidates();
        penalty_ = start_penalty;
        result_.status = Status::converged;
        more = follow_batch();
        screen_.compute();
      }
      if (!more) return std::move(result_);
    }
    result_.status = Status::not_converged;
    return std::move(result_);
  }

 private:
  Index candidate_count() const {
    return 24 + Index(std::sqrt(double(set_.problem.columns.size()))) + set_.active / 4;
  }

  // Passes up to kBatchEvents events among the candidates. Returns false at the end of the path.
  bool follow_batch() {
    for (int count = 0; count < kBatchEvents; ++count) {
      const NextEvent event = reach_event();
      if (event.who < 0) return result_.cut_short = false;
      if (event.who < set_.active) {
        Member& member = set_[event.who];
        member.value = 0;
        member.gradient = -member.sign * penalty_ * member.l1;
        model_.deactivate(event.who);
        continue;
      }
      record(event);
      result_.cut_short = reached(Index(result_.entries.size()), options_.max_entries);
      if (result_.cut_short || reached(knockoffs_, options_.max_knockoffs)) return false;
      set_[event.who].sign = event.sign;
      set_.activate(event.who);
      model_.extend();
    }
    return true;
  }

  static bool reached(Index count, Index limit) { return limit > 0 && count >= limit; }

  // Records the variable that enters, and all that tie with it.
  void record(const NextEvent& event) {
    double radius = 0;
    for (Index i = set_.thresholds; i < set_.active; ++i) {
      radius += set_[i].l1 * std::fabs(set_[i].value);
    }
    for (Index i = set_.active; i < set_.size(); ++i) {
      const Member& member = set_[i];
      const bool ties = member.slack(penalty_) <= Noise::tie * penalty_ * member.l1;
      if ((i != event.who && !ties) || entered_[member.column]) continue;
      entered_[member.column] = true;
      knockoffs_ += member.column >= set_.problem.columns.originals();
      result_.entries.push_back({member.column, penalty_, radius, member.gradient > 0 ? -1. : 1.});
    }
  }

  void forget_entry() {
    const Index column = result_.entries.back().column;
    entered_[column] = false;
    knockoffs_ -= column >= set_.problem.columns.originals();
    result_.entries.pop_back();
  }

  // Moves to the next event, or to the end of the path or a failure (both with `who` negative).
  NextEvent reach_event() {
    find_tangent();
    double residual = kInfinity;
    for (Approach approach(penalty_, options_.accuracy); !approach.lost();) {
      const NextEvent event = predict();
      slide(approach.move(event.fall, penalty_, reach_, residual));
      if (approach.arrived) return event;
      set_.evaluate(set_.active);
      if (approach.needs_model() || (approach.round > 1 && model_.waste(1))) {
        set_.execution.check();
        model_.refresh(penalty_);
        find_tangent();
      }
      residual = correct();
    }
    result_.status = Status::not_converged;
    return {0};
  }

  // How the active values and the candidates' gradients change as the penalty falls.
  void find_tangent() {
    rates_.resize(set_.size());
    for (Index i = 0; i < set_.active; ++i) rates_[i] = set_[i].penalty_slope();
    model_.solve(rates_.data());
    const double score_rate = model_.slope_change(rates_.data(), slope_rate_.data());
    set_.candidate_products(slope_rate_.data(), rates_.data() + set_.active);
    reach_ = safe_share(rates_.data(), score_rate, Approach::kMaxFall * penalty_);
  }

  // The largest multiple of a change, up to `most`, over which the model can be trusted.
  double safe_share(const double* change, double score_change, double most) const {
    most = trusted_share(score_change, most);
    for (Index j = 1; j < set_.thresholds; ++j) {
      const double width = set_[j].value - set_[j - 1].value;
      most = ordered_share(width, -std::fabs(change[j] - change[j - 1]), most);
    }
    return most;
  }

  NextEvent predict() const {
    NextEvent event{penalty_ - end_};
    for (Index i = set_.thresholds; i < set_.active; ++i) event.watch_exit(i, set_[i], rates_[i]);
    for (Index i = set_.active; i < set_.size(); ++i) {
      event.watch_entry(i, set_[i], rates_[i], penalty_, Noise::rate);
    }
    return event;
  }

  void slide(double fall) {
    for (Index i = 0; i < set_.active; ++i) set_[i].value += fall * rates_[i];
    for (Index i = set_.active; i < set_.size(); ++i) set_[i].gradient += fall * rates_[i];
    set_.slope += Scalar(fall) * slope_rate_;
    penalty_ -= fall;
  }

  // A Newton step from an evaluated point, carried into the candidates' gradients through the
  // model. Returns the largest residual before it.
  double correct() {
    steps_.resize(set_.active);
    double largest = 0;
    for (Index i = 0; i < set_.active; ++i) {
      steps_[i] = -set_[i].residual(penalty_);
      largest = std::max(largest, std::fabs(steps_[i]) / (set_[i].l1 > 0 ? set_[i].l1 : 1));
    }
    model_.solve(steps_.data());
    const double score_change = model_.slope_change(steps_.data(), slope_step_.data());
    const double share = safe_share(steps_.data(), score_change, 1);
    for (Index i = 0; i < set_.active; ++i) set_[i].value += share * steps_[i];
    set_.slope += Scalar(share) * slope_step_;
    set_.update_candidates();
    return share == 1 && std::isfinite(score_change) ? largest : kInfinity;
  }

  const EntryOptions& options_;
  FrankWolfe<Scalar> solver_;
  WorkingSet<Scalar>& set_;
  NewtonModel<Scalar>& model_;
  Screen<Scalar> screen_;
  EntryResult result_;
  std::vector<char> entered_;
  Index knockoffs_ = 0;
  double penalty_ = 0, end_ = 0;
  double reach_ = 0;  // the longest fall that the tangent is good for
  std::vector<double> rates_, steps_;
  Vector<Scalar> slope_rate_, slope_step_;
};

}  // namespace

template <class Scalar>
EntryResult find_entries(const Problem<Scalar>& problem, const EntryOptions& options,
                         Execution& execution) {
  return Follower<Scalar>(problem, options, execution).run();
}

template EntryResult find_entries(const Problem<float>&, const EntryOptions&, Execution&);
template EntryResult find_entries(const Problem<double>&, const EntryOptions&, Execution&);

}  // namespace ordhinge::ordinal
