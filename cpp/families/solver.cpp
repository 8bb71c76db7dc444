#include "families/solver.hpp"

#include <numeric>
#include <stdexcept>

#include "families/quadratic.hpp"

namespace ordhinge::families {
namespace {

constexpr int kMaxSteps = 300;

// Under separation, Newton's steps keep moving some rows' predictors although the loss has stopped
// falling. Two such steps show it. The others take those rows far enough out to count for nothing.
constexpr double kLongStride = 0.01, kNoGain = 1e-10;
constexpr int kEvidence = 2, kRunaway = 14;

// With this many coefficients a Hessian costs several steps. It is then used again for as long as
// each step leaves less than kContraction of the residual.
constexpr Index kCostlyHessian = 24;
constexpr double kContraction = 0.1;

}  // namespace

Solver::Solver(Objective& objective, std::vector<Block> blocks, Eigen::VectorXd start,
               double tolerance, Execution& execution)
    : objective_(objective),
      blocks_(std::move(blocks)),
      working_(blocks_.size()),
      values_(std::move(start)),
      gradient_(Eigen::VectorXd::Zero(values_.size() - objective.cuts())),
      loss_(objective.move_to(values_)),
      tolerance_(tolerance),
      execution_(execution) {
  for (const Block& block : blocks_) {
    for (Index k = 0; k < block.size && block.l1 < kInfinity; ++k)
      movable_.push_back(block.begin + k);
  }
}

Block Solver::scaled(Block block, double penalty) const {
  if (penalty == kInfinity) {
    if (block.l1 + block.l2 > 0) block.l1 = kInfinity;
  } else if (block.l1 < kInfinity) {
    block.l1 *= penalty, block.l2 *= penalty;
  }
  return block;
}

double Solver::entry_penalty() const {
  double largest = 0;
  for (const Block& block : blocks_) {
    const double strength = std::max(block.l1, 1e-3 * block.l2);
    if (strength > 0) largest = std::max(largest, block.pull(gradient_) / strength);
  }
  return largest;
}

// Adds the blocks that would leave zero at the penalty `screen`. Far from the answer most of them
// are false alarms, so the set at most doubles. Returns whether it grew.
bool Solver::admit(double penalty, double screen) {
  std::vector<std::pair<double, Index>> waiting;
  for (Index b = 0; b < Index(blocks_.size()); ++b) {
    if (working_[b] || scaled(blocks_[b], penalty).l1 == kInfinity) continue;
    const double pull = blocks_[b].pull(gradient_), l1 = scaled(blocks_[b], screen).l1;
    if (pull > l1 + tolerance_) waiting.emplace_back(-pull / blocks_[b].l1, b);
  }
  std::sort(waiting.begin(), waiting.end());
  const auto room = std::max<Index>(20, std::count(working_.begin(), working_.end(), true));
  waiting.resize(std::min(room, Index(waiting.size())));
  for (const auto& [urgency, b] : waiting) working_[b] = true;
  return !waiting.empty();
}

Outcome Solver::solve(double penalty) {
  if (!std::isfinite(loss_)) return Outcome::not_converged;
  const Index cuts = objective_.cuts();
  for (Index b = 0; b < Index(blocks_.size()); ++b) {
    const Block block = scaled(blocks_[b], penalty);
    const bool zero = values_.segment(cuts + block.begin, block.size).isZero(0);
    working_[b] = block.l1 < kInfinity && (block.l1 == 0 || !zero);
  }
  // The gradient seldom changes faster than the penalty (the strong rule; Tibshirani et al. 2012).
  admit(penalty, last_penalty_ < 2 * penalty ? 2 * penalty - last_penalty_ : penalty);
  last_penalty_ = penalty;
  Outcome outcome;
  do {
    outcome = descend(penalty);
    gradient_(movable_) = objective_.gradient(movable_).tail(movable_.size());
  } while (admit(penalty, penalty));
  return outcome;
}

void Solver::update_hessian(const Subset& subset) {
  hessian_.reset();
  hessian_.emplace(objective_.hessian(subset));
  if (!objective_.convex() && !hessian_->convex()) {
    objective_.make_convex();
    hessian_.emplace(objective_.hessian(subset));
  }
  hessian_subset_ = subset;
}

// Minimises over the thresholds and the working set.
Outcome Solver::descend(double penalty) {
  const Index cuts = objective_.cuts();
  Subset subset, places;
  std::vector<Block> blocks;  // numbered within the subset
  for (Index b = 0; b < Index(blocks_.size()); ++b) {
    if (!working_[b]) continue;
    blocks.push_back(scaled(blocks_[b], penalty));
    blocks.back().begin = Index(subset.size());
    for (Index k = 0; k < blocks_[b].size; ++k) subset.push_back(blocks_[b].begin + k);
  }
  const Index count = Index(subset.size());
  if (count > kMaxWorkingSet) {
    throw std::length_error("Over 8,000 coefficients would be fitted at once. Raise the penalty.");
  }
  for (const Index k : subset) places.push_back(cuts + k);
  const auto penalty_at = [&](const Eigen::VectorXd& coefficients) {
    const auto add = [&](double sum, const Block& block) {
      return sum + block.penalty(coefficients);
    };
    return std::accumulate(blocks.begin(), blocks.end(), 0.0, add);
  };
  const bool can_separate = std::any_of(
      blocks.begin(), blocks.end(), [](const Block& block) { return block.l1 + block.l2 == 0; });
  const auto verdict = [&](Outcome otherwise) {
    return separated_ ? Outcome::separation : otherwise;
  };

  bool striding = false, exhausted = false;
  const bool costly = count >= kCostlyHessian && !objective_.hessian_is_free();
  double last_residual = kInfinity;
  for (int iteration = 0, idle = 0; iteration < kMaxSteps; ++iteration) {
    execution_.check();
    const Eigen::VectorXd gradient = objective_.gradient(subset), from = values_(places);
    const Eigen::VectorXd own = gradient.head(cuts), slope = gradient.tail(count);
    double residual = own.cwiseAbs().maxCoeff();
    for (const Block& block : blocks) residual = std::max(residual, block.residual(from, slope));
    if (!striding && (residual <= tolerance_ || exhausted)) return verdict(Outcome::converged);

    const bool reused =
        costly && subset == hessian_subset_ && !striding && residual < kContraction * last_residual;
    if (!reused) update_hessian(subset);
    last_residual = residual;
    const Profiled& hessian = *hessian_;
    const double before = penalty_at(from), start = loss_ + before;
    Eigen::VectorXd step = Eigen::VectorXd::Zero(values_.size());
    double gain = 0;
    // Where the loss is not convex, the step may lead uphill until it is damped.
    for (double damping = 1e-13; damping < 1e3; damping *= 100) {
      const Eigen::VectorXd to = minimise_quadratic(hessian.curvature, slope - hessian.follow * own,
                                                    from, blocks, damping * hessian.scale + 1e-200,
                                                    std::max(tolerance_ / 10, 1e-3 * residual));
      step(places) = to - from;
      step.head(cuts) = -hessian.solve(own) - hessian.follow.transpose() * (to - from);
      gain = before - penalty_at(to) - own.dot(step.head(cuts)) - slope.dot(to - from);
      if (gain > -1e-13 && gain < kInfinity) break;
    }

    for (double length = 1;; length /= 2) {
      if (length < 1e-12) {
        objective_.move_to(values_);
        if (reused) break;
        return verdict(Outcome::not_converged);
      }
      const Eigen::VectorXd trial = values_ + length * step;
      const double loss = objective_.move_to(trial);
      if (loss + penalty_at(trial(places)) <= start - 1e-4 * length * gain + objective_.noise()) {
        values_ = trial, loss_ = loss;
        break;
      }
    }
    // What rounding leaves of the gradient may exceed the tolerance, among very many thresholds.
    exhausted = !reused && before == 0 && gain < 1e-18;
    const bool finished = separated_ && idle == 0;  // at an earlier penalty
    striding = can_separate && !finished && gain < 1e-4 && objective_.stride(step) > kLongStride;
    idle = striding && gain < kNoGain ? idle + 1 : 0;
    separated_ |= idle >= kEvidence;
    if (idle == kRunaway) break;
  }
  return verdict(Outcome::not_converged);
}

}  // namespace ordhinge::families
