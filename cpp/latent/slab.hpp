// The prior for the size of a link that exists: a mixture of a few sizes and two signs, whose
// shares are learned from the links found. No size is too small for the samples to show.
#pragma once

#include <array>

#include "latent/random.hpp"

namespace ordhinge::latent {

class Slab {
 public:
  static constexpr int kSizes = 8, kParts = 2 * kSizes;  // the positive parts come first
  using Parts = std::array<float, kParts>;

  Slab(double smallest, double largest) {
    const double step = std::pow(std::max(largest / smallest, 1.5), 1.0 / (kSizes - 1));
    for (int k = 0; k < kParts; ++k) {
      const double size = largest / std::pow(step, kSizes - 1 - k % kSizes);
      means_[k] = float(k < kSizes ? size : -size);
      variances_[k] = float(std::pow(size * kWidth, 2));
    }
    shares_.fill(1.f / kParts);
  }

  float mean(int part) const { return means_[part]; }
  float variance(int part) const { return variances_[part]; }

  static int opposite(int part) { return (part + kSizes) % kParts; }

  // The Bayes factor for a link, from an estimate of it and that estimate's precision. `parts`
  // gets each part's term, up to a common factor.
  double bayes_factor(float estimate, float precision, Parts& parts) const {
    Parts exponents;
    float least = 1e30f, sum = 0;
#pragma omp simd reduction(min : least)
    for (int k = 0; k < kParts; ++k) {
      const float kept = 1 / (1 + precision * variances_[k]), distance = estimate - means_[k];
      exponents[k] = 0.5f * precision * distance * distance * kept;
      parts[k] = shares_[k] * std::sqrt(kept);
      least = exponents[k] < least ? exponents[k] : least;
    }
#pragma omp simd reduction(+ : sum)
    for (int k = 0; k < kParts; ++k) sum += parts[k] *= exp_minus_abs(exponents[k] - least);
    return sum * double(std::exp(std::min(0.5f * precision * estimate * estimate - least, 80.f)));
  }

  static int draw_part(const Parts& parts, Random& random) {
    float total = 0;
    for (float part : parts) total += part;
    float u = total * float(random.uniform());
    int k = 0;
    while (k + 1 < kParts && (u -= parts[k]) > 0) ++k;
    return k;
  }

  // Redraws the shares, given how many links each part has.
  void learn(const Parts& counts, Random& random) {
    double sizes[kSizes], total = 0, positive = 0, negative = 0;
    for (int k = 0; k < kSizes; ++k) {
      total += sizes[k] = random.gamma(1 + counts[k] + counts[kSizes + k]);
      positive += counts[k], negative += counts[kSizes + k];
    }
    const double up = std::clamp((positive + 2) / (positive + negative + 4), 0.05, 0.95);
    for (int k = 0; k < kParts; ++k) {
      shares_[k] = float(sizes[k % kSizes] / total * (k < kSizes ? up : 1 - up));
    }
  }

 private:
  static constexpr double kWidth = 0.22;  // a part's spread, as a share of its size
  Parts means_, variances_, shares_;
};

}  // namespace ordhinge::latent
