#include "ordinal/sparse.hpp"

#include <numeric>

namespace ordhinge::ordinal {
namespace {

// A panel's part of a row vector should fit the first-level cache, and its part of a column should
// be long enough to repay the loop's start.
constexpr Index kLeastPanelRows = 4096, kLeastPanelEntries = 64;
constexpr double kEntryCost = 4;  // an indexed multiplication, in those of a dense product

// Divides the non-zeros of a column by its SD, and returns that. `shares` sum to 1 over all rows.
double scale_column(double* values, const std::int32_t* rows, Index count, const double* shares) {
  Eigen::Map<Vector<double>> column(values, count);
  if (!column.allFinite()) refuse_values();
  const double unit = count ? column.abs().maxCoeff() : 0;  // keeps the squares in range
  if (unit < kLeastScale) return 0;
  column *= 1 / unit;
  double mean = 0, filled = 0, squares = 0;
  for (Index k = 0; k < count; ++k) mean += shares[rows[k]] * values[k], filled += shares[rows[k]];
  for (Index k = 0; k < count; ++k) {
    squares += shares[rows[k]] * (values[k] - mean) * (values[k] - mean);
  }
  const double scale = std::sqrt(squares + std::max(1 - filled, 0.0) * mean * mean);
  if (scale * unit < kLeastScale) return 0;
  column *= 1 / scale;
  return scale * unit;
}

}  // namespace

template <class Input>
Compressed standardize_sparse(const Table<Input>& table, const double* weights, double* means,
                              double* scales, Execution& execution) {
  const Index n = table.rows;
  const Vector<double> shares = row_shares(weights, n);
  std::vector<std::int32_t> places(table.subset ? table.subset[n - 1] + 1 : n, -1);
  for (Index i = 0; i < n; ++i) places[table.subset ? table.subset[i] : i] = std::int32_t(i);

  Compressed out{{}, {}, {0}};
  out.values.reserve(table.starts[table.columns]);
  out.indices.reserve(table.starts[table.columns]);
  std::vector<Input> filled;
  for (Index j = 0; j < table.columns; ++j) {
    if (j % 64 == 0) execution.check();
    const Index start = out.starts.back(), stored = table.starts[j + 1] - table.starts[j];
    out.values.resize(start + stored), out.indices.resize(start + stored);
    double* values = out.values.data() + start;
    std::int32_t* rows = out.indices.data() + start;
    Index count = 0;
    for (Index k = table.starts[j]; k < table.starts[j + 1]; ++k) {
      if (table.indices[k] >= Index(places.size())) break;
      rows[count] = places[table.indices[k]], values[count] = table.data[k];
      count += rows[count] >= 0 && values[count] != 0;
    }
    if (2 * count <= n) {
      means[j] = 0, scales[j] = scale_column(values, rows, count, shares.data());
    } else {
      filled.assign(n, 0);
      for (Index k = 0; k < count; ++k) filled[rows[k]] = Input(values[k]);
      Vector<double> column(padded(n));
      standardize(Table<Input>{filled.data(), n, 1, 1, n, nullptr}, weights, column.data(),
                  means + j, scales + j, execution);
      count = n;
      out.values.resize(start + n), out.indices.resize(start + n);
      std::copy_n(column.data(), n, out.values.data() + start);
      std::iota(out.indices.begin() + start, out.indices.end(), 0);
    }
    out.starts.push_back(start + (scales[j] > 0 ? count : 0));
  }
  out.values.resize(out.starts.back()), out.indices.resize(out.starts.back());
  return out;
}

SparseColumns::SparseColumns(const Table<double>& table) : table_(table), all_(table.columns) {
  std::iota(all_.begin(), all_.end(), 0);
  const Index entries = table.starts[size()];
  const Index most =
      std::min(entries / (size() * kLeastPanelEntries), table.rows / kLeastPanelRows);
  panel_rows_ = kBlockRows * ceil_div(table.rows, kBlockRows * std::max<Index>(most, 1));
  panels_ = ceil_div(table.rows, panel_rows_);
  for (Index j = 0; j < size(); ++j) {
    const std::int32_t *begin = table.indices + table.starts[j],
                       *end = table.indices + table.starts[j + 1];
    for (Index k = 0; k < panels_; ++k) {
      cuts_.push_back(std::lower_bound(begin, end, k * panel_rows_) - table.indices);
    }
  }
  cuts_.push_back(entries);
}

double SparseColumns::column_cost() const {
  return kEntryCost * (double(table_.starts[size()]) / double(size()) + double(8 * panels_));
}

const double* SparseColumns::read(Index j, Rows panel, double* buffer) const {
  std::fill_n(buffer + panel.begin, panel.size(), 0.0);
  const std::int64_t* cut = cuts(panel) + j * panels_;
  for (Index k = cut[0]; k < cut[1]; ++k) buffer[table_.indices[k]] = table_.data[k];
  return buffer;
}

Moments SparseColumns::moments(Index j, const double* weights) const {
  Moments sums{0, 0};
  for (Index k = table_.starts[j]; k < table_.starts[j + 1]; ++k) {
    const double weighted = weights[table_.indices[k]] * table_.data[k];
    sums.first += weighted, sums.second += weighted * table_.data[k];
  }
  return sums;
}

void SparseColumns::add_combination(ColumnList list, const double* weights, Rows panel,
                                    double* out) const {
  const std::int64_t* first_cut = cuts(panel);
  const std::int32_t* rows = table_.indices;
  const double* values = table_.data;
  for (Index c = 0; c < list.size; ++c) {
    const std::int64_t* cut = first_cut + list[c] * panels_;
    const double weight = weights[c];
    for (Index k = cut[0], end = cut[1]; k < end; ++k) out[rows[k]] += weight * values[k];
  }
}

void SparseColumns::add_dots(ColumnList list, const double* const* vectors, Index count, Rows panel,
                             double* out, Index stride) const {
  const std::int64_t* first_cut = cuts(panel);
  const std::int32_t* rows = table_.indices;
  const double* values = table_.data;
  // `sum` and at(row) are numbers, or several side by side. Two sums halve the wait for additions.
  const auto dot = [&](Index c, auto sum, auto&& at) {
    const std::int64_t* cut = first_cut + list[c] * panels_;
    auto other = sum;
    Index k = cut[0];
    for (; k + 1 < cut[1]; k += 2) {
      sum += values[k] * at(rows[k] - panel.begin);
      other += values[k + 1] * at(rows[k + 1] - panel.begin);
    }
    if (k < cut[1]) sum += values[k] * at(rows[k] - panel.begin);
    return sum += other;
  };
  if (count == 1) {
    const double* vector = vectors[0];
    for (Index c = 0; c < list.size; ++c) out[c] += dot(c, 0.0, [&](Index i) { return vector[i]; });
    return;
  }
  // With the vectors interleaved, one load serves them all.
  constexpr Index kGroup = 8;
  using Group = Eigen::Array<double, kGroup, 1>;
  std::vector<Group> table(panel.size(), Group::Zero());
  for (Index first = 0; first < count; first += kGroup) {
    const Index width = std::min(kGroup, count - first);
    for (Index i = 0; i < panel.size(); ++i) {
      for (Index v = 0; v < width; ++v) table[i][v] = vectors[first + v][i];
    }
    for (Index c = 0; c < list.size; ++c) {
      const Group sums =
          dot(c, Group(Group::Zero()), [&](Index i) -> const Group& { return table[i]; });
      for (Index v = 0; v < width; ++v) out[c + (first + v) * stride] += sums[v];
    }
  }
}

void SparseColumns::products(const double* const* vectors, Index count, double* out,
                             Execution& execution) {
  std::fill_n(out, count * size(), 0.0);
  const bool large = column_cost() * double(size()) > kTaskProducts;
  const Index width = ceil_div(size(), large ? execution.threads() : 1);
  execution.for_each(ceil_div(size(), width), [&](Index task, int) {
    const ColumnList list{&all_[task * width], std::min(width, size() - task * width)};
    std::vector<const double*> parts(count);
    for_each_panel({0, padded(table_.rows)}, [&](Rows panel) {
      for (Index v = 0; v < count; ++v) parts[v] = vectors[v] + panel.begin;
      add_dots(list, parts.data(), count, panel, out + task * width, size());
    });
  });
}

template Compressed standardize_sparse(const Table<float>&, const double*, double*, double*,
                                       Execution&);
template Compressed standardize_sparse(const Table<double>&, const double*, double*, double*,
                                       Execution&);

}  // namespace ordhinge::ordinal
