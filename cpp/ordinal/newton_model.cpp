#include "ordinal/newton_model.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "ordinal/conjugate_gradients.hpp"

namespace ordhinge::ordinal {
namespace {

constexpr Index kWaveColumns = 192;  // of the Hessian, held at a time
constexpr Index kMostFactored = 2048;

}  // namespace

template <class Scalar>
NewtonModel<Scalar>::NewtonModel(WorkingSet<Scalar>& set, bool exact)
    : set_(set),
      likelihood_(set.problem.likelihood),
      dense_limit_(exact                          ? std::numeric_limits<Index>::max()
                   : set.problem.columns.sparse() ? 0
                                                  : most_factored()),
      curvature_(likelihood_.make_curvature()),
      changes_(ceil_div(set.score.size(), set.problem.columns.panel_rows())) {}

template <class Scalar>
void NewtonModel<Scalar>::refresh(double penalty) {
  const Index count = set_.thresholds;
  const double* band = set_.find_curvature(curvature_);
  band_.assign(band, band + 2 * count);
  penalty_ = penalty;
  wasted_ = 0;
  factor_.clear();
  diagonal_.clear();
  row_curves_.resize(0);
  for (Index j = 0; j < count; ++j) {
    columns_.assign(j + 1, 0.0);
    columns_[j] = band[j];
    if (j > 0) columns_[j - 1] = band[count + j - 1];
    factor_.append(columns_.data());
  }
  extend();
}

template <class Scalar>
double NewtonModel<Scalar>::refresh_cost(double k) const {
  // In multiplications at the speed of a matrix-vector product; a matrix product runs 3x as fast.
  const double n = double(set_.score.size()), column = set_.problem.columns.column_cost();
  const double all = double(set_.active), row = set_.thresholds > 1 ? 30 : 15;
  const double refresh =
      n * row * (1 + k / 5) + column * (k * k / 6 + 2 * (all - k)) + k * k * k / 3 + 100 * k;
  const double held = double(factor_.size());
  return refresh / (n * row + 2 * column * all + held * held + 100 * all);
}

template <class Scalar>
bool NewtonModel<Scalar>::waste(double iterations) {
  wasted_ += iterations;
  // A diagonal model is slow however fresh it is, and a refresh loses what the secants taught.
  return wasted_ >= (diagonal() ? 100 : 0) + refresh_cost(double(factor_.size()));
}

template <class Scalar>
bool NewtonModel<Scalar>::outgrown(int iterations) {
  if (!diagonal() || set_.active > kMostFactored) return false;
  // The Hessian would serve the next few points too.
  if (iterations < 20 + refresh_cost(double(set_.active)) / 4) return false;
  dense_limit_ = kMostFactored;
  return true;
}

template <class Scalar>
Index NewtonModel<Scalar>::most_factored() const {
  // With more variables than rows, most of the factor would describe directions that no row sees.
  return std::min(kMostFactored, set_.score.size() + set_.thresholds + 128);
}

template <class Scalar>
bool NewtonModel<Scalar>::make_whole() {
  if (!diagonal() || set_.active > most_factored()) return false;
  dense_limit_ = std::max(dense_limit_, set_.active);
  return true;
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
  // A column that is not centred loses all curvature when it separates its few rows, and so would
  // its damping. This is about what a centred one keeps.
  const double damping =
      set_.problem.columns.sparse()
          ? 0.05 * kDamping<Scalar> * (curvature_.upper.sum() + curvature_.lower.sum())
          : 0;
  for (Index position = begin; position < end; ++position) {
    double* column = &columns_[(position - begin) * end];
    column[position] += ridge(position) + damping;
    if (observe) observe(column);
    unexplained_ = factor_.append(column);
  }
}

template <class Scalar>
void NewtonModel<Scalar>::extend_diagonal() {
  if (row_curves_.size() == 0) {
    row_curves_ = curvature_.upper;
    if (curvature_.lower.size() > 0) row_curves_ += curvature_.lower;
    total_curve_ = row_curves_.sum() + kDamping<Scalar>;
  }
  for (Index position = size(); position < set_.active; ++position) {
    const Moments sums = set_.problem.columns.moments(set_[position].column, row_curves_.data());
    const double centre = sums.first / total_curve_;
    const double curve = std::max(sums.second - centre * sums.first, 0.0);
    diagonal_.push_back({curve + ridge(position) + kDamping<Scalar>, centre});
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
  if (!diagonal()) return void(factor_.solve(x));
  if (residual_share_ == 1) return solve_diagonal(x);
  conjugate_gradients(
      x, set_.active, residual_share_, [&](const double* v, double* out) { multiply(v, out); },
      [&](double* v) { solve_diagonal(v); });
}

template <class Scalar>
void NewtonModel<Scalar>::solve_diagonal(double* x) {
  // A centred column's coefficient moves every threshold by the centre.
  const double pull = std::accumulate(x, x + set_.thresholds, 0.0);
  double shift = 0, *rest = x + factor_.size();
  for (const Diagonal& entry : diagonal_) {
    *rest = (*rest + entry.centre * pull) / entry.curve;
    shift += entry.centre * *rest++;
  }
  factor_.solve(x);
  for (Index j = 0; j < set_.thresholds; ++j) x[j] += shift;
}

template <class Scalar>
void NewtonModel<Scalar>::multiply(const double* x, double* out) {
  set_.execution.check();
  const Matrix<Scalar>& matrix = set_.problem.columns;
  const Index cuts = set_.thresholds;
  const ColumnList variables = set_.columns(cuts, set_.active);
  Vector<Scalar> change = Vector<Scalar>::Zero(set_.score.size());
  const double* sums = set_.sum_panels(variables.size, set_.active, [&](Rows panel, double* part) {
    matrix.add_combination(variables, x + cuts, panel, change.data());
    for_each_block(panel, [&](Rows block) {
      Scalar weighted[kBlockRows];
      likelihood_.hessian_column(curvature_, change.data(), block, weighted, part);
      likelihood_.slope_change(curvature_, x, block, change.data());
    });
    const Scalar* slopes = change.data() + panel.begin;
    matrix.add_dots(variables, &slopes, 1, panel, part + cuts, 0);
  });
  for (Index j = 0; j < cuts; ++j) {
    out[j] = sums[j] + band_[j] * x[j];
    if (j > 0) out[j] += band_[cuts + j - 1] * x[j - 1];
    if (j + 1 < cuts) out[j] += band_[cuts + j] * x[j + 1];
  }
  for (Index i = cuts; i < set_.active; ++i) {
    out[i] = sums[i] + (ridge(i) + damping<Scalar>(total_curve_)) * x[i];
  }
}

template <class Scalar>
double NewtonModel<Scalar>::slope_change(const double* direction, Scalar* out) {
  const Matrix<Scalar>& matrix = set_.problem.columns;
  const ColumnList variables = set_.columns(set_.thresholds, set_.active);
  set_.sum_panels(variables.size, 0, [&](Rows panel, double*) {
    Eigen::Map<Vector<Scalar>> change(out + panel.begin, panel.size());
    change.setZero();
    matrix.add_combination(variables, direction + set_.thresholds, panel, out);
    changes_[panel.begin / matrix.panel_rows()] = change.abs().maxCoeff();
    for_each_block(
        panel, [&](Rows block) { likelihood_.slope_change(curvature_, direction, block, out); });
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
