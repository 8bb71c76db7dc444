#include "support/products.hpp"

#include <utility>

#include "support/registers.hpp"

namespace ordhinge {
namespace {

template <class Scalar, class Stored>
ORDHINGE_INLINE Register<Scalar> load(const Stored* from) {
  if constexpr (std::is_same_v<Scalar, Stored>) {
    return Eigen::Map<const Register<Scalar>>(from);
  } else {  // Eigen and GCC would convert one value at a time
    Register<Scalar> values;
#if defined(EIGEN_VECTORIZE_AVX512)
    _mm512_storeu_pd(values.data(), _mm512_cvtps_pd(_mm256_loadu_ps(from)));
#elif defined(EIGEN_VECTORIZE_AVX)
    _mm256_storeu_pd(values.data(), _mm256_cvtps_pd(_mm_loadu_ps(from)));
#else
    std::copy_n(from, kLanes<Scalar>, values.data());
#endif
    return values;
  }
}

// A register tile of Left x Right dot products. Past `count`, it repeats the last left column.
// The block starts at entry `shift` of the right-hand vectors.
template <int Left, int Right, class Scalar, class Stored>
ORDHINGE_INLINE void dot_tile(const Stored* const* left, Index count, const Scalar* const* right,
                              Rows rows, Index shift, double* out, Index stride) {
  const Stored* columns[Left];
  Register<Scalar> sums[Left][Right];
  for (int i = 0; i < Left; ++i) {
    columns[i] = left[std::min<Index>(i, count - 1)] + rows.begin;
    for (int j = 0; j < Right; ++j) sums[i][j].setZero();
  }
  for (Index row = 0; row < rows.size(); row += kLanes<Scalar>) {
    Register<Scalar> values[Right];
    for (int j = 0; j < Right; ++j) values[j] = load<Scalar>(right[j] + shift + row);
    for (int i = 0; i < Left; ++i) {
      const Register<Scalar> value = load<Scalar>(columns[i] + row);
      for (int j = 0; j < Right; ++j) sums[i][j] += value * values[j];
    }
  }
  for (int i = 0; i < Left; ++i) {
    for (int j = 0; j < Right; ++j) {
      if (i < count) out[i + j * stride] += sums[i][j].sum();
    }
  }
}

template <int Count, class Scalar, class Stored>
ORDHINGE_INLINE void combine_tile(const Stored* const* columns, const double* weights, Rows rows,
                                  Scalar* out) {
  const Stored* from[Count];
  Scalar factors[Count];
  for (int j = 0; j < Count; ++j) from[j] = columns[j], factors[j] = Scalar(weights[j]);
#pragma omp simd
  for (Index row = rows.begin; row < rows.end; ++row) {
    Scalar sum = out[row];
    for (int j = 0; j < Count; ++j) sum += factors[j] * from[j][row];
    out[row] = sum;
  }
}

template <class Scalar, class Stored>
void dot_block(const Stored* const* left, Index n_left, const Scalar* const* right, Index n_right,
               Rows block, Index shift, double* out, Index stride) {
  Index i = 0;
  for (; n_right == 1 && i + 4 < n_left; i += 8) {
    dot_tile<8, 1>(left + i, n_left - i, right, block, shift, out + i, 0);
  }
  for (; i < n_left; i += 4) {
    const Index count = n_left - i;
    Index j = 0;
    for (; j + 3 <= n_right; j += 3) {
      dot_tile<4, 3>(left + i, count, right + j, block, shift, out + i + j * stride, stride);
    }
    if (n_right - j == 2) {
      dot_tile<4, 2>(left + i, count, right + j, block, shift, out + i + j * stride, stride);
    } else if (n_right - j == 1) {
      dot_tile<4, 1>(left + i, count, right + j, block, shift, out + i + j * stride, stride);
    }
  }
}

}  // namespace

template <class Scalar, class Stored>
void add_dots(const Stored* const* left, Index n_left, const Scalar* const* right, Index n_right,
              Rows rows, double* out, Index stride) {
  for_each_block(rows, [&](Rows block) {
    dot_block(left, n_left, right, n_right, block, block.begin, out, stride);
  });
}

template <class Scalar, class Stored>
void add_block_dots(const Stored* const* left, Index n_left, const Scalar* const* right,
                    Index n_right, Rows block, double* out, Index stride) {
  dot_block(left, n_left, right, n_right, block, 0, out, stride);
}

template <class Scalar, class Stored>
void add_combination(const Stored* const* columns, const double* weights, Index count, Rows rows,
                     Scalar* out) {
  Index j = 0;
  for (; j + 8 <= count; j += 8) combine_tile<8>(columns + j, weights + j, rows, out);
  for (; j + 4 <= count; j += 4) combine_tile<4>(columns + j, weights + j, rows, out);
  for (; j < count; ++j) combine_tile<1>(columns + j, weights + j, rows, out);
}

#define ORDHINGE_PRODUCTS(Scalar, Stored)                                                         \
  template void add_dots(const Stored* const*, Index, const Scalar* const*, Index, Rows, double*, \
                         Index);                                                                  \
  template void add_block_dots(const Stored* const*, Index, const Scalar* const*, Index, Rows,    \
                               double*, Index);                                                   \
  template void add_combination(const Stored* const*, const double*, Index, Rows, Scalar*);
ORDHINGE_PRODUCTS(float, float)
ORDHINGE_PRODUCTS(double, double)
ORDHINGE_PRODUCTS(double, float)
#undef ORDHINGE_PRODUCTS

}  // namespace ordhinge
