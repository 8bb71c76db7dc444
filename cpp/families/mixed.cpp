#include "families/mixed.hpp"

namespace ordhinge::families {
namespace {

std::vector<Coefficient> with_shared(std::vector<Coefficient> coefficients, const double* column) {
  coefficients.push_back({{column}, kEveryCut});
  return coefficients;
}

}  // namespace

Mixed::Mixed(const Family& family, std::vector<Coefficient> coefficients, Eigen::ArrayXd weights,
             double total_weight, Groups groups, Quadrature rule)
    : column_(Eigen::ArrayXd::Zero(padded(family.rows()))),
      regression_(family, with_shared(std::move(coefficients), column_.data()), std::move(weights)),
      total_weight_(total_weight),
      groups_(groups),
      rule_(std::move(rule)),
      modes_(Eigen::ArrayXd::Zero(groups.count)),
      posterior_(groups.count, rule_.nodes.size()) {}

void Mixed::evaluate(const Eigen::ArrayXd& u) {
  const Index n = fixed_.rows();
  for (Index i = 0; i < n; ++i) column_[i] = u[groups_.of_row[i]];
  eta_ = fixed_.colwise() - sd_ * column_.head(n);
  regression_.evaluate(eta_);
}

Eigen::ArrayXd Mixed::group_sums(const Eigen::ArrayXd& values) const {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(groups_.count);
  const Eigen::ArrayXd& weights = regression_.weights();
  for (Index i = 0; i < values.size(); ++i) sums[groups_.of_row[i]] += weights[i] * values[i];
  return total_weight_ * sums;
}

// Newton's method for all groups at once. A step that leaves the bracket, or that is not shrinking
// fast, gives way to bisection.
bool Mixed::find_modes() {
  const RowDerivatives& rows = regression_.rows();
  Eigen::ArrayXd u = modes_, low = Eigen::ArrayXd::Constant(u.size(), -kInfinity), high = -low;
  Eigen::ArrayXd last = high;
  for (int iteration = 0; iteration < 100; ++iteration) {
    evaluate(u);
    if (!std::isfinite(rows.loss.sum())) return false;
    const Eigen::ArrayXd slope = u - sd_ * group_sums(rows.slope.rowwise().sum());
    const Eigen::ArrayXd bend = regression_.family().total_curve(rows).rowwise().sum();
    const Eigen::ArrayXd curve = 1 + sd_ * sd_ * group_sums(bend).max(0.0);
    const bool settled = (slope.square() / curve).maxCoeff() < 1e-8;
    for (Index g = 0; g < u.size(); ++g) {
      (slope[g] > 0 ? high : low)[g] = u[g];
      const double step = std::clamp(-slope[g] / curve[g], -2.0, 2.0), width = high[g] - low[g];
      const bool wild = std::fabs(step) > std::max(1e-6, std::min(width, last[g] / 2));
      const double next = wild && !settled && width < kInfinity ? low[g] + width / 2 : u[g] + step;
      last[g] = std::fabs(next - u[g]);
      u[g] = next;
    }
    if (settled) {
      modes_ = u, spreads_ = curve.rsqrt();
      return true;
    }
  }
  return false;
}

double Mixed::move_to(const Eigen::VectorXd& values) {
  differentiated_.reset();
  sd_ = values[values.size() - 1];
  column_.setZero();
  fixed_ = regression_.predictors(values);
  if (!find_modes()) return kInfinity;
  for (Index q = 0; q < rule_.nodes.size(); ++q) {
    const double node = rule_.nodes[q];
    const Eigen::ArrayXd u = modes_ + node * spreads_;
    evaluate(u);
    posterior_.col(q) = std::log(rule_.weights[q]) + (node * node - u.square()) / 2 -
                        group_sums(regression_.rows().loss);
  }
  const Eigen::ArrayXd top = posterior_.rowwise().maxCoeff();
  posterior_ = (posterior_.colwise() - top).max(-300.0).exp();
  const Eigen::ArrayXd total = posterior_.rowwise().sum();
  posterior_.colwise() /= total;
  return -(top + (total * spreads_).log()).sum() / total_weight_;
}

void Mixed::differentiate(const Subset& subset) {
  if (differentiated_ == subset) return;
  const Index count = Index(subset.size()), size = cuts() + count;
  Hessian& hessian = hessian_.emplace(cuts(), cuts() - 1, count);
  Eigen::MatrixXd means = Eigen::MatrixXd::Zero(size, groups_.count);
  Eigen::MatrixXd variance = Eigen::MatrixXd::Zero(size, size);
  Eigen::ArrayXd weights(fixed_.rows());
  for (Index q = 0; q < rule_.nodes.size(); ++q) {
    if (posterior_.col(q).maxCoeff() < 1e-16) continue;
    evaluate(modes_ + rule_.nodes[q] * spreads_);
    for (Index i = 0; i < weights.size(); ++i) weights[i] = posterior_(groups_.of_row[i], q);
    regression_.add_hessian(subset, weights * regression_.weights(), hessian);
    const Eigen::MatrixXd slopes =
        regression_.group_gradients(regression_.rows().slope, subset, groups_);
    const Eigen::MatrixXd weighted = slopes * posterior_.col(q).matrix().asDiagonal();
    means += weighted;
    variance.noalias() += weighted * slopes.transpose();
  }
  variance.noalias() -= means * means.transpose();
  variance *= total_weight_;
  for (Index j = 0; j < cuts(); ++j) {
    hessian.band.col(j).head(cuts() - j) -= variance.col(j).segment(j, cuts() - j);
  }
  hessian.mixed -= variance.bottomLeftCorner(count, cuts());
  hessian.inner -= variance.bottomRightCorner(count, count);
  gradient_ = means.rowwise().sum();
  differentiated_ = subset;
}

Eigen::VectorXd Mixed::gradient(const Subset& subset) {
  differentiate(subset);
  return gradient_;
}

Hessian Mixed::hessian(const Subset& subset) {
  differentiate(subset);
  return *hessian_;
}

}  // namespace ordhinge::families
