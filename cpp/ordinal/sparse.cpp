#include "ordinal/sparse.hpp"

#include <numeric>

namespace ordhinge::ordinal {
namespace {

// A column's part of a panel should be long enough to repay the loop's start, and its rows must be
// numbered in 16 bits.
constexpr Index kLeastPanelRows = 8192, kMostPanelRows = 1 << 16, kLeastPanelEntries = 128;
constexpr int kRun = 8;           // entries that are worked on together
constexpr double kEntryCost = 3;  // an indexed multiplication, in those of a dense product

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

// The sum of values[k] * vector[rows[k]], where the vector's entries are numbers or arrays.
template <class T, class Stored, class Row>
ORDHINGE_INLINE T sparse_dot(const Stored* values, const Row* rows, Index begin, Index end,
                             const T* vector, const T& zero) {
  T sums[kRun];
  std::fill_n(sums, kRun, zero);
  for (; begin + kRun <= end; begin += kRun) {
    for (int i = 0; i < kRun; ++i) sums[i] += values[begin + i] * vector[rows[begin + i]];
  }
  for (; begin < end; ++begin) sums[0] += values[begin] * vector[rows[begin]];
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

// Calls multiply(vector, zero, add) for the vectors, several at a time and
// interleaved, so that one load serves them all. add(sum, out) adds their results `stride` apart.
template <class Lane, class Multiply>
void for_each_bundle(const double* const* vectors, Index count, Index rows, Index stride,
                     Multiply&& multiply) {
  if (count == 1) return multiply(vectors[0], 0.0, [](double sum, double* out) { *out += sum; });
  constexpr Index kBundle = 8;
  using Bundle = Eigen::Array<Lane, kBundle, 1>;
  std::vector<Bundle> table(rows);
  for (Index first = 0; first < count; first += kBundle) {
    const Index width = std::min(kBundle, count - first);
    for (Index i = 0; i < rows; ++i) {
      table[i].setZero();
      for (Index v = 0; v < width; ++v) table[i][v] = Lane(vectors[first + v][i]);
    }
    multiply(table.data(), Bundle(Bundle::Zero()), [&](const Bundle& sums, double* out) {
      for (Index v = 0; v < width; ++v) out[(first + v) * stride] += sums[v];
    });
  }
}

}  // namespace

template <class Stored, class Input>
Compressed<Stored> standardize_sparse(const Table<Input>& table, const double* weights,
                                      double* means, double* scales, Execution& execution) {
  const Index n = table.rows;
  const Vector<double> shares = row_shares(weights, n);
  std::vector<std::int32_t> places(table.subset ? table.subset[n - 1] + 1 : n, -1);
  for (Index i = 0; i < n; ++i) places[table.subset ? table.subset[i] : i] = std::int32_t(i);

  Compressed<Stored> out{{}, {}, {0}};
  out.values.reserve(table.starts[table.columns]);
  out.indices.reserve(table.starts[table.columns]);
  Vector<double> values(padded(n) + 1);
  std::vector<std::int32_t> rows(n + 1);
  std::vector<Input> filled;
  for (Index j = 0; j < table.columns; ++j) {
    if (j % 64 == 0) execution.check();
    Index count = 0;
    for (Index k = table.starts[j]; k < table.starts[j + 1]; ++k) {
      if (table.indices[k] >= Index(places.size())) break;
      const std::int32_t row = places[table.indices[k]];
      rows[count] = row, values[count] = table.data[k];
      count += row >= 0 && table.data[k] != 0;
    }
    if (2 * count <= n) {
      means[j] = 0, scales[j] = scale_column(values.data(), rows.data(), count, shares.data());
    } else {
      filled.assign(n, 0);
      for (Index k = 0; k < count; ++k) filled[rows[k]] = Input(values[k]);
      standardize(Table<Input>{filled.data(), n, 1, 1, n, nullptr}, weights, values.data(),
                  means + j, scales + j, execution);
      std::iota(rows.begin(), rows.end() - 1, 0);
      count = n;
    }
    if (scales[j] == 0) count = 0;
    out.values.insert(out.values.end(), values.data(), values.data() + count);
    out.indices.insert(out.indices.end(), rows.data(), rows.data() + count);
    out.starts.push_back(Index(out.values.size()));
  }
  return out;
}

template <class Stored>
SparseColumns<Stored>::SparseColumns(const Table<Stored>& table)
    : table_(table), slots_(table.columns, -1) {
  const Index most =
      std::min(table.starts[size()] / (size() * kLeastPanelEntries), table.rows / kLeastPanelRows);
  panel_rows_ =
      kBlockRows *
      ceil_div(table.rows, kBlockRows * std::max(most, ceil_div(table.rows, kMostPanelRows)));
  parts_.assign(ceil_div(table.rows, panel_rows_), {{}, {}, {0}});
  for (Part& part : parts_) {  // untouched memory costs nothing, and growth would copy
    const Index share = table.starts[size()] / Index(parts_.size()) + kRun * size() / 2;
    part.values.reserve(share), part.indices.reserve(share);
  }
}

template <class Stored>
double SparseColumns<Stored>::column_cost() const {
  return kEntryCost * (double(table_.starts[size()]) / double(size()) + double(8 * parts_.size()));
}

template <class Stored>
void SparseColumns<Stored>::prepare(Index j) {
  if (slots_[j] >= 0) return;
  slots_[j] = Index(parts_[0].starts.size()) - 1;
  const std::int32_t *from = table_.indices + table_.starts[j],
                     *end = table_.indices + table_.starts[j + 1];
  Index first_row = 0;
  for (Part& part : parts_) {
    const std::int32_t* to = std::lower_bound(from, end, first_row + panel_rows_);
    const Stored* values = table_.data + (from - table_.indices);
    part.values.insert(part.values.end(), values, values + (to - from));
    part.indices.resize(part.values.size());
    std::transform(from, to, part.indices.begin() + part.starts.back(),
                   [&](std::int32_t row) { return std::uint16_t(row - first_row); });
    // Zeros in the last row fill the last run, since a loop's ragged end is mispredicted.
    if (to > from) {
      const Index size = kRun * ceil_div(Index(part.values.size()), kRun);
      part.values.resize(size), part.indices.resize(size, std::uint16_t(to[-1] - first_row));
    }
    part.starts.push_back(Index(part.values.size()));
    from = to, first_row += panel_rows_;
  }
}

// Calls body(k, slot) for each list[k]: by rising slot, unless the list is short.
template <class Stored>
template <class Body>
void SparseColumns<Stored>::in_stored_order(ColumnList list, Body&& body) const {
  const Index slots = Index(parts_[0].starts.size()) - 1;
  if (8 * list.size < slots) {
    for (Index k = 0; k < list.size; ++k) body(k, slots_[list[k]]);
    return;
  }
  std::vector<Index> places(slots, -1);
  for (Index k = 0; k < list.size; ++k) places[slots_[list[k]]] = k;
  for (Index slot = 0; slot < slots; ++slot) {
    if (places[slot] >= 0) body(places[slot], slot);
  }
}

template <class Stored>
const double* SparseColumns<Stored>::read(Index j, Rows panel, double* buffer) const {
  const Part& from = part(panel);
  std::fill_n(buffer + panel.begin, panel.size(), 0.0);
  for (Index k = from.starts[slots_[j]]; k < from.starts[slots_[j] + 1]; ++k) {
    buffer[panel.begin + from.indices[k]] += from.values[k];
  }
  return buffer;
}

template <class Stored>
Moments SparseColumns<Stored>::moments(Index j, const double* weights) const {
  Moments sums{0, 0};
  for (const Part& part : parts_) {
    for (Index k = part.starts[slots_[j]]; k < part.starts[slots_[j] + 1]; ++k) {
      const double weighted = weights[part.indices[k]] * part.values[k];
      sums.first += weighted, sums.second += weighted * part.values[k];
    }
    weights += &part == &parts_.back() ? 0 : panel_rows_;
  }
  return sums;
}

template <class Stored>
void SparseColumns<Stored>::add_combination(ColumnList list, const double* weights, Rows panel,
                                            double* out) const {
  const std::int64_t* starts = part(panel).starts.data();
  const std::uint16_t* rows = part(panel).indices.data();
  const Stored* values = part(panel).values.data();
  out += panel.begin;
  in_stored_order(list, [=](Index c, Index slot) {
    const double weight = weights[c];
    for (Index k = starts[slot], end = starts[slot + 1]; k < end; k += kRun) {
      // Only the filling repeats a row, and it is stored first. So no load waits for a store.
      double sums[kRun];
      for (int i = 0; i < kRun; ++i) sums[i] = out[rows[k + i]] + weight * values[k + i];
      for (int i = kRun - 1; i >= 0; --i) out[rows[k + i]] = sums[i];
    }
  });
}

template <class Stored>
void SparseColumns<Stored>::add_dots(ColumnList list, const double* const* vectors, Index count,
                                     Rows panel, double* out, Index stride) const {
  const std::int64_t* starts = part(panel).starts.data();
  const std::uint16_t* rows = part(panel).indices.data();
  const Stored* values = part(panel).values.data();
  for_each_bundle<double>(
      vectors, count, panel.size(), stride, [&](auto* vector, auto&& zero, auto&& add) {
        in_stored_order(list, [&](Index c, Index slot) {
          add(sparse_dot(values, rows, starts[slot], starts[slot + 1], vector, zero), out + c);
        });
      });
}

template <class Stored>
void SparseColumns<Stored>::products(const double* const* vectors, Index count, double* out,
                                     Execution& execution) {
  std::fill_n(out, count * size(), 0.0);
  const Index width = ceil_div(kTaskProducts, Index(column_cost()));
  for_each_bundle<Stored>(
      vectors, count, table_.rows, size(), [&](auto* vector, auto&& zero, auto&& add) {
        execution.for_each(ceil_div(size(), width), [&](Index task, int) {
          for (Index j = task * width; j < std::min(size(), (task + 1) * width); ++j) {
            const std::int64_t* span = table_.starts + j;
            add(sparse_dot(table_.data, table_.indices, span[0], span[1], vector, zero), out + j);
          }
        });
      });
}

template Compressed<float> standardize_sparse(const Table<float>&, const double*, double*, double*,
                                              Execution&);
template Compressed<float> standardize_sparse(const Table<double>&, const double*, double*, double*,
                                              Execution&);
template Compressed<double> standardize_sparse(const Table<float>&, const double*, double*, double*,
                                               Execution&);
template Compressed<double> standardize_sparse(const Table<double>&, const double*, double*,
                                               double*, Execution&);
template class SparseColumns<float>;
template class SparseColumns<double>;

}  // namespace ordhinge::ordinal
