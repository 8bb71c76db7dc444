#include "ordinal/tableau.hpp"

#include "ordinal/gram.hpp"
#include "support/registers.hpp"

namespace ordhinge::ordinal {
namespace {

constexpr int kTileColumns = kFloats == 16 ? 8 : 4;  // AVX-512 has twice the registers
constexpr Index kBatch = 32;  // pivots whose outer products are subtracted together
constexpr Index kLeastPending = 64, kMostPending = 1024;  // the room for pivots in one trace

template <int Registers>
ORDHINGE_INLINE void outer_tile(const float* left, const float* right, Index depth, Index stride,
                                float* out) {
  Floats sums[kTileColumns][Registers];
  for (int j = 0; j < kTileColumns; ++j) {
    for (int i = 0; i < Registers; ++i) {
      sums[j][i] = Floats::Map(out + i * kFloats + j * stride);
    }
  }
  for (Index k = 0; k < depth; ++k, left += stride, right += kTileColumns) {
    for (int j = 0; j < kTileColumns; ++j) {
      for (int i = 0; i < Registers; ++i) {
        sums[j][i] += Floats::Map(left + i * kFloats) * right[j];
      }
    }
  }
  for (int j = 0; j < kTileColumns; ++j) {
    for (int i = 0; i < Registers; ++i) {
      Floats::Map(out + i * kFloats + j * stride) = sums[j][i];
    }
  }
}

// Subtracts weights[k] v_k v_k' from the lower triangle, where v_k starts at vectors[k * stride].
void subtract_outer_products(const float* vectors, Index depth, const float* weights, Index size,
                             Index stride, float* out) {
  alignas(64) float right[kBatch][kTileColumns];
  const Index rows = ceil_div(size, kFloats) * kFloats;
  for (Index j = 0; j < size; j += kTileColumns) {
    for (Index k = 0; k < depth; ++k) {
      for (int c = 0; c < kTileColumns; ++c)
        right[k][c] = -weights[k] * vectors[k * stride + j + c];
    }
    float* column = out + j * stride;
    Index i = j / kFloats * kFloats;
    for (; i + 3 * kFloats <= rows; i += 3 * kFloats) {
      outer_tile<3>(vectors + i, right[0], depth, stride, column + i);
    }
    if (rows - i == 2 * kFloats) outer_tile<2>(vectors + i, right[0], depth, stride, column + i);
    if (rows - i == kFloats) outer_tile<1>(vectors + i, right[0], depth, stride, column + i);
  }
}

template <int Registers>
ORDHINGE_INLINE void combine_rows(const float* start, const float* vectors, const float* weights,
                                  Index count, Index stride, float* out) {
  Floats sums[Registers];
  for (int i = 0; i < Registers; ++i) sums[i] = Floats::Map(start + i * kFloats);
  for (Index k = 0; k < count; ++k, vectors += stride) {
    for (int i = 0; i < Registers; ++i) {
      sums[i] += weights[k] * Floats::Map(vectors + i * kFloats);
    }
  }
  for (int i = 0; i < Registers; ++i) Floats::Map(out + i * kFloats) = sums[i];
}

// out = start + the sum of weights[k] v_k. The vectors lie evenly apart, so unlike add_combination
// this can keep its sums in registers.
template <int Registers = 8>
void combine(const float* start, const float* vectors, const float* weights, Index count,
             Index rows, Index stride, float* out) {
  Index i = 0;
  for (; i + Registers * kFloats <= rows; i += Registers * kFloats) {
    combine_rows<Registers>(start + i, vectors + i, weights, count, stride, out + i);
  }
  if constexpr (Registers > 1) {
    if (i == rows) return;
    combine<Registers - 1>(start + i, vectors + i, weights, count, rows - i, stride, out + i);
  }
}

void make_room(Vector<float>& values, Index size) {
  if (values.size() < size) values.resize(size + size / 4);
}

}  // namespace

void Tableau::reset(const float* const* columns, Index size, const Vector<float>& weights,
                    Execution& execution) {
  size_ = size, pending_ = 0;
  // An odd number of cache lines spreads a row over the cache.
  stride_ = padded(size + size / 4 + kRowMultiple) | kRowMultiple;
  inverses_.resize(std::clamp(size, kLeastPending, kMostPending));
  weights_.resize(std::max(stride_, kLeastPending));
  make_room(cells_, stride_ * stride_);
  make_room(products_, stride_ * Index(inverses_.size()));
  cells_.head(stride_ * padded(size)).setZero();
  add_gram(columns, size, weights, cells_.data(), stride_, execution);
}

// Fills the upper triangle of these columns.
void Tableau::mirror(Index begin, Index end) {
  for (Index j = begin; j < end; j += kFloats) {
    for (Index i = 0; i < j; i += kFloats) {
      transpose_square([&](int c) { return Floats::Map(&cell(j, i + c)); }, &cell(i, j), stride_);
    }
  }
}

void Tableau::settle(Index count, Execution& execution) {
  diagonal_.setZero(stride_), column_.setZero(stride_);
  for (Index j = 0; j < size_; ++j) diagonal_[j] = cell(j, j);
  for (Index first = 0; first < count; first += kBatch) {
    const Index end = std::min(count, first + kBatch);
    if (size_ > kMostPending) execution.check();
    mirror(first, end);
    for (Index j = first; j < end; ++j) pivot(j);
    subtract_outer_products(products_.data(), pending_, inverses_.data(), size_, stride_,
                            cells_.data());
    pending_ = 0;
  }
  mirror(0, size_);
  for (Index j = 0; j < size_; ++j) cell(j, j) = diagonal_[j];
  settled_diagonal_ = diagonal_, settled_ = count;
}

const float* Tableau::pivot(Index j) {
  const Index rows = padded(size_);
  for (Index k = 0; k < pending_; ++k) weights_[k] = -products_[k * stride_ + j] * inverses_[k];
  combine(&cell(0, j), products_.data(), weights_.data(), pending_, rows, stride_, column_.data());
  const float value = column_[j] = diagonal_[j], inverse = 1 / value;
  diagonal_.head(rows) -= inverse * column_.head(rows).square();
  diagonal_[j] = -inverse;
  // With this entry, the outer product also divides the pivot's own row and column by it.
  auto product = products_.segment(pending_ * stride_, rows);
  product = column_.head(rows);
  product[j] -= value > 0 ? 1 : -1;
  inverses_[pending_++] = inverse;
  return column_.data();
}

void Tableau::add_settled(const float* weights, float* out) const {
  combine(out, cells_.data(), weights, settled_, padded(size_), stride_, out);
}

void Tableau::append(const double* hessian) {
  const Index j = size_++;
  if (j % kRowMultiple == 0) cells_.segment(j * stride_, kRowMultiple * stride_).setZero();
  float* column = &cell(0, j);
  for (Index i = 0; i < settled_; ++i) weights_[i] = float(-hessian[i]);
  for (Index i = settled_; i < j; ++i) column[i] = float(hessian[i]);
  add_settled(weights_.data(), column);
  double own = hessian[j];
  for (Index i = 0; i < settled_; ++i) own -= hessian[i] * column[i];
  for (Index i = 0; i < j; ++i) cell(j, i) = column[i];
  column[j] = settled_diagonal_[j] = float(own);
}

void Tableau::rewind() { pending_ = 0, diagonal_ = settled_diagonal_; }

}  // namespace ordhinge::ordinal
