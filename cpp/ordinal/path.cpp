#include "ordinal/path.hpp"

#include <utility>

#include "ordinal/frank_wolfe.hpp"
#include "ordinal/screen.hpp"

namespace ordhinge::ordinal {
namespace {

// Points are confirmed against all columns in batches, as one matrix product.
constexpr Index kBatchPoints = 6;
constexpr double kBatchFall = 0.7;    // the least ratio of a batch's last penalty to its first
constexpr Index kFewColumns = 32;     // up to here, every column is a candidate
constexpr double kRidgeStart = 1e-3;  // a ridge path starts where this l1 share would

class PathSolver {
 public:
  PathSolver(const Problem<double>& problem, const PathOptions& options, Execution& execution)
      : options_(options),
        solver_(problem, execution),
        set_(solver_.set),
        screen_(set_),
        columns_(problem.columns.size()),
        entered_(columns_, false),
        earlier_(columns_),
        forecast_(columns_) {}

  std::vector<PathPoint> run() {
    null_status_ = solver_.fit_null(options_.tolerance / 100);
    screen_.compute();
    first_penalty_ = penalty_ = screen_.outside_entry(0);
    double ridge_start = 0;
    for (Index j = 0; j < columns_; ++j) {
      if (set_.problem.l1[j] > 0 || set_.holds(j)) continue;
      ridge_start = std::max(ridge_start, std::fabs(screen_.gradient(0)[j]) / set_.problem.l2[j]);
      has_ridge_ = true;
    }
    if (columns_ <= kFewColumns) screen_.add_candidates(0, 0, kFewColumns);
    if (!options_.radii.empty()) {
      for (std::size_t k = 0; k < options_.radii.size() && !full(); ++k) {
        keep(solve_radius(options_.radii[k]));
      }
      return std::move(points_);
    }
    std::vector<double> grid = options_.penalties;
    const double top = has_ridge_ ? ridge_start / kRidgeStart : first_penalty_;
    for (Index k = 0; options_.penalties.empty() && k < options_.n_points; ++k) {
      const double place = double(k) / double(std::max<Index>(options_.n_points - 1, 1));
      grid.push_back(top * std::pow(options_.min_ratio, place));
    }
    while (points_.size() < grid.size() && !full()) {
      const double* next = &grid[points_.size()];
      approach(next[0]);
      Index count = 1;
      while (count < std::min<Index>(kBatchPoints, grid.size() - points_.size()) &&
             columns_ > kFewColumns && next[count] > kBatchFall * penalty_) {
        ++count;
      }
      for (PathPoint& point : solve_batch(next, count, options_.tolerance)) {
        if (!full()) keep(std::move(point));
      }
    }
    return std::move(points_);
  }

 private:
  bool full() const { return options_.max_entries > 0 && entries_ >= options_.max_entries; }

  void keep(PathPoint point) {
    for (const auto& [column, value] : point.coefficients) {
      if (set_.problem.l1[column] > 0 && !entered_[column]) entered_[column] = true, ++entries_;
    }
    if (null_status_ == Status::separation) point.status = Status::separation;
    points_.push_back(std::move(point));
    set_.execution.advance();
  }

  Gap gap(double penalty) const {
    Gap total;
    for (Index i = set_.thresholds; i < set_.size(); ++i) total.add(set_[i], penalty);
    return total;
  }

  PathPoint point(double penalty, Status status) {
    const Gap total = gap(penalty);
    return make_point(set_, penalty, total.on_ball(total.radius), status);
  }

  // Extrapolates the candidates' gradients from the last two points, and solves on the set.
  PathPoint solve_point(double penalty, double tolerance) {
    const double ratio = (penalty_ - penalty) / (earlier_penalty_ - penalty_);
    for (Index i = set_.thresholds; i < set_.size(); ++i) {
      const double now = set_[i].gradient;
      forecast_[set_[i].column] =
          now + ratio * (now - std::exchange(earlier_[set_[i].column], now));
    }
    earlier_penalty_ = std::exchange(penalty_, penalty);
    const double* forecast = ratio > 0 && ratio < 2 ? forecast_.data() : nullptr;
    return point(penalty, solver_.solve(penalty, tolerance, forecast));
  }

