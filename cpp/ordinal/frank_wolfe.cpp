#include "ordinal/frank_wolfe.hpp"

#include <utility>

namespace ordhinge::ordinal {
namespace {

constexpr int kMaxIterations = 5000;
constexpr int kMaxIdleIterations = 200;  // without a new lowest error
constexpr int kMaxBacktracks = 40;

// How much of an iteration was lost, given that a fresh model cuts the error about a hundredfold.
double lost_share(double before, double after) {
  return after < before ? std::max(1 - std::log10(before / after) / 2, 0.0) : 1;
}

// The gradient below which rounding decides the steps.
template <class Scalar>
constexpr double kGradientFloor = kSingle<Scalar> ? 1e-6 : 1e-10;

}  // namespace

template <class Scalar>
FrankWolfe<Scalar>::FrankWolfe(const Problem<Scalar>& problem, Execution& execution,
                               bool exact_model)
    : set(problem, execution), model(set, exact_model) {}

template <class Scalar>
void FrankWolfe<Scalar>::refresh(double penalty) {
  model.refresh(penalty);
  memory_.clear();
}

template <class Scalar>
void FrankWolfe<Scalar>::restart(double penalty) {
  set.evaluate(set.active);
  refresh(penalty);
  anchored_ = false;
}

template <class Scalar>
void FrankWolfe<Scalar>::restore(const Snapshot& point) {
  model.restore(point);
  memory_.clear();
  anchored_ = false;
}

template <class Scalar>
void FrankWolfe<Scalar>::extend() {
  model.extend([&](const double* column) { memory_.append(column); });
  if (model.diagonal()) memory_.pad(set.active);
}

template <class Scalar>
double FrankWolfe<Scalar>::error(double penalty, Index count) const {
  Gap gap;
  double worst = 0;
  for (Index i = 0; i < count; ++i) {
    const double residual =
        i < set.active ? std::fabs(set[i].residual(penalty)) : -set[i].slack(penalty);
    if (std::isnan(residual)) return kInfinity;
    worst = std::max(worst, residual);
    gap.add(set[i], penalty);
  }
  return std::max(worst, gap.on_ball(gap.radius));
}

template <class Scalar>
bool FrankWolfe<Scalar>::add_vertices(double penalty, double tolerance) {
  double radius = 0;
  for (Index i = set.thresholds; i < set.active; ++i) radius += set[i].radius();
  vertices_.clear();
  for (Index i = set.active; i < set.size(); ++i) {
    const double excess = -set[i].slack(penalty), relative = excess / set[i].l1;
    // A vertex that adds so little to the error is not worth a column of the Hessian.
    if (std::max(excess, relative * radius) > tolerance / 4) vertices_.emplace_back(-relative, i);
  }
  // A lasso has at most a variable for each row, and any beyond that must be dropped one by one.
  const bool lasso = !vertices_.empty() && set[vertices_[0].second].l2 == 0;
  const Index room = lasso ? set.score.size() + set.thresholds - set.active : set.active;
  const std::size_t most = std::max<Index>(16, std::min(set.active, room) / 2);
  if (vertices_.size() > most) {
    std::nth_element(vertices_.begin(), vertices_.begin() + most, vertices_.end());
    vertices_.resize(most);
    std::sort(vertices_.begin(), vertices_.end(),
              [](auto a, auto b) { return a.second < b.second; });
  }
  for (const auto& [priority, position] : vertices_) {
    set[position].sign = set[position].vertex_sign();
    set.activate(position);
  }
  extend();
  return !vertices_.empty();
}

// Minimises the model without letting a coefficient change sign, and leaves the move in each
// member's `step`. Returns how many members move: the active ones and those just dropped.
template <class Scalar>
Index FrankWolfe<Scalar>::plan_step(double penalty) {
  const Index moving = set.active;
  for (Index i = 0; i < moving; ++i) {
    set[i].start = set[i].value;
    set[i].start_residual = set[i].residual(penalty);
    set[i].step = 0;
  }
  // Going part of the way shrinks the model's gradient in every coordinate by the same factor.
  for (double remaining = 1;;) {
    direction_.resize(set.active);
    for (Index i = 0; i < set.active; ++i) direction_[i] = -remaining * set[i].start_residual;
    memory_.solve(direction_, [&](double* x) { model.solve(x); });
    NextEvent first{1};
    for (Index i = set.thresholds; i < set.active; ++i) first.watch_exit(i, set[i], direction_[i]);
    const double share = std::max(first.fall, 0.0);
    for (Index i = 0; i < set.active; ++i) {
      set[i].step += share * direction_[i];
      set[i].value = set[i].start + set[i].step;
    }
    if (first.who < 0) return moving;
    set[first.who].step = -set[first.who].start;
    model.deactivate(first.who);
    // Secants that have lost a coordinate still improve a diagonal. They spoil a whole Hessian, and
    // if that is nearly singular, the same vertices then come and go for hundreds of steps.
    model.diagonal() ? memory_.erase(first.who) : memory_.clear();
    remaining *= 1 - share;
    if (set.active > 256) set.execution.check();
  }
}

// One corrective step. Returns false if it could not lower the objective.
template <class Scalar>
bool FrankWolfe<Scalar>::correct(double penalty) {
  const Index moving = plan_step(penalty);
  double start_slope = 0, share = 1, largest_step = 0;
  for (Index i = 0; i < moving; ++i) start_slope += set[i].start_residual * set[i].step;
  for (Index j = 0; j < set.thresholds; ++j) {
    largest_step = std::max(largest_step, std::fabs(set[j].step));
    if (j == 0) continue;
    share = ordered_share(set[j].start - set[j - 1].start, set[j].step - set[j - 1].step, share);
  }
  if (!(start_slope < 0)) share = 0;

  for (int trial = 0;; ++trial) {
    for (Index i = 0; i < moving; ++i) {
      set[i].value = set[i].start + (share > 0 ? share * set[i].step : 0);
    }
    const double score_change = set.evaluate(moving);
    if (share == 0) break;
    if (trial == 0) largest_step += score_change / share;
    double end_slope = 0;
    for (Index i = 0; i < moving; ++i) end_slope += set[i].residual(penalty) * set[i].step;
    if (accept_step(start_slope, end_slope, share * largest_step)) break;
    share *= trial < kMaxBacktracks ? backtrack(start_slope, end_slope) : 0;
  }
  last_change_ = share * largest_step;

  // A shortened step did not take the dropped members all the way to zero.
  for (Index i = set.active; i < moving; ++i) {
    if (set[i].value != 0) set.activate(i);
  }
  extend();
  direction_.resize(set.active);
  change_.resize(set.active);
  for (Index i = 0; i < set.active; ++i) {
    direction_[i] = set[i].value - set[i].start;
    change_[i] = set[i].residual(penalty) - set[i].start_residual;
  }
  memory_.remember(direction_, change_);
  return share > 0;
}

// The whole move to the last point is the best guide to the next, so it is given to the secants.
template <class Scalar>
void FrankWolfe<Scalar>::remember_last_point(double penalty) {
  direction_.resize(set.active);
  change_.resize(set.active);
  for (Index i = 0; i < set.active; ++i) {
    direction_[i] = set[i].value - set[i].anchor;
    change_[i] = set[i].gradient - set[i].anchor_gradient + penalty * set[i].l2 * direction_[i];
  }
  if (std::exchange(anchored_, true)) memory_.remember(direction_, change_);
  for (Index i = 0; i < set.size(); ++i) {
    set[i].anchor = set[i].value, set[i].anchor_gradient = set[i].gradient;
  }
}

template <class Scalar>
Status FrankWolfe<Scalar>::solve(double penalty, double tolerance, const double* forecast) {
  double check_below = kInfinity, lowest = kInfinity;
  int failures = 0, idle = 0;
  bool candidates_current = true;
  remember_last_point(penalty);
  double current = error(penalty, set.active);
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    // A vertex that is found late restarts the convergence, and a few candidates are cheap to
    // check. A diagonal model takes many small steps, so it checks less often.
    const bool few = set.size() - set.active < set.active;
    if (current <= check_below ||
        (few && (!model.diagonal() || iteration < 4 || iteration % 4 == 0))) {
      if (!candidates_current) set.update_candidates();
      if (error(penalty, set.size()) <= tolerance) return Status::converged;
      for (Index i = set.active;
           forecast && iteration == 0 && current > tolerance && i < set.size(); ++i) {
        if (set[i].slack(penalty) < 0 && std::fabs(forecast[set[i].column]) < penalty * set[i].l1)
          set[i].gradient = forecast[set[i].column];
      }
      // While vertices keep coming, look for more without waiting for full accuracy.
      const bool added = add_vertices(penalty, tolerance);
      current = error(penalty, set.active);
      check_below = added ? std::max(tolerance, 0.2 * current) : tolerance;
    }
    set.execution.check();
    const bool moved = correct(penalty);
    candidates_current = false;
    const double before = std::exchange(current, error(penalty, set.active));
    failures = moved ? 0 : failures + 1;
    idle = current < lowest ? 0 : idle + 1;
    lowest = std::min(lowest, current);
    if (failures > 2 || idle > kMaxIdleIterations) break;
    if (current <= tolerance) continue;
    const bool due = model.outgrown(iteration) || model.waste(lost_share(before, current));
    if (!moved || due) refresh(penalty);
  }
  set.update_candidates();
  return error(penalty, set.size()) <= tolerance ? Status::converged : Status::not_converged;
}

