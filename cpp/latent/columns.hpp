// Columns of floats, each padded with zeros, and the few operations that the samplers need.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "latent/random.hpp"

namespace ordhinge::latent {

class Columns {
 public:
  Columns() = default;
  Columns(Index rows, Index count) : values_(Eigen::MatrixXf::Zero(padded(rows), count)) {}

  float* operator[](Index j) { return values_.data() + j * length(); }
  const float* operator[](Index j) const { return values_.data() + j * length(); }
  Index length() const { return values_.rows(); }  // with the padding
  Index count() const { return values_.cols(); }
  Eigen::MatrixXf& matrix() { return values_; }
  const Eigen::MatrixXf& matrix() const { return values_; }

 private:
  Eigen::MatrixXf values_;
};

// `length` is a multiple of kRowMultiple, here and below.
ORDHINGE_INLINE float dot(const float* x, const float* y, Index length) {
  using Block = Eigen::Array<float, kRowMultiple, 1>;
  const auto at = [](const float* from) { return Eigen::Map<const Block>(from); };
  Block even = Block::Zero(), odd = Block::Zero();
  Index i = 0;
  for (; i + 2 * kRowMultiple <= length; i += 2 * kRowMultiple) {
    even += at(x + i) * at(y + i);
    odd += at(x + i + kRowMultiple) * at(y + i + kRowMultiple);
  }
  if (i < length) even += at(x + i) * at(y + i);
  return (even + odd).sum();
}

// out = base + weight * x. `out` may be `base`.
ORDHINGE_INLINE void add_scaled(const float* base, float weight, const float* x, Index length,
                                float* out) {
  using Block = Eigen::Array<float, kRowMultiple, 1>;
  for (Index i = 0; i < length; i += kRowMultiple) {
    Eigen::Map<Block>(out + i) =
        Eigen::Map<const Block>(base + i) + weight * Eigen::Map<const Block>(x + i);
  }
}

// Adds standard normal draws, times `sd`, to the first `rows` values.
inline void add_noise(float* values, Index rows, float sd, Lanes lanes) {
#pragma omp simd
  for (int i = 0; i < int(rows); ++i) values[i] += sd * lanes.normal(i);
}

}  // namespace ordhinge::latent
