// Random numbers that are the same with every compiler, which those of <random> are not.
#pragma once

#include "latent/normal.hpp"

namespace ordhinge::latent {

// Draw i is a hash of i and a key, so a loop over the draws vectorises.
class Lanes {
 public:
  explicit Lanes(std::uint64_t key) : start_(std::uint32_t(key)), mask_(std::uint32_t(key >> 32)) {}

  // Strictly between 0 and 1.
  ORDHINGE_INLINE float uniform(std::int32_t i) const {
    std::uint32_t x = start_ + std::uint32_t(i) * 0x9e3779b9u;
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15) ^ mask_) * 0x846ca68bu;
    return (float(std::int32_t(x >> 9)) + 0.5f) * 0x1p-23f;
  }
  ORDHINGE_INLINE float normal(std::int32_t i) const { return normal_quantile(uniform(i)); }

 private:
  std::uint32_t start_, mask_;
};

// SplitMix64, by Steele, Lea and Flood (2014).
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) : state_(seed) {
    state_ = bits() + stream;
    state_ = bits();
  }

  std::uint64_t bits() {
    std::uint64_t x = state_ += 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return x ^ (x >> 31);
  }
  Lanes lanes() { return Lanes(bits()); }
  double uniform() { return (double(std::int64_t(bits() >> 12)) + 0.5) * 0x1p-52; }
  Index below(Index count) { return Index(uniform() * double(count)); }

  double normal() {
    if (used_ == kBatch) {
      const Lanes from = lanes();
#pragma omp simd
      for (int i = 0; i < kBatch; ++i) normals_[i] = from.normal(i);
      used_ = 0;
    }
    return normals_[used_++];
  }

  // A gamma variable with unit scale, by Marsaglia and Tsang (2000).
  double gamma(double shape) {
    if (shape < 1) return gamma(shape + 1) * std::pow(uniform(), 1 / shape);
    const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
    for (;;) {
      const double x = normal(), root = 1 + c * x, v = root * root * root, u = uniform();
      if (root > 0 && (u < 1 - 0.0331 * x * x * x * x ||
                       std::log(u) < 0.5 * x * x + d * (1 - v + std::log(v)))) {
        return d * v;
      }
    }
  }

 private:
  static constexpr int kBatch = 64;
  std::uint64_t state_;
  float normals_[kBatch] = {};
  int used_ = kBatch;
};

}  // namespace ordhinge::latent
