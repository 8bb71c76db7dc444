// The classic Frank-Wolfe iteration, as in Karmann et al. (2019, hal-02354731). The thresholds and
// unpenalised variables are unbounded, so they have no vertices: after each step they are refitted,
// with the penalised part as an offset.
#include "ordinal/frank_wolfe.hpp"
#include "ordinal/path.hpp"
#include "ordinal/screen.hpp"

namespace ordhinge::ordinal {
namespace {

PathPoint solve_radius(Problem<double> problem, double radius, const PathOptions& options,
                       Execution& execution) {
  const Index rows = problem.likelihood.rows().size(), columns = problem.columns.size();
  Vector<double> given = Vector<double>::Zero(rows), coefficients = Vector<double>::Zero(columns);
  if (problem.offset) given = Eigen::Map<const Vector<double>>(problem.offset, rows);
  Vector<double> offset = given;
  problem.offset = offset.data();

  FrankWolfe<double> free(problem, execution);
  Screen<double> screen(free.set);
  Status status = free.fit_null(options.tolerance);
  for (Index iteration = 1;; ++iteration) {
    screen.compute();
    const double* gradient = screen.gradient(0);
    Gap gap;
    Index vertex = 0;
    for (Index j = 0; j < columns; ++j) {
      if (problem.l1[j] == kInfinity) continue;
      const double before = gap.largest;
      gap.add({problem.l1[j], 0, 0, coefficients[j], gradient[j]}, 0);
      if (gap.largest > before) vertex = j;
    }
    const bool done = gap.on_ball(radius) <= options.tolerance;
    if (done || iteration > options.max_iterations || status == Status::separation) {
      if (!done && status == Status::converged) status = Status::not_converged;
      PathPoint point = make_point(free.set, gap.largest, gap.on_ball(radius), status);
      for (Index j = 0; j < columns; ++j) {
        if (coefficients[j] != 0) point.coefficients.emplace_back(j, coefficients[j]);
      }
      return point;
    }
    const double step = classic_step(iteration);
    const double corner = std::copysign(radius / problem.l1[vertex], -gradient[vertex]);
    coefficients *= 1 - step;
    coefficients[vertex] += step * corner;
    offset += step * (given - offset);
    const double weight = step * corner;
    problem.columns.for_each_panel({0, rows}, [&](Rows panel) {
      problem.columns.add_combination({&vertex, 1}, &weight, panel, offset.data());
    });
    free.restart(0);
    status = free.solve(0, options.tolerance);
    execution.check();
  }
}

}  // namespace

std::vector<PathPoint> fit_classic_path(const Problem<double>& problem, const PathOptions& options,
                                        Execution& execution) {
  for (Index j = 0; j < problem.columns.size(); ++j) problem.columns.prepare(j);
  std::vector<PathPoint> points(options.radii.size());
  execution.for_each(Index(points.size()), [&](Index k, int) {
    points[k] = solve_radius(problem, options.radii[k], options, execution);
    execution.advance();
  });
  return points;
}

}  // namespace ordhinge::ordinal
