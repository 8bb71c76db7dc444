// The inner problem of a proximal Newton step.
#pragma once

#include "families/objective.hpp"

namespace ordhinge::families {

// The b that minimises slope . d + d' curvature d / 2 + the blocks' penalties at b, where
// d = b - start, to within a residual of `tolerance`. `damping` is added to the diagonal, and
// raised if the curvature is not positive.
Eigen::VectorXd minimise_quadratic(Eigen::MatrixXd curvature, Eigen::VectorXd slope,
                                   Eigen::VectorXd start, const std::vector<Block>& blocks,
                                   double damping, double tolerance);

}  // namespace ordhinge::families
