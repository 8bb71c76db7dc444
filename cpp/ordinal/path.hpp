// The lasso path on a grid of penalties or radii.
#pragma once

#include <vector>

#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

struct PathOptions {
  std::vector<double> penalties;  // falling
  std::vector<double> radii;      // rising; each is a sum of l1_j |b_j|
  Index n_points = 100;           // of the default grid, used when neither list is given
  double min_ratio = 0.01;        // its last penalty over its first
  Index max_entries = 0;          // stop at the point where so many have entered; 0: never
  double tolerance = 1e-6;
  Index max_iterations = 10000;  // of the classic solver, at each point
};

struct PathPoint {
  double penalty, gap, loss;
  Status status;
  std::vector<double> thresholds;
  std::vector<std::pair<Index, double>> coefficients;  // (column, value), on the design's scale
};

inline PathPoint make_point(WorkingSet<double>& set, double penalty, double gap, Status status) {
  const double* thresholds = set.threshold_values();
  PathPoint point{penalty, gap, 0, status, {thresholds, thresholds + set.thresholds}, {}};
  point.loss = set.loss();
  for (Index i = set.thresholds; i < set.active; ++i) {
    if (set[i].value != 0) point.coefficients.emplace_back(set[i].column, set[i].value);
  }
  return point;
}

// By fully corrective Frank-Wolfe.
std::vector<PathPoint> fit_path(const Problem<double>& problem, const PathOptions& options,
                                Execution& execution);

// By the classic iteration, at each of options.radii, with no ridge term.
std::vector<PathPoint> fit_classic_path(const Problem<double>& problem, const PathOptions& options,
                                        Execution& execution);

}  // namespace ordhinge::ordinal
