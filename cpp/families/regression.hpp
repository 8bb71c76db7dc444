// A family's likelihood as a function of thresholds and coefficients. At cut j a row's predictor is
//
//     eta_j = threshold_j - (the sum of coefficient x column, over the coefficients that act at j)
#pragma once

#include "families/column.hpp"
#include "families/objective.hpp"

namespace ordhinge::families {

constexpr Index kEveryCut = -1;

struct Coefficient {
  Column column;
  Index cut;  // where it acts, or kEveryCut
};

struct Groups {
  const std::int32_t* of_row;
  Index count;
};

class Regression : public Objective {
 public:
  // `weights` has one for each row, and sums to 1.
  Regression(const Family& family, std::vector<Coefficient> coefficients, Eigen::ArrayXd weights);

  Index cuts() const override { return family_.cuts(); }
  double move_to(const Eigen::VectorXd& values) override;
  double stride(const Eigen::VectorXd& step) const override;
  Eigen::VectorXd gradient(const Subset& subset) override;
  Hessian hessian(const Subset& subset) override;
  bool convex() const override { return family_.convex(); }
  void make_convex() override { family_.make_convex(rows_); }

  const Family& family() const { return family_; }
  const Eigen::ArrayXd& weights() const { return weights_; }
  const RowDerivatives& rows() const { return rows_; }

  Eigen::VectorXd marginal_thresholds() const;

  // The two halves of `move_to`, for callers that shift the predictors.
  Eigen::ArrayXXd predictors(const Eigen::VectorXd& values) const;
  void evaluate(const Eigen::ArrayXXd& eta) { family_.evaluate(eta, rows_); }

  // Adds the Hessian that other weights would give.
  void add_hessian(const Subset& subset, const Eigen::ArrayXd& weights, Hessian& out) const;

  // For each group, a column with the gradient that its rows would give if they had these slopes
  // in their predictors. A `basis` is as in Hessian::dense.
  Eigen::MatrixXd group_gradients(const Eigen::ArrayXXd& row_slopes, const Subset& subset,
                                  Groups groups, const Eigen::MatrixXd* basis = nullptr) const;

 private:
  const Family& family_;
  std::vector<Coefficient> coefficients_;
  Eigen::ArrayXd weights_;
  Eigen::ArrayXd minus_one_;  // the column of a threshold
  RowDerivatives rows_;
};

}  // namespace ordhinge::families
