// How a row's predictors, one for each cut between two classes, give the loss of its class. A
// family knows nothing of X, penalties or solvers. Yee (2015), Vector Generalized Linear and
// Additive Models, chapter 14, describes all four. Here a higher predictor always favours lower
// classes:
//
//     cumulative     P(Y <= j)                      = F(eta_j)
//     stopping       P(Y = j | Y >= j)              = F(eta_j)
//     continuation   P(Y > j | Y >= j)              = F(-eta_j)
//     adjacent       P(Y = j + 1 | j <= Y <= j + 1) = F(-eta_j)
//
// Rows are sorted by class, so those whose loss depends on a cut lie together. Cuts that share no
// rows share a column ("slot") of the arrays, which keeps thousands of classes cheap.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <vector>

#include "ordinal/links.hpp"

namespace ordhinge::families {

using ordinal::LinkName;

enum class FamilyName { cumulative, stopping, continuation, adjacent };

struct Span {
  Index begin, end;
  Index size() const { return end - begin; }
};

inline Span overlap(Span a, Span b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

// Each row's loss, and its derivatives in rows x slots. They are 0 outside a cut's reach.
struct RowDerivatives {
  RowDerivatives(Index rows, Index slots)
      : loss(rows),
        slope(Eigen::ArrayXXd::Zero(rows, slots)),
        curve(slope),
        left(slope),
        right(slope) {}

  Eigen::ArrayXd loss;  // not finite where the class has no probability
  Eigen::ArrayXXd slope, curve;
  Eigen::ArrayXXd left, right;  // for cuts j < k, the mixed derivative is left_j right_k
};

class Family {
 public:
  // Class k has the rows from starts[k] up to starts[k + 1].
  static std::unique_ptr<Family> make(FamilyName name, LinkName link, std::vector<Index> starts);

  // The cumulative family, with a loss of steepness x excess^2 / 2 where a row's cuts cross.
  static std::unique_ptr<Family> ordered(LinkName link, std::vector<Index> starts,
                                         double steepness);
  virtual ~Family() = default;

  Index rows() const { return starts_.back(); }
  Index cuts() const { return Index(starts_.size()) - 2; }
  Span members(Index first, Index last) const { return {starts_[first], starts_[last + 1]}; }

  virtual Index slots() const { return cuts(); }
  virtual Index slot(Index cut) const { return cut; }

  // The rows whose loss depends on a cut.
  virtual Span reach(Index cut) const = 0;

  // Cuts further apart than this have no mixed derivative.
  virtual Index bandwidth() const = 0;

  // The best threshold for a zero score, from the weight below, beside and above the cut.
  struct Shares {
    double below, lower, upper, above;  // `below` includes the class `lower`, and `above` `upper`
  };
  virtual double marginal_threshold(Shares shares) const = 0;

  // `eta` is rows x slots. The loss is convex in it, but for adjacent classes with other links than
  // the logit.
  virtual void evaluate(const Eigen::ArrayXXd& eta, RowDerivatives& out) const = 0;

  // Each row's Hessian times its `changes`, in rows x slots: how far they would move its slopes.
  virtual Eigen::ArrayXXd curve_times(const RowDerivatives& at,
                                      const Eigen::ArrayXXd& changes) const = 0;

  // For each cut, the sum of its second derivatives with all cuts.
  Eigen::ArrayXXd total_curve(const RowDerivatives& at) const {
    return curve_times(at, Eigen::ArrayXXd::Ones(rows(), slots()));
  }

  virtual bool convex() const { return true; }

  // Raises the second derivatives wherever a row's loss is not convex, until it is.
  virtual void make_convex(RowDerivatives&) const {}

 protected:
  Family(LinkName link, std::vector<Index> starts) : link_(link), starts_(std::move(starts)) {}
  double quantile(double p) const;

  LinkName link_;
  std::vector<Index> starts_;
};

}  // namespace ordhinge::families
