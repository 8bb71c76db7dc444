// What the solver minimises: a smooth loss in thresholds and coefficients, and their penalties.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "support/numerics.hpp"

namespace ordhinge::families {

// Positions among the coefficients. In a vector of all values, the thresholds come before them.
using Subset = std::vector<Index>;

// Second derivatives in the thresholds and a subset of the coefficients.
struct Hessian {
  Hessian(Index cuts, Index bandwidth, Index count)
      : band(Eigen::MatrixXd::Zero(bandwidth + 1, cuts)),
        mixed(Eigen::MatrixXd::Zero(count, cuts)),
        inner(Eigen::MatrixXd::Zero(count, count)) {}

  Eigen::MatrixXd dense() const;

  // With the thresholds moving only in the directions that are the rows of `basis`.
  Eigen::MatrixXd dense(const Eigen::MatrixXd& basis) const;

  // A few such directions that leave the coefficients' covariance as it is: those in which the
  // thresholds follow the coefficients, and a shift of them all.
  Eigen::MatrixXd threshold_basis() const;

  Eigen::MatrixXd band;   // (d, j) is that in thresholds j and j + d
  Eigen::MatrixXd mixed;  // coefficients x thresholds
  Eigen::MatrixXd inner;  // coefficients x coefficients
};

// A Hessian once the thresholds follow the coefficients at their best values. With a narrow band,
// the time is linear in the number of thresholds.
class Profiled {
 public:
  explicit Profiled(Hessian hessian);

  // Solves with the thresholds' own Hessian.
  Eigen::VectorXd solve(Eigen::VectorXd values) const;

  // Whether the Hessian was positive, but for rounding.
  bool convex() const;

  Eigen::MatrixXd curvature;  // coefficients x coefficients
  Eigen::MatrixXd follow;     // the thresholds move by -follow' (a change of the coefficients)
  double scale;               // the largest second derivative in a coefficient

 private:
  template <class Columns>
  void forward(Columns& x) const;
  template <class Columns>
  void backward(Columns& x) const;

  Eigen::MatrixXd factor_;  // Cholesky's, stored as the band is
  bool positive_ = true;    // of the thresholds' own Hessian
};

// A negative log-likelihood for each unit of weight. Derivatives are at the last point moved to.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual Index cuts() const = 0;

  // Returns the loss, which is not finite outside the model.
  virtual double move_to(const Eigen::VectorXd& values) = 0;

  // The largest change that a step makes to any row's predictor.
  virtual double stride(const Eigen::VectorXd& step) const = 0;

  // In the thresholds, and then in the subset.
  virtual Eigen::VectorXd gradient(const Subset& subset) = 0;
  virtual Hessian hessian(const Subset& subset) = 0;

  // Whether the Hessian comes with the gradient, so that nothing is saved by doing without it.
  virtual bool hessian_is_free() const { return false; }

  // Whether the loss is convex everywhere.
  virtual bool convex() const { return true; }

  // Until the next move, `hessian` errs upwards wherever the loss is not convex.
  virtual void make_convex() {}

  // Changes of the loss below this cannot be told from its error.
  virtual double noise() const { return 1e-11; }
};

// A run of coefficients that enters or leaves as one. With b for their vector, the penalty is
// l1 |b| + l2 |b|^2 / 2. An infinite l1 holds them at their starting values.
struct Block {
  Index begin, size;
  double l1, l2;
  int sign;  // if not 0, the only sign that a block of one coefficient may take

  bool smooth() const { return l1 == 0 && sign == 0; }

  double penalty(const Eigen::VectorXd& values) const {
    const double norm = values.segment(begin, size).norm();
    return norm * (l1 + l2 * norm / 2);
  }

  // How hard the loss pulls the block away from zero. It stays there while this is at most l1.
  double pull(const Eigen::VectorXd& gradient) const {
    return sign ? std::max(0.0, -sign * gradient[begin]) : gradient.segment(begin, size).norm();
  }

  // The distance of the objective's subgradients from zero.
  double residual(const Eigen::VectorXd& values, const Eigen::VectorXd& gradient) const {
    const auto b = values.segment(begin, size);
    const double norm = b.norm();
    if (norm == 0) return std::max(0.0, pull(gradient) - l1);
    return (gradient.segment(begin, size) + (l2 + l1 / norm) * b).norm();
  }
};

}  // namespace ordhinge::families
