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

// The weighted loss of a block of held-out rows, from row `first`, at one point.
template <class Input>
double held_out_loss(const Fold<Input>& fold, const PathPoint& point, Index first,
                     const Block& score) {
  return with_link(fold.link, [&](auto link) {
    return block_loss<decltype(link)>(point, fold.labels + first, fold.weights + first, score,
                                      std::min(kScoredRows, fold.held_out.rows - first));
  });
}

template <class Input>
std::vector<double> score_dense(const Fold<Input>& fold, const std::vector<PathPoint>& points,
                                Execution& execution) {
  std::vector<double> log_likelihood(points.size(), 0.0);
  // Only the columns that some point uses are read, each into a slot.
  const Table<Input>& table = fold.held_out;
  std::vector<Index> used, slots(table.columns, -1);
  for (const PathPoint& point : points) {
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
      log_likelihood[k] -= held_out_loss(fold, points[k], first, score);
    }
  }
  return log_likelihood;
}

// A sparse column cannot be read by row, so all rows are scored, which costs half an iteration.
template <class Input>
std::vector<double> score_sparse(const Fold<Input>& fold, const std::vector<PathPoint>& points,
                                 Execution& execution) {
  const Table<Input>& table = fold.held_out;
  std::vector<double> log_likelihood;
  Vector<double> scores(*std::max_element(table.subset, table.subset + table.rows) + 1);
  for (const PathPoint& point : points) {
    execution.check();
    scores.setZero();
    double shift = 0, loss = 0;
    for (const auto& [j, value] : point.coefficients) {
      const double weight = value / fold.scales[j];
      shift += weight * fold.means[j];
      for (Index k = table.starts[j]; k < table.starts[j + 1]; ++k) {
        if (table.indices[k] < scores.size()) scores[table.indices[k]] += weight * table.data[k];
      }
    }
    for (Index first = 0; first < table.rows; first += kScoredRows) {
      Block score = Block::Zero();
      for (Index i = 0; i < std::min(kScoredRows, table.rows - first); ++i) {
        score[i] = scores[table.subset[first + i]] - shift;
      }
      loss += held_out_loss(fold, point, first, score);
    }
    log_likelihood.push_back(-loss);
  }
  return log_likelihood;
}

}  // namespace

template <class Input>
std::vector<FoldResult> cross_validate(const std::vector<Fold<Input>>& folds,
                                       const PathOptions& options, Execution& execution) {
  std::vector<FoldResult> results(folds.size());
  execution.for_each(Index(folds.size()), [&](Index k, int) {
    const std::vector<PathPoint> points = fit_path(folds[k].training, options, execution);
    const auto score = folds[k].held_out.starts ? score_sparse<Input> : score_dense<Input>;
    results[k].log_likelihood = score(folds[k], points, execution);
    for (const PathPoint& point : points) results[k].failures += point.status != Status::converged;
  });
  return results;
}

template std::vector<FoldResult> cross_validate(const std::vector<Fold<float>>&, const PathOptions&,
                                                Execution&);
template std::vector<FoldResult> cross_validate(const std::vector<Fold<double>>&,
                                                const PathOptions&, Execution&);

}  // namespace ordhinge::ordinal
