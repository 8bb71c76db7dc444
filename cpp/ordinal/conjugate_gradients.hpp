// Preconditioned conjugate gradients, for a Hessian that is known only through its products.
#pragma once

#include <Eigen/Core>
#include <utility>

#include "support/numerics.hpp"

namespace ordhinge::ordinal {

// Replaces x[0 .. size) with about the inverse Hessian times it: the residual is cut to `share` of
// its length, unless the steps run out. multiply(v, out) writes the Hessian times v, and
// precondition(v) replaces v with a rough inverse times it.
template <class Multiply, class Precondition>
void conjugate_gradients(double* x, Index size, double share, Multiply&& multiply,
                         Precondition&& precondition) {
  constexpr int kMostSteps = 500;
  Eigen::Map<Eigen::VectorXd> result(x, size);
  Eigen::VectorXd residual = result, solution = Eigen::VectorXd::Zero(size);
  Eigen::VectorXd direction = solution, rough(size), product(size);
  const double goal = share * residual.norm();
  double earlier = kInfinity;
  for (int step = 0; step < kMostSteps && residual.norm() > goal; ++step) {
    rough = residual;
    precondition(rough.data());
    const double length = residual.dot(rough);
    direction = rough + length / std::exchange(earlier, length) * direction;
    multiply(direction.data(), product.data());
    const double curve = direction.dot(product);
    if (!(curve > 0)) break;
    solution += length / curve * direction;
    residual -= length / curve * product;
  }
  result = solution;
}

}  // namespace ordhinge::ordinal
