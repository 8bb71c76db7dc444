#include "ordinal/information.hpp"

namespace ordhinge::ordinal {

Eigen::MatrixXd information(const Problem<double>& problem, const std::vector<Index>& columns,
                            const std::vector<double>& values, Execution& execution) {
  constexpr Index kStrip = 8;
  const Likelihood<double>& likelihood = problem.likelihood;
  const Index cuts = likelihood.thresholds(), count = Index(columns.size()), size = cuts + count;
  WorkingSet<double> set(problem, execution);
  for (const Index column : columns) set.add_candidate(column, 0);
  for (Index i = 0; i < size; ++i) set[i].value = values[i];
  set.evaluate(size);

  Eigen::MatrixXd upper = Eigen::MatrixXd::Zero(size, size);
  Curvature<double> curvature = likelihood.make_curvature();
  double* band = set.sum_blocks(0, 2 * cuts, [&](Rows block, double* sums) {
    likelihood.curves(values.data(), set.score.data(), block, curvature, sums);
  });
  likelihood.add_width_curves(values.data(), band);
  for (Index j = 0; j < cuts; ++j) {
    upper(j, j) = band[j];
    if (j > 0) upper(j - 1, j) = band[cuts + j - 1];
  }

  const auto strip = [&](Index task, int) {
    const Index first = cuts + task * kStrip, width = std::min(kStrip, size - first);
    alignas(64) double weighted[kStrip][kBlockRows];
    const double* right[kStrip];
    for_each_block(likelihood.rows(), [&](Rows block) {
      execution.check();
      for (Index j = 0; j < width; ++j) {
        likelihood.hessian_column(curvature, *set.data(first + j), block, weighted[j],
                                  &upper(0, first + j));
        right[j] = weighted[j];
      }
      add_block_dots(set.data(cuts), first + width - cuts, right, width, block, &upper(cuts, first),
                     size);
    });
  };
  execution.for_each(ceil_div(count, kStrip), strip, set.score.size() * count * count > (1 << 20));
  return upper.selfadjointView<Eigen::Upper>();
}

}  // namespace ordhinge::ordinal
