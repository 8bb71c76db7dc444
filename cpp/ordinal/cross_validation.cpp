#include "ordinal/cross_validation.hpp"

namespace ordhinge::ordinal {
namespace {

constexpr Index kScoredRows = 128;
using Block = Eigen::Array<double, kScoredRows, 1>;

// The weighted loss of the first `count` rows of a block.
template <class Link>
double block_loss(const PathPoint& point, const std::int32_t* labels, const double* weights,
                  const Block& score, Index count) {
  const Index classes = Index(point.thresholds.size()) + 1;
  double ends[kMaxClasses + 1], totals[kMaxClasses];
  ends[0] = -kInfinity, ends[classes] = kInfinity;
  std::copy_n(point.thresholds.data(), classes - 1, ends + 1);
  std::fill_n(totals, classes, 0.0);
  Block upper, lower, loss = Block::Zero();
  for (Index i = 0; i < count; ++i) {
    upper[i] = ends[labels[i] + 1] - score[i];
    lower[i] = ends[labels[i]] - score[i];
    if (classes > 2) totals[labels[i]] += weights[i];
  }
  for (Index i = 0; i < count; ++i) loss[i] = weights[i] * Link::row(upper[i], lower[i]).loss;
  double total = loss.sum();
  for (Index k = 1; k + 1 < classes; ++k) {
    if (totals[k] > 0) total += totals[k] * Link::width(ends[k + 1] - ends[k]).loss;
  }
  return total;
}

template <class Input>
FoldResult score_path(const Fold<Input>& fold, const std::vector<PathPoint>& points,
                      Execution& execution) {
  FoldResult result{std::vector<double>(points.size(), 0.0)};
  // Only the columns that some point uses are read, each into a slot.
  const Table<Input>& table = fold.held_out;
  std::vector<Index> used, slots(table.columns, -1);
  for (const PathPoint& point : points) {
    result.failures += point.status != Status::converged;
    for (const auto& [column, value] : point.coefficients) {
      if (slots[column] < 0) slots[column] = Index(used.size()), used.push_back(column);
    }
  }
  std::vector<Block> columns(used.size(), Block::Zero());
  std::vector<const double*> active;
  std::vector<double> values;
  for (Index first = 0; first < table.rows; first += kScoredRows) {
    execution.check();
    const Index count = std::min(kScoredRows, table.rows - first);
    for (const Index j : used) {
      const Input* column = table.data + j * table.column_stride;
      Block& out = columns[slots[j]];
      for (Index i = 0; i < count; ++i) out[i] = column[table.subset[first + i] * table.row_stride];
      out.head(count) = (out.head(count) - fold.means[j]) / fold.scales[j];
    }
    for (std::size_t k = 0; k < points.size(); ++k) {
      active.clear(), values.clear();
      for (const auto& [column, value] : points[k].coefficients) {
        active.push_back(columns[slots[column]].data());
        values.push_back(value);
      }
      Block score = Block::Zero();
      add_combination(active.data(), values.data(), Index(values.size()), {0, padded(count)},
                      score.data());
      result.log_likelihood[k] -= with_link(fold.link, [&](auto link) {
        return block_loss<decltype(link)>(points[k], fold.labels + first, fold.weights + first,
                                          score, count);
      });
    }
  }
  return result;
}

}  // namespace

template <class Input>
std::vector<FoldResult> cross_validate(const std::vector<Fold<Input>>& folds,
                                       const PathOptions& options, Execution& execution) {
  std::vector<FoldResult> results(folds.size());
  execution.for_each(Index(folds.size()), [&](Index k, int) {
    results[k] = score_path(folds[k], fit_path(folds[k].training, options, execution), execution);
  });
  return results;
}

template std::vector<FoldResult> cross_validate(const std::vector<Fold<float>>&, const PathOptions&,
                                                Execution&);
template std::vector<FoldResult> cross_validate(const std::vector<Fold<double>>&,
                                                const PathOptions&, Execution&);

}  // namespace ordhinge::ordinal
