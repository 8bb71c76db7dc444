#include "ordinal/design.hpp"

#include <limits>
#include <stdexcept>

namespace ordhinge::ordinal {
namespace {

constexpr Index kStripColumns = 16, kTileRows = 256;
constexpr Index kPoolBytes = 1 << 20;  // knockoff copies kept from one path to the next

// Values within this share of one of them differ by rounding alone, as the totals of proportions
// do. Single precision has few digits to spare, so it gets less room.
template <class Input>
constexpr double kRounding = (kSingle<Input> ? 4 : 256) * std::numeric_limits<Input>::epsilon();

using Tile = Eigen::Array<double, kTileRows, kStripColumns>;

template <class Input>
void read_tile(const Table<Input>& table, Index first_row, Index rows, Index first_column,
               Index columns, Tile& tile) {
  const Input* corner = table.data + first_column * table.column_stride;
  if (table.row_stride == 1 && !table.subset) {
    for (Index j = 0; j < columns; ++j) {
      std::copy_n(corner + j * table.column_stride + first_row, rows, &tile(0, j));
    }
    return;
  }
  const auto start = [&](Index i) {
    return corner + (table.subset ? Index(table.subset[i]) : i) * table.row_stride;
  };
  for (Index i = 0; i < rows; ++i) {
#ifdef __GNUC__
    // The hardware does not follow strides this long.
    const Input* ahead = start(std::min(first_row + i + 12, table.rows - 1));
    for (const Index j : {Index(0), columns / 2, columns - 1}) {
      __builtin_prefetch(ahead + j * table.column_stride);
    }
#endif
    const Input* row = start(first_row + i);
    for (Index j = 0; j < columns; ++j) tile(i, j) = row[j * table.column_stride];
  }
}

}  // namespace

Vector<double> row_shares(const double* weights, Index rows) {
  Vector<double> shares = Vector<double>::Ones(rows);
  if (weights) shares = Eigen::Map<const Vector<double>>(weights, rows);
  shares /= shares.maxCoeff();
  return shares / shares.sum();
}

void refuse_values() {
  throw std::invalid_argument("X holds NaN, infinity or numbers too large to subtract.");
}

template <class Input, class Scalar>
void standardize(const Table<Input>& table, const double* weights, Scalar* out, double* means,
                 double* scales, Execution& execution) {
  const Index n = table.rows, stride = padded(n);
  const Vector<double> shares = row_shares(weights, n);
  Index anchor = 0;  // a row that counts
  shares.maxCoeff(&anchor);

  const auto strip = [&](Index task, int) {
    execution.check();
    const Index first = task * kStripColumns;
    const Index count = std::min(kStripColumns, table.columns - first);
    // Subtracting one of a column's own values first makes a constant column exactly zero.
    Tile tile;
    read_tile(table, anchor, 1, first, count, tile);
    for (Index j = 0; j < count; ++j) means[first + j] = tile(0, j);
    const auto for_each_piece = [&](auto&& body) {
      for (Index row = 0; row < n; row += kTileRows) {
        const Index rows = std::min(kTileRows, n - row);
        read_tile(table, row, rows, first, count, tile);
        for (Index j = 0; j < count; ++j) body(j, row, tile.col(j).head(rows) - means[first + j]);
      }
    };
    // Sums are taken in a unit that keeps the squares within the range of a double.
    using Strip = Eigen::Array<double, kStripColumns, 1>;
    Strip units = Strip::Ones(), sums, squares, ranges;
    const auto measure = [&] {
      sums = squares = ranges = Strip::Zero();
      for_each_piece([&](Index j, Index row, const auto& values) {
        const auto scaled = values * (1 / units[j]);
        sums[j] += (shares.segment(row, values.size()) * scaled).sum();
        squares[j] += (shares.segment(row, values.size()) * scaled.square()).sum();
        ranges[j] = std::max(ranges[j], values.abs().maxCoeff());
      });
    };
    measure();
    units = (ranges > 1e140 || (ranges < 1e-140 && ranges > kLeastScale)).select(ranges, 1);
    if ((units != 1).any()) measure();
    if (!(sums + squares + ranges).allFinite()) refuse_values();
    const Strip shifts = sums * units, spreads = (squares - sums.square()).max(0.0).sqrt() * units;
    for (Index j = 0; j < count; ++j) {
      const bool varies = ranges[j] > kRounding<Input> * std::fabs(means[first + j]);
      scales[first + j] = varies && spreads[j] >= kLeastScale ? spreads[j] : 0;
      std::fill(out + (first + j) * stride + n, out + (first + j + 1) * stride, Scalar(0));
    }
    for_each_piece([&](Index j, Index row, const auto& values) {
      const double factor = scales[first + j] > 0 ? 1 / scales[first + j] : 0, shift = shifts[j];
      Scalar* to = out + (first + j) * stride + row;
      for (Index i = 0; i < values.size(); ++i) to[i] = Scalar((values[i] - shift) * factor);
    });
    for (Index j = 0; j < count; ++j) means[first + j] += shifts[j];
  };
  execution.for_each(ceil_div(table.columns, kStripColumns), strip,
                     n * table.columns > kTaskProducts / 4);
}

template <class Scalar, class Stored>
Columns<Scalar, Stored>::Columns(const Design<Stored>& design) : design_(design) {
  for (Index j = 0; j < design.columns; ++j) pointers_.push_back(design.column(j));
}

template <class Scalar, class Stored>
void Columns<Scalar, Stored>::set_knockoffs(Index first, const std::int32_t* permutation) {
  const bool small = pool_used_ * design_.rows * Index(sizeof(Stored)) < kPoolBytes;
  if (permutation == permutation_ && small) return;
  permutation_ = permutation;
  pointers_.resize(originals());
  pointers_.resize(2 * originals() - first, nullptr);
  pool_used_ = 0;
}

template <class Scalar, class Stored>
void Columns<Scalar, Stored>::prepare(Index j) {
  if (pointers_[j]) return;
  if (pool_used_ == Index(pool_.size())) {
    pool_.push_back(Vector<Stored>::Zero(padded(design_.rows)));
  }
  Stored* to = pool_[pool_used_++].data();
  const Stored* from = pointers_[j - (size() - originals())];
  for (Index i = 0; i < design_.rows; ++i) to[i] = from[permutation_[i]];
  pointers_[j] = to;
}

template <class Scalar, class Stored>
const Scalar* Columns<Scalar, Stored>::read(Index j, Rows panel, Scalar* buffer) const {
  if constexpr (std::is_same_v<Scalar, Stored>) {
    return pointers_[j];
  } else {
    std::copy_n(pointers_[j] + panel.begin, panel.size(), buffer + panel.begin);
    return buffer;
  }
}

template <class Scalar, class Stored>
Moments Columns<Scalar, Stored>::moments(Index j, const Scalar* weights) const {
  const auto x = Vector<Stored>::Map(pointers_[j], design_.rows).template cast<Scalar>();
  const auto w = Vector<Scalar>::Map(weights, design_.rows);
  return {(w * x).sum(), (w * x.square()).sum()};
}

// Calls body(pointers, first, count) for the list's columns, some at a time.
template <class Scalar, class Stored>
template <class Body>
void Columns<Scalar, Stored>::for_each_group(ColumnList list, Body&& body) const {
  constexpr Index kGroup = 256;
  const Stored* group[kGroup];
  for (Index first = 0; first < list.size; first += kGroup) {
    const Index count = std::min(kGroup, list.size - first);
    for (Index k = 0; k < count; ++k) group[k] = pointers_[list[first + k]];
    body(group, first, count);
  }
}

template <class Scalar, class Stored>
void Columns<Scalar, Stored>::add_combination(ColumnList list, const double* weights, Rows panel,
                                              Scalar* out) const {
  for_each_group(list, [&](const Stored* const* group, Index first, Index size) {
    ordhinge::add_combination(group, weights + first, size, panel, out);
  });
}

template <class Scalar, class Stored>
void Columns<Scalar, Stored>::add_dots(ColumnList list, const Scalar* const* vectors, Index count,
                                       Rows panel, double* out, Index stride) const {
  for_each_group(list, [&](const Stored* const* group, Index first, Index size) {
    add_block_dots(group, size, vectors, count, panel, out + first, stride);
  });
}

template <class Scalar, class Stored>
void Columns<Scalar, Stored>::products(const Scalar* const* vectors, Index count, double* out,
                                       Execution& execution) {
  const Rows rows{0, padded(design_.rows)};
  const Index p = originals(), width = 8 * ceil_div(kTaskProducts, 8 * rows.size() * count);
  execution.for_each(ceil_div(p, width), [&](Index task, int) {
    const Index first = task * width, columns = std::min(width, p - first);
    for (Index v = 0; v < count; ++v) std::fill_n(out + first + v * p, columns, 0.0);
    ordhinge::add_dots(pointers_.data() + first, columns, vectors, count, rows, out + first, p);
  });
}

template void standardize(const Table<float>&, const double*, float*, double*, double*, Execution&);
template void standardize(const Table<float>&, const double*, double*, double*, double*,
                          Execution&);
template void standardize(const Table<double>&, const double*, float*, double*, double*,
                          Execution&);
template void standardize(const Table<double>&, const double*, double*, double*, double*,
                          Execution&);
template class Columns<float>;
template class Columns<double>;
template class Columns<double, float>;

}  // namespace ordhinge::ordinal
