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
      data_(thresholds, nullptr),
      held_(problem.columns.size(), false),
      changes_(ceil_div(score.size(), kBlockRows)) {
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
  data_.push_back(problem.columns.column(column));
  held_[column] = true;
}

template <class Scalar>
void WorkingSet<Scalar>::drop_candidates() {
  for (Index i = active; i < size(); ++i) held_[members_[i].column] = false;
  members_.resize(active);
  data_.resize(active);
}

template <class Scalar>
void WorkingSet<Scalar>::activate(Index position) {
  std::swap(members_[position], members_[active]);
  std::swap(data_[position], data_[active]);
  ++active;
}

template <class Scalar>
void WorkingSet<Scalar>::deactivate(Index position) {
  std::rotate(&members_[position], &members_[position] + 1, members_.data() + active);
  std::rotate(&data_[position], &data_[position] + 1, data_.data() + active);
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
  const Index variables = count - thresholds;
  const Scalar* slopes = slope.data();
  // A block's columns are read for the scores and again, from the cache, for the gradient.
  double* gradient = sum_blocks(variables, count, [&](Rows block, double* sums) {
    auto scores = score.segment(block.begin, block.size());
    auto before = slope.segment(block.begin, block.size());
    before = scores;
    if (problem.offset) {
      std::copy_n(problem.offset + block.begin, block.size(), scores.data());
    } else {
      scores.setZero();
    }
    add_combination(data(thresholds), values + thresholds, variables, block, score.data());
    changes_[block.begin / kBlockRows] = (scores - before).abs().maxCoeff();
    problem.likelihood.slopes(values, score.data(), block, slope.data(), sums);
    add_dots(data(thresholds), variables, &slopes, 1, block, sums + thresholds, 0);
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
  dots(data(active), size() - active, &vector, 1, problem.likelihood.rows(), out, 0, execution);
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
  double* band = sum_blocks(0, 2 * thresholds, [&](Rows block, double* sums) {
    problem.likelihood.curves(values, score.data(), block, curvature, sums);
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
  const bool large = score.size() * end * (end - begin) > (1 << 20);
  const bool wide = score.size() * end > (1 << 18) && end - begin >= kWide * execution.threads();
  const Index width = wide ? kWide : kNarrow, strips = ceil_div(end - begin, width);
  const auto strip = [&](Index task, int) {
    const Index first = begin + (strips - 1 - task) * width, count = std::min(width, end - first);
    double* columns = out + (first - begin) * end;
    alignas(64) Scalar weighted[kWide][kBlockRows];
    const Scalar* right[kWide];
    for_each_block(problem.likelihood.rows(), [&](Rows block) {
      if (large) execution.check();
      for (Index j = 0; j < count; ++j) {
        problem.likelihood.hessian_column(curvature, *data(first + j), block, weighted[j],
                                          columns + j * end);
        right[j] = weighted[j];
      }
      add_block_dots(data(thresholds), first + count - thresholds, right, count, block,
                     columns + thresholds, end);
    });
  };
  execution.for_each(strips, strip, large);
}

template <class Scalar>
double WorkingSet<Scalar>::loss() {
  const double* values = threshold_values();
  const double rows = *sum_blocks(0, 1, [&](Rows block, double* sum) {
    *sum += problem.likelihood.loss(values, score.data(), block);
  });
  return rows + problem.likelihood.width_loss(values);
}

template class WorkingSet<float>;
template class WorkingSet<double>;

}  // namespace ordhinge::ordinal
