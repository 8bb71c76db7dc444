// The observed information of a fit, from which its standard errors come.
#pragma once

#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

// The Hessian of the mean loss, with no penalty, in the thresholds and then the coefficients of
// `columns`. `values` holds those parameters in the same order, on the design's scale.
Eigen::MatrixXd information(const Problem<double>& problem, const std::vector<Index>& columns,
                            const std::vector<double>& values, Execution& execution);

}  // namespace ordhinge::ordinal
