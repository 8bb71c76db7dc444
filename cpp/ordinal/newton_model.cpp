#include "ordinal/newton_model.hpp"

#include <utility>

namespace ordhinge::ordinal {
namespace {

constexpr Index kWaveColumns = 192;  // of the Hessian, held at a time

}  // namespace

template <class Scalar>
NewtonModel<Scalar>::NewtonModel(WorkingSet<Scalar>& set, Index dense_limit)
    : set_(set),
      likelihood_(set.problem.likelihood),
      dense_limit_(dense_limit),
      curvature_(likelihood_.make_curvature()),
      changes_(ceil_div(set.score.size(), kBlockRows)) {}

template <class Scalar>
void NewtonModel<Scalar>::refresh(double penalty) {
  const Index count = set_.thresholds;
  const double* band = set_.find_curvature(curvature_);
  penalty_ = penalty;
  wasted_ = 0;
  factor_.clear();
  diagonal_.clear();
  for (Index j = 0; j < count; ++j) {
    columns_.assign(j + 1, 0.0);
    columns_[j] = band[j];
    if (j > 0) columns_[j - 1] = band[count + j - 1];
    factor_.append(columns_.data());
  }
  extend();
}

template <class Scalar>
bool NewtonModel<Scalar>::waste(double iterations) {
  // In multiplications at the speed of a matrix-vector product; a matrix product runs 3x as fast.
  const double n = double(set_.score.size()), k = double(factor_.size());
  const double all = double(set_.active), row = set_.thresholds > 1 ? 30 : 15;
  const double refresh = n * (row + k * k / 6 + all * row / 5) + k * k * k / 3 + 100 * k;
  const double iteration = n * (row + 2 * all) + k * k + 100 * all;
  wasted_ += iterations;
  return wasted_ * iteration >= refresh;
}

template <class Scalar>
double NewtonModel<Scalar>::ridge(Index position) const {
  const Member& member = set_[position];
  return penalty_ * member.l2 + (member.l1 == 0 ? set_.problem.free_ridge : 0);
}

template <class Scalar>
void NewtonModel<Scalar>::extend(const Observer& observe) {
  if (set_.active > dense_limit_ || !diagonal_.empty()) return extend_diagonal();
  while (size() < set_.active) extend_dense(std::min(set_.active, size() + kWaveColumns), observe);
}

template <class Scalar>
void NewtonModel<Scalar>::extend_dense(Index end, const Observer& observe) {
  const Index begin = size();
  columns_.assign((end - begin) * end, 0.0);
  set_.add_hessian_columns(curvature_, begin, end, columns_.data());
  for (Index position = begin; position < end; ++position) {
    double* column = &columns_[(position - begin) * end];
    column[position] += ridge(position);
    if (observe) observe(column);
    factor_.append(column);
  }
}

template <class Scalar>
void NewtonModel<Scalar>::extend_diagonal() {
  for (Index position = size(); position < set_.active; ++position) {
    const Eigen::Map<const Vector<Scalar>> x(*set_.data(position), set_.score.size());
    double curve = (curvature_.upper * x.square()).sum();
    if (curvature_.lower.size() > 0) curve += (curvature_.lower * x.square()).sum();
    diagonal_.push_back(curve + ridge(position) + kDamping<Scalar>);
  }
}

template <class Scalar>
void NewtonModel<Scalar>::deactivate(Index position) {
  if (position < factor_.size()) {
    factor_.remove(position);
  } else {
    diagonal_.erase(diagonal_.begin() + (position - factor_.size()));
  }
  set_.deactivate(position);
}

template <class Scalar>
void NewtonModel<Scalar>::solve(double* x) {
  factor_.solve(x);
  for (std::size_t i = 0; i < diagonal_.size(); ++i) x[factor_.size() + i] /= diagonal_[i];
}

template <class Scalar>
double NewtonModel<Scalar>::slope_change(const double* direction, Scalar* out) {
  const Index thresholds = set_.thresholds, variables = set_.active - thresholds;
  set_.sum_blocks(variables, 0, [&](Rows block, double*) {
    Eigen::Map<Vector<Scalar>> change(out + block.begin, block.size());
    change.setZero();
    add_combination(set_.data(thresholds), direction + thresholds, variables, block, out);
    changes_[block.begin / kBlockRows] = change.abs().maxCoeff();
    likelihood_.slope_change(curvature_, direction, block, out);
  });
  return *std::max_element(changes_.begin(), changes_.end());
}

template <class Scalar>
void NewtonModel<Scalar>::restore(const Snapshot& point) {
  std::vector<const Member*> saved(set_.problem.columns.size(), nullptr);
  for (std::size_t i = set_.thresholds; i < point.size(); ++i) saved[point[i].column] = &point[i];
  for (Index i = set_.active - 1; i >= set_.thresholds; --i) {
    if (const Member* member = std::exchange(saved[set_[i].column], nullptr)) {
      set_[i] = *member;
    } else {
      set_[i].value = 0;
      deactivate(i);
    }
  }
  for (const Member& member : point) {
    if (member.column < 0) {
      set_[&member - point.data()] = member;
    } else if (saved[member.column]) {
      if (!set_.holds(member.column)) set_.add_candidate(member.column, 0);
      set_.activate(set_.find(member.column));
      set_[set_.active - 1] = member;
    }
  }
  extend();
  set_.evaluate(set_.active);
}

template class NewtonModel<float>;
template class NewtonModel<double>;

}  // namespace ordhinge::ordinal
