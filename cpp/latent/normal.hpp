// The normal distribution in single precision, free of branches so that loops over it vectorise.
#pragma once

#include <algorithm>

#include "support/numerics.hpp"

namespace ordhinge::latent {

// log(x), for a positive x that is not denormal.
ORDHINGE_INLINE float logarithm(float x) {
  std::int32_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  const std::int32_t exponent = (bits - 0x3f3504f3) >> 23;  // leaves x between 0.707 and 1.414
  bits -= exponent * (1 << 23);
  std::memcpy(&x, &bits, sizeof bits);
  const float z = (x - 1) / (x + 1);
  return 0.69314718f * float(exponent) + 2 * z * detail::atanh_series<1, 5>(z * z);
}

ORDHINGE_INLINE float normal_density(float x) { return 0.39894228f * exp_minus_abs(0.5f * x * x); }

// P(N(0, 1) <= x), within 1e-7: formula 26.2.17 of Abramowitz and Stegun.
ORDHINGE_INLINE float normal_cdf(float x) {
  const float t = 1 / (1 + 0.2316419f * std::fabs(x));
  const float series =
      0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.821256f + t * 1.3302744f)));
  const float tail = normal_density(x) * t * series;
  return x < 0 ? tail : 1 - tail;
}

// Its inverse, within 5e-4: their formula 26.2.23.
ORDHINGE_INLINE float normal_quantile(float p) {
  const float near = p < 0.5f ? p : 1 - p;
  const float t = std::sqrt(-2 * logarithm(near > 1e-12f ? near : 1e-12f));
  const float x = t - (2.515517f + t * (0.802853f + t * 0.010328f)) /
                          (1 + t * (1.432788f + t * (0.189269f + t * 0.001308f)));
  return p < 0.5f ? -x : x;
}

}  // namespace ordhinge::latent
