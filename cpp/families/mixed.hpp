// A regression whose score has a normal random intercept for each group, integrated out by adaptive
// Gauss-Hermite quadrature (Liu and Pierce 1994). The intercept is sd x u, with u standard normal,
// so at each node the sd is one more coefficient, the last, whose column is u. The derivatives are
// posterior moments of the regression's (Louis 1982).
#pragma once

#include <optional>

#include "families/regression.hpp"

namespace ordhinge::families {

// Its weights sum to 1, for the standard normal density.
struct Quadrature {
  Eigen::ArrayXd nodes, weights;
};

class Mixed : public Objective {
 public:
  // `weights` sums to 1, and `total_weight` is the number of rows that they stand for.
  Mixed(const Family& family, std::vector<Coefficient> coefficients, Eigen::ArrayXd weights,
        double total_weight, Groups groups, Quadrature rule);

  Index cuts() const override { return regression_.cuts(); }
  double move_to(const Eigen::VectorXd& values) override;
  double stride(const Eigen::VectorXd& step) const override { return regression_.stride(step); }
  Eigen::VectorXd gradient(const Subset& subset) override;
  Hessian hessian(const Subset& subset) override;
  bool hessian_is_free() const override { return true; }
  double noise() const override { return 1e-6; }

  // Each group's likeliest u.
  const Eigen::ArrayXd& modes() const { return modes_; }

 private:
  void evaluate(const Eigen::ArrayXd& u);
  Eigen::ArrayXd group_sums(const Eigen::ArrayXd& values) const;
  bool find_modes();
  void differentiate(const Subset& subset);

  Eigen::ArrayXd column_;  // each row's u
  Regression regression_;
  double total_weight_, sd_ = 0;
  Groups groups_;
  Quadrature rule_;
  Eigen::ArrayXXd fixed_, eta_;  // the predictors without and with the intercepts
  Eigen::ArrayXd modes_, spreads_;
  Eigen::ArrayXXd posterior_;  // groups x nodes

  // One pass over the nodes gives both derivatives, so they are kept for the point and subset.
  std::optional<Subset> differentiated_;
  Eigen::VectorXd gradient_;
  std::optional<Hessian> hessian_;
};

}  // namespace ordhinge::families
