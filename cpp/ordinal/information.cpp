#include "ordinal/information.hpp"

namespace ordhinge::ordinal {

Eigen::MatrixXd information(const Problem<double>& problem, const std::vector<Index>& columns,
                            const std::vector<double>& values, Execution& execution) {
  const Likelihood<double>& likelihood = problem.likelihood;
  const Index cuts = likelihood.thresholds(), count = Index(columns.size()), size = cuts + count;
  WorkingSet<double> set(problem, execution);
  for (const Index column : columns) set.add_candidate(column, 0);
  for (Index i = 0; i < size; ++i) set[i].value = values[i];
  set.evaluate(size);

  Eigen::MatrixXd upper = Eigen::MatrixXd::Zero(size, size);
  Curvature<double> curvature = likelihood.make_curvature();
  const double* band = set.find_curvature(curvature);
  for (Index j = 0; j < cuts; ++j) {
    upper(j, j) = band[j];
    if (j > 0) upper(j - 1, j) = band[cuts + j - 1];
  }
  set.add_hessian_columns(curvature, cuts, size, upper.data() + cuts * size);
  return upper.selfadjointView<Eigen::Upper>();
}

}  // namespace ordhinge::ordinal
