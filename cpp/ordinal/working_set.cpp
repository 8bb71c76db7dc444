#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
WorkingSet<Scalar>::WorkingSet(const Problem<Scalar>& problem_, Execution& execution_)
    : problem(problem_),
      execution(execution_),
      thresholds(problem.likelihood.thresholds()),
      active(thresholds),
      score(Vector<Scalar>::Zero(problem.likelihood.rows().size())),
      slope(score.size()),
      columns_(thresholds, -1),
      held_(problem.columns.size(), false),
      changes_(ceil_div(score.size(), problem.columns.panel_rows())) {
  members_.reserve(thresholds + 64);
  for (const double value : problem.likelihood.marginal_thresholds()) {
    members_.emplace_back().value = value;
  }
}

template <class Scalar>
Index WorkingSet<Scalar>::find(Index column) const {
  const auto matches = [&](const Member& member) { return member.column == column; };
  return std::find_if(members_.begin(), members_.end(), matches) - members_.begin();
}

template <class Scalar>
void WorkingSet<Scalar>::add_candidate(Index column, double gradient) {
  Member& member = members_.emplace_back();
  member.column = column;
  member.l1 = problem.l1[column];
  member.l2 = problem.l2[column];
  member.gradient = gradient;
  problem.columns.prepare(column);
  columns_.push_back(column);
  held_[column] = true;
}

template <class Scalar>
void WorkingSet<Scalar>::drop_candidates() {
  for (Index i = active; i < size(); ++i) held_[members_[i].column] = false;
  members_.resize(active);
  columns_.resize(active);
}

template <class Scalar>
void WorkingSet<Scalar>::activate(Index position) {
  std::swap(members_[position], members_[active]);
  std::swap(columns_[position], columns_[active]);
  ++active;
}

template <class Scalar>
void WorkingSet<Scalar>::deactivate(Index position) {
  std::rotate(&members_[position], &members_[position] + 1, members_.data() + active);
  std::rotate(&columns_[position], &columns_[position] + 1, columns_.data() + active);
  --active;
}

template <class Scalar>
const double* WorkingSet<Scalar>::threshold_values() {
  values_.resize(size());
  for (Index i = 0; i < thresholds; ++i) values_[i] = members_[i].value;
  return values_.data();
}

template <class Scalar>
double WorkingSet<Scalar>::evaluate(Index count) {
  const double* values = threshold_values();
  for (Index i = thresholds; i < count; ++i) values_[i] = members_[i].value;
  const Matrix<Scalar>& matrix = problem.columns;
  const ColumnList variables = columns(thresholds, count);
  // A panel's columns are read for the scores and again, from the cache, for the gradient.
  double* gradient = sum_panels(variables.size, count, [&](Rows panel, double* sums) {
    auto scores = score.segment(panel.begin, panel.size());
    auto before = slope.segment(panel.begin, panel.size());
    before = scores;
    if (problem.offset) {
      std::copy_n(problem.offset + panel.begin, panel.size(), scores.data());
    } else {
      scores.setZero();
    }
    matrix.add_combination(variables, values + thresholds, panel, score.data());
    changes_[panel.begin / matrix.panel_rows()] = (scores - before).abs().maxCoeff();
    for_each_block(panel, [&](Rows block) {
      problem.likelihood.slopes(values, score.data(), block, slope.data(), sums);
    });
    const Scalar* slopes = slope.data() + panel.begin;
    matrix.add_dots(variables, &slopes, 1, panel, sums + thresholds, 0);
  });
  problem.likelihood.add_width_slopes(values, gradient);
  for (Index i = 0; i < count; ++i) {
    Member& member = members_[i];
    const bool free = i >= thresholds && member.l1 == 0;
    member.gradient = gradient[i] + (free ? problem.free_ridge * member.value : 0);
  }
  return *std::max_element(changes_.begin(), changes_.end());
}

template <class Scalar>
void WorkingSet<Scalar>::candidate_products(const Scalar* vector, double* out) {
  const Matrix<Scalar>& matrix = problem.columns;
  const Index width = 8 * ceil_div(kTaskProducts, 8 * Index(matrix.column_cost()));
  execution.for_each(ceil_div(size() - active, width), [&](Index task, int) {
    const Index first = active + task * width;
    const ColumnList list = columns(first, std::min(size(), first + width));
    std::fill_n(out + task * width, list.size, 0.0);
    matrix.for_each_panel(problem.likelihood.rows(), [&](Rows panel) {
      const Scalar* part = vector + panel.begin;
      matrix.add_dots(list, &part, 1, panel, out + task * width, 0);
    });
  });
}

template <class Scalar>
void WorkingSet<Scalar>::update_candidates() {
  sums_.resize(size());
  candidate_products(slope.data(), sums_.data() + active);
  for (Index i = active; i < size(); ++i) members_[i].gradient = sums_[i];
}

template <class Scalar>
const double* WorkingSet<Scalar>::find_curvature(Curvature<Scalar>& curvature) {
  const double* values = threshold_values();
  double* band = sum_panels(0, 2 * thresholds, [&](Rows panel, double* sums) {
    for_each_block(panel, [&](Rows block) {
      problem.likelihood.curves(values, score.data(), block, curvature, sums);
    });
  });
  problem.likelihood.add_width_curves(values, band);
  return band;
}

template <class Scalar>
void WorkingSet<Scalar>::add_hessian_columns(const Curvature<Scalar>& curvature, Index begin,
                                             Index end, double* out) {
  // A strip is one pass over the variables. Wide ones save passes once those outgrow the cache, and
  // the width changes no result.
  constexpr Index kNarrow = 6, kWide = 24;
  const Matrix<Scalar>& matrix = problem.columns;
  const double pass = matrix.column_cost() * double(end);
  const bool large = pass * double(end - begin) > (1 << 20);
  const bool wide = pass > (1 << 18) && end - begin >= kWide * execution.threads();
  const Index width = wide && !matrix.sparse() ? kWide : kNarrow;
  const Index strips = ceil_div(end - begin, width);
  const auto strip = [&](Index task, int) {
    const Index first = begin + (strips - 1 - task) * width, count = std::min(width, end - first);
    const Index length = std::min(matrix.panel_rows(), score.size());
    double* hessian = out + (first - begin) * end;
    Vector<Scalar> buffer(count * length), expanded(score.size());
    const Scalar* right[kWide];
    matrix.for_each_panel(problem.likelihood.rows(), [&](Rows panel) {
      if (large) execution.check();
      for (Index j = 0; j < count; ++j) {
        const Scalar* x = matrix.read(columns_[first + j], panel, expanded.data());
        Scalar* weighted = &buffer[j * length];
        for_each_block(panel, [&](Rows block) {
          problem.likelihood.hessian_column(
              curvature, x, block, weighted + (block.begin - panel.begin), hessian + j * end);
        });
        right[j] = weighted;
      }
      matrix.add_dots(columns(thresholds, first + count), right, count, panel, hessian + thresholds,
                      end);
    });
  };
  execution.for_each(strips, strip, large);
}

template <class Scalar>
double WorkingSet<Scalar>::loss() {
  const double* values = threshold_values();
  const double rows = *sum_panels(0, 1, [&](Rows panel, double* sum) {
    for_each_block(
        panel, [&](Rows block) { *sum += problem.likelihood.loss(values, score.data(), block); });
  });
  return rows + problem.likelihood.width_loss(values);
}

template class WorkingSet<float>;
template class WorkingSet<double>;

}  // namespace ordhinge::ordinal