  // Solves at the penalties in turn, and returns as many of them as the candidates sufficed for.
  // The solver is left at the last of those, or at the next to be solved again.
  std::vector<PathPoint> solve_batch(const double* penalties, Index count, double tolerance) {
    if (penalties[0] == 0 || has_ridge_) return {solve_smooth(penalties[0], tolerance)};
    const bool screened = columns_ > kFewColumns;
    const double last = penalties[count - 1];
    if (screened) {
      if (!retrying_) set_.drop_candidates();
      // Gradients seldom grow faster than the penalty falls.
      const double floor = last - 0.6 * std::fabs(penalty_ - last);
      screen_.add_candidates(known_, floor * (1 - 1e-12), std::max<Index>(128, 2 * set_.active));
    }

    std::vector<PathPoint> solved;
    std::vector<Snapshot> snapshots;
    const double* slopes[kBatchPoints];
    for (Index k = 0; k < count; ++k) {
      solved.push_back(solve_point(penalties[k], tolerance));
      if (k + 1 < count) {
        snapshots.push_back(solver_.model.snapshot());
        saved_slopes_[k] = set_.slope;
      }
      slopes[k] = k + 1 < count ? saved_slopes_[k].data() : set_.slope.data();
    }
    if (!screened) return solved;

    screen_.compute(slopes, count);
    for (known_ = 0; known_ < count; ++known_) {
      retrying_ = screen_.outside_entry(known_) > penalties[known_];
      if (!retrying_) continue;
      penalty_ = penalties[known_];
      if (known_ + 1 < count) {
        solver_.restore(snapshots[known_]);
        set_.update_candidates();
      }
      solved.resize(known_);
      return solved;
    }
    known_ = count - 1;
    if (count > 1) std::copy_n(screen_.gradient(count - 2), columns_, earlier_.begin());
    return solved;
  }

  // Without an l1 term every column is active.
  PathPoint solve_smooth(double penalty, double tolerance) {
    if (penalty == 0 || !released_) {
      solver_.release([&](Index j) { return penalty == 0 || set_.problem.l1[j] == 0; });
      solver_.restart(penalty);
      released_ = true;
    }
    return point(penalty, penalty == 0 ? solver_.solve_unpenalised(tolerance)
                                       : solver_.solve(penalty, tolerance));
  }

  PathPoint solve_penalty(double penalty, double tolerance) {
    for (;;) {
      std::vector<PathPoint> solved = solve_batch(&penalty, 1, tolerance);
      if (!solved.empty()) return std::move(solved[0]);
    }
  }

  // A long fall would bring in many columns that must leave again. So it is made in rough steps.
  void approach(double penalty) {
    constexpr double kLongFall = 0.2, kStepFall = 0.4;  // ratios of a penalty to the one before
    if (penalty == 0 || has_ridge_ || columns_ <= kFewColumns) return;
    while (penalty < kLongFall * penalty_ && penalty_ > options_.tolerance) {
      const double next = kStepFall * penalty_;
      solve_penalty(next, std::max(options_.tolerance, next / 10));
    }
  }

  // The radius falls as the penalty rises, so a safeguarded secant search finds the penalty whose
  // optimum lies on the ball, just inside it.
  PathPoint solve_radius(double ball) {
    const double tolerance = options_.tolerance, inner = std::max(tolerance * 1e-4, 1e-14);
    const double margin = tolerance / 10 * std::min(1.0, 1 / first_penalty_);
    const double target = std::max(ball - margin / 2, 0.0), least = inner * first_penalty_;
    double above = first_penalty_, below = 0;
    PathPoint found = solve_penalty(penalty_, inner);
    for (int trial = 0; trial < 200 && above - below > 1e-15 * above; ++trial) {
      const double radius = gap(penalty_).radius, penalty = penalty_;
      if (radius <= ball && (radius >= ball - margin || penalty <= least)) break;
      (radius < target ? above : below) = penalty;
      double next = penalty * std::exp((radius - target) / radius_rate_);
      if (!(next > std::max(below, penalty / 4) && next < above)) {
        next = below > 0 ? (above + below) / 2 : penalty / (radius > 0 ? 4 : 1.25);
      }
      found = solve_penalty(next, inner);
      const double rate = (gap(next).radius - radius) / std::log(penalty / next);
      if (std::fabs(std::log(penalty / next)) > 1e-9) radius_rate_ = rate;
    }
    const Gap total = gap(penalty_);
    found.gap = total.on_ball(ball);
    const bool holds = solver_.error(penalty_, set_.size()) <= tolerance && found.gap <= tolerance;
    found.status =
        holds && total.radius <= ball + margin ? Status::converged : Status::not_converged;
    return found;
  }

  const PathOptions& options_;
  FrankWolfe<double> solver_;
  WorkingSet<double>& set_;
  Screen<double> screen_;
  const Index columns_;
  std::vector<PathPoint> points_;
  std::vector<char> entered_;
  std::vector<double> earlier_, forecast_;  // each column's gradient a point ago, and a point on
  Index entries_ = 0;
  Vector<double> saved_slopes_[kBatchPoints];
  Index known_ = 0;  // the point of the screen's last batch where the solver now stands
  double first_penalty_ = 0, penalty_ = 0, earlier_penalty_ = 0;
  double radius_rate_ = 0;  // how fast the radius last grew as the log penalty fell
  Status null_status_ = Status::converged;
  bool has_ridge_ = false, released_ = false, retrying_ = false;
};

}  // namespace

std::vector<PathPoint> fit_path(const Problem<double>& problem, const PathOptions& options,
                                Execution& execution) {
  return PathSolver(problem, options, execution).run();
}

}  // namespace ordhinge::ordinal
