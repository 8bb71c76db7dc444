#include "families/objective.hpp"

#include <Eigen/Cholesky>

namespace ordhinge::families {

Eigen::MatrixXd Hessian::dense() const {
  const Index cuts = band.cols(), count = inner.rows();
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(cuts + count, cuts + count);
  for (Index j = 0; j < cuts; ++j) {
    const Index length = std::min(band.rows(), cuts - j);
    lower.col(j).segment(j, length) = band.col(j).head(length);
  }
  lower.bottomLeftCorner(count, cuts) = mixed;
  lower.bottomRightCorner(count, count) = inner;
  return lower.selfadjointView<Eigen::Lower>();
}

Eigen::MatrixXd Hessian::dense(const Eigen::MatrixXd& basis) const {
  const Index size = basis.rows(), count = inner.rows(), cuts = band.cols();
  Eigen::MatrixXd image = basis * band.row(0).asDiagonal();
  for (Index d = 1; d < band.rows(); ++d) {
    const auto beside = band.row(d).head(cuts - d).asDiagonal();
    image.leftCols(cuts - d) += basis.rightCols(cuts - d) * beside;
    image.rightCols(cuts - d) += basis.leftCols(cuts - d) * beside;
  }
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(size + count, size + count);
  lower.topLeftCorner(size, size).noalias() = image * basis.transpose();
  lower.bottomLeftCorner(count, size).noalias() = mixed * basis.transpose();
  lower.bottomRightCorner(count, count) = inner;
  return lower.selfadjointView<Eigen::Lower>();
}

Eigen::MatrixXd Hessian::threshold_basis() const {
  const Index size = inner.rows() + 1;
  Eigen::MatrixXd basis = Eigen::MatrixXd::Ones(size, band.cols());
  basis.bottomRows(size - 1) = Profiled(*this).follow;
  // Gram-Schmidt, in the Hessian's own metric. A direction that adds nothing is left out.
  Eigen::MatrixXd gram = dense(basis).topLeftCorner(size, size), mix = gram;
  mix.setIdentity();
  const double least = 1e-9 * gram(0, 0);
  Subset kept;
  for (Index k = 0; k < size; ++k) {
    if (!(gram(k, k) > least)) continue;
    const Eigen::VectorXd overlap = gram.col(k) / std::sqrt(gram(k, k));
    const Eigen::RowVectorXd unit = mix.row(k) / overlap[k];
    gram.noalias() -= overlap * overlap.transpose();
    mix.noalias() -= overlap * unit;
    mix.row(k) = unit;
    kept.push_back(k);
  }
  return Eigen::MatrixXd(mix(kept, Eigen::indexing::all)) * basis;
}

Profiled::Profiled(Hessian hessian)
    : curvature(std::move(hessian.inner)),
      follow(std::move(hessian.mixed)),
      scale(curvature.size() ? curvature.diagonal().cwiseAbs().maxCoeff() : 0),
      factor_(std::move(hessian.band)) {
  const Index cuts = factor_.cols();
  const Eigen::VectorXd least = 1e-14 * factor_.row(0).array().abs() + 1e-200;
  for (Index j = 0; j < cuts; ++j) {
    const Index length = std::min(factor_.rows(), cuts - j);
    positive_ &= factor_(0, j) > -least[j];
    factor_(0, j) = std::sqrt(std::max(std::fabs(factor_(0, j)), least[j]));
    for (Index d = 1; d < length; ++d) factor_(d, j) /= factor_(0, j);
    for (Index d = 1; d < length; ++d) {
      for (Index e = d; e < length; ++e) factor_(e - d, j + d) -= factor_(d, j) * factor_(e, j);
    }
  }
  forward(follow);
  curvature.noalias() -= follow * follow.transpose();
  backward(follow);
}

bool Profiled::convex() const {
  Eigen::MatrixXd raised = curvature;
  raised.diagonal().array() += 1e-13 * scale + 1e-200;
  return positive_ && raised.llt().info() == Eigen::Success;
}

template <class Columns>
void Profiled::forward(Columns& x) const {
  for (Index j = 0; j < x.cols(); ++j) {
    x.col(j) *= 1 / factor_(0, j);
    for (Index d = 1; d < factor_.rows() && j + d < x.cols(); ++d) {
      x.col(j + d) -= factor_(d, j) * x.col(j);
    }
  }
}

template <class Columns>
void Profiled::backward(Columns& x) const {
  for (Index j = x.cols() - 1; j >= 0; --j) {
    for (Index d = 1; d < factor_.rows() && j + d < x.cols(); ++d) {
      x.col(j) -= factor_(d, j) * x.col(j + d);
    }
    x.col(j) *= 1 / factor_(0, j);
  }
}

Eigen::VectorXd Profiled::solve(Eigen::VectorXd values) const {
  Eigen::Map<Eigen::RowVectorXd> row(values.data(), values.size());
  forward(row);
  backward(row);
  return values;
}

}  // namespace ordhinge::families