template <class Scalar>
Status FrankWolfe<Scalar>::solve_unpenalised(double tolerance) {
  constexpr double kSmallStep = 0.01;
  // Only true Newton steps tell separation from slow progress. Without the whole Hessian they are
  // found roughly at first, and closely once they seem to shrink.
  if (model.make_whole()) refresh(0);
  last_change_ = set.active > set.thresholds ? kInfinity : 0;
  int failures = 0, flat_steps = 0;
  double current = error(0, set.active);
  bool closely = !model.diagonal();
  const auto converged = [&] {
    return current <= tolerance && last_change_ < kSmallStep && closely;
  };
  for (int iteration = 0; iteration < kMaxIterations && failures < 3; ++iteration) {
    if (converged()) return Status::converged;
    // The gap is no guide here, as it grows with the coefficients.
    const bool flat = std::all_of(&set[0], &set[0] + set.active, [](const Member& member) {
      return std::fabs(member.gradient) < kGradientFloor<Scalar>;
    });
    flat_steps = flat && last_change_ >= kSmallStep ? flat_steps + 1 : 0;
    if (flat_steps > 2) return Status::separation;
    set.execution.check();
    closely = closely || last_change_ < 5 * kSmallStep;
    model.iterate_to(closely ? 1e-5 : 0.05);
    const bool moved = correct(0);
    model.iterate_to(1);
    failures = moved ? 0 : failures + 1;
    const double before = std::exchange(current, error(0, set.active));
    if (converged()) continue;
    const bool due = model.waste(lost_share(before, current));
    if (!moved || due || last_change_ > 5 * kSmallStep) refresh(0);
  }
  return Status::not_converged;
}

template <class Scalar>
Status FrankWolfe<Scalar>::fit_null(double tolerance) {
  release([&](Index j) { return set.problem.l1[j] == 0 && set.problem.l2[j] == 0; });
  restart(0);
  return solve_unpenalised(tolerance);
}

template class FrankWolfe<float>;
template class FrankWolfe<double>;

}  // namespace ordhinge::ordinal
