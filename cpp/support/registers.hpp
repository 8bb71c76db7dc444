// The values of one vector register, for kernels that keep their sums in registers.
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "support/numerics.hpp"

namespace ordhinge {

template <class Scalar>
constexpr int kLanes = std::max<int>(EIGEN_MAX_STATIC_ALIGN_BYTES, 16) / int(sizeof(Scalar));

template <class Scalar>
using Register = Eigen::Array<Scalar, kLanes<Scalar>, 1>;

constexpr Index kFloats = kLanes<float>;
using Floats = Register<float>;

// Writes the transpose of the square whose columns are column(0), column(1) and so on.
template <class Column>
ORDHINGE_INLINE void transpose_square(Column&& column, float* out, Index stride) {
  Eigen::Matrix<float, kFloats, kFloats> square;
  for (int j = 0; j < kFloats; ++j) square.col(j) = column(j);
  square.transposeInPlace();
  for (int j = 0; j < kFloats; ++j) Floats::Map(out + j * stride) = square.col(j);
}

}  // namespace ordhinge
