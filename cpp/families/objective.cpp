#include "families/objective.hpp"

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

Profiled::Profiled(Hessian hessian)
    : curvature(std::move(hessian.inner)),
      follow(std::move(hessian.mixed)),
      scale(curvature.size() ? curvature.diagonal().maxCoeff() : 0),
      factor_(std::move(hessian.band)) {
  const Index cuts = factor_.cols();
  const Eigen::VectorXd least = 1e-14 * factor_.row(0).array().abs() + 1e-200;
  for (Index j = 0; j < cuts; ++j) {
    const Index length = std::min(factor_.rows(), cuts - j);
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
