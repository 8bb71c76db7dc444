#include "ordinal/entries.hpp"

#include <limits>

#include "ordinal/frank_wolfe.hpp"
#include "ordinal/screen.hpp"

namespace ordhinge::ordinal {
namespace {

constexpr int kBatchEvents = 10;   // between two checks of the columns outside the working set
constexpr int kMaxRounds = 60;     // of correction, for one event
constexpr double kMaxFall = 0.25;  // of the penalty in one move
constexpr double kMaxScoreMove = 1.5;

template <class Scalar>
class Follower {
  static constexpr double kTie = kSingle<Scalar> ? 2e-5 : 1e-9;  // as a share of the penalty
  static constexpr double kRateNoise = kSingle<Scalar> ? 1e-3 : 1e-7;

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
    result_.status = solver_.fit_null(kSingle<Scalar> ? 1e-6 : 1e-11);
    if (result_.status != Status::converged) return std::move(result_);
    screen_.compute();
    penalty_ = screen_.outside_entry(0);
    end_ = std::max(options_.min_ratio * penalty_, options_.min_penalty);
    // A gradient at the level of rounding is no reason to enter.
    if (penalty_ < std::max(end_, kSingle<Scalar> ? 1e-6 : 1e-13)) return std::move(result_);

    const Index columns = set_.problem.columns.size();
    for (Index budget = 100 + 10 * columns; budget > 0; budget -= kBatchEvents) {
      set_.execution.check();
      set_.drop_candidates();
      screen_.add_candidates(0, 0, candidate_count());
      const Snapshot start = model_.snapshot();
      const double start_penalty = penalty_;
      const std::size_t start_entries = result_.entries.size();
      bool more = follow_batch();
      screen_.compute();
      while (penalty_ > 0 && screen_.outside_entry(0) > penalty_ * (1 - kTie)) {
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
      const bool ties = member.slack(penalty_) <= kTie * penalty_ * member.l1;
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
    const double top = penalty_;
    double residual = kInfinity, lowest = top, last_fall = 0, limit = kInfinity;
    find_tangent();
    for (int round = 0; round < kMaxRounds; ++round) {
      NextEvent event = predict();
      event.fall = std::max(event.fall, penalty_ - top);
      // Newton's method can jump to and fro across a bend, so each turn halves the move.
      limit = event.fall * last_fall < 0 ? std::fabs(last_fall) / 2 : 1.5 * limit;
      const double longest = std::min(reach_, std::max(limit, options_.accuracy * penalty_));
      const double fall = last_fall = std::clamp(event.fall, -longest, longest);
      slide(fall);
      if (std::max(residual, std::fabs(event.fall)) <= options_.accuracy * penalty_) return event;

      // A move cut short says nothing about the model's age; the path is simply long or bent.
      const bool on_the_way = fall < event.fall;
      if (on_the_way && penalty_ < 0.999 * lowest) round = -1, lowest = penalty_;
      if (on_the_way) set_.execution.check();
      set_.evaluate(set_.active);
      if (on_the_way || round > 1 || (round > 0 && model_.waste(1))) {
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
    reach_ = safe_share(rates_.data(), score_rate, kMaxFall * penalty_);
  }

  // The largest multiple of a change, up to `most`, over which the model can be trusted.
  double safe_share(const double* change, double score_change, double most) const {
    if (most * score_change > kMaxScoreMove) most = kMaxScoreMove / score_change;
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
      event.watch_entry(i, set_[i], rates_[i], penalty_, kRateNoise);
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
