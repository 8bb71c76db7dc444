// The mean negative log-likelihood of P(Y <= j) = F(threshold_j - score), a block of rows at a
// time. It knows nothing of X, penalties or solvers.
//
// Row vectors are padded (see numerics.hpp) and indexed by absolute row. A block has at most
// kBlockRows rows. Sums over rows are added to their outputs, so that blocks can be combined.
#pragma once

#include <cstdint>
#include <vector>

#include "ordinal/links.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

struct Response {
  const std::int32_t* labels;  // 0 to classes - 1; every class has positive weight
  const double* weights;       // null: all 1
  Index rows, classes;
  LinkName link = LinkName::logit;

  // Unweighted, with as many classes as the labels use.
  static Response of(const std::int32_t* labels, Index rows) {
    return {labels, nullptr, rows, Index(*std::max_element(labels, labels + rows)) + 1};
  }
};

// The second derivatives that couple each row's score to the threshold above and below its class,
// negated. Their sum is the second derivative in the score. Two classes use `upper` alone.
template <class Scalar>
struct Curvature {
  Vector<Scalar> upper, lower;
};

template <class Scalar>
class Likelihood {
 public:
  // Throws std::invalid_argument unless the response is as described above.
  explicit Likelihood(const Response& response);

  Index thresholds() const { return Index(class_weights_.size()) - 1; }
  Rows rows() const { return {0, weights_.size()}; }
  double total_weight() const { return total_weight_; }

  // The best thresholds for a zero score (approximately, for the probit).
  std::vector<double> marginal_thresholds() const;

  Curvature<Scalar> make_curvature() const;

  // The loss is the sum of `loss` over blocks plus `width_loss`, and likewise its derivatives.
  double loss(const double* thresholds, const Scalar* score, Rows block) const;
  double width_loss(const double* thresholds) const;

  // Writes the derivative in each score to `slope`, and adds those in the thresholds.
  void slopes(const double* thresholds, const Scalar* score, Rows block, Scalar* slope,
              double* threshold_slope) const;
  void add_width_slopes(const double* thresholds, double* threshold_slope) const;

  // Fills `curvature`, and adds to the thresholds' tridiagonal Hessian: `band` holds its diagonal
  // and then, from band[thresholds()], the entries beside it.
  void curves(const double* thresholds, const Scalar* score, Rows block,
              Curvature<Scalar>& curvature, double* band) const;
  void add_width_curves(const double* thresholds, double* band) const;

  // Replaces `change`, a change of the scores, with the first-order change of their slopes when
  // the thresholds change too.
  void slope_change(const Curvature<Scalar>& curvature, const double* threshold_change, Rows block,
                    Scalar* change) const;

  // For the coefficient of column `x`: writes x times the scores' second derivatives to
  // weighted[0 .. block.size()), and adds its mixed derivatives with the thresholds to `mixed`.
  void hessian_column(const Curvature<Scalar>& curvature, const Scalar* x, Rows block,
                      Scalar* weighted, double* mixed) const;

 private:
  template <class Visit>
  void for_each_row(const double* thresholds, const Scalar* score, Rows block, Visit visit) const;
  void gather(const double* thresholds, double outside, Rows block, Scalar* upper,
              Scalar* lower) const;
  void scatter(const Scalar* upper, const Scalar* lower, Rows block, double sign,
               double* sums) const;
  bool binary() const { return thresholds() == 1; }

  LinkName link_;
  std::vector<std::uint8_t> labels_;
  Vector<Scalar> weights_;             // they sum to 1
  std::vector<double> class_weights_;  // and so do these
  double total_weight_ = 0;
};

}  // namespace ordhinge::ordinal
