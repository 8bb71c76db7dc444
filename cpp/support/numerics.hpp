// Branch-free elementary functions. A loop over them vectorises, and nvcc compiles them too.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

// ORDHINGE_DEVICE marks code that runs on the GPU under nvcc, and on the host otherwise.
#if defined(__CUDACC__)
#define ORDHINGE_DEVICE __device__
#else
#define ORDHINGE_DEVICE
#endif

#if defined(__CUDACC__)
#define ORDHINGE_INLINE __host__ __device__ __forceinline__
#elif defined(_MSC_VER)
#define ORDHINGE_INLINE __forceinline
#else
#define ORDHINGE_INLINE inline __attribute__((always_inline))
#endif

namespace ordhinge {

using Index = std::ptrdiff_t;

constexpr double kInfinity = HUGE_VAL;

template <class T>
constexpr bool kSingle = std::is_same_v<T, float>;

ORDHINGE_INLINE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// Columns are padded with zeros to a multiple of this many rows, so no loop has a remainder.
constexpr Index kRowMultiple = 16;
ORDHINGE_INLINE constexpr Index padded(Index rows) {
  return ceil_div(rows, kRowMultiple) * kRowMultiple;
}

namespace detail {

// 1 + x / First * (1 + x / (First + 1) * (... (1 + x / Last))), with the constants multiplied out.
template <int First, int Last, class T>
ORDHINGE_INLINE T exp_series(T x, double coefficient = 1) {
  if constexpr (First > Last) {
    return T(coefficient);
  } else {
    return T(coefficient) + x * exp_series<First + 1, Last>(x, coefficient / First);
  }
}

// 1 / First + x / (First + 2) + x^2 / (First + 4) + ..., up to the denominator Last.
template <int First, int Last, class T>
ORDHINGE_INLINE T atanh_series(T x) {
  if constexpr (First == Last) {
    return T(1.0 / First);
  } else {
    return T(1.0 / First) + x * atanh_series<First + 2, Last>(x);
  }
}

// Unrolled, since a loop inside a loop would not vectorise.
template <std::size_t... K>
ORDHINGE_INLINE double horner(const double* coefficients, double x, std::index_sequence<K...>) {
  double sum = 0;
  return ((sum = sum * x + coefficients[K]), ...);
}

}  // namespace detail

// exp(-|x|). It is exactly 0 well before the denormal range, where arithmetic is slow.
template <class T>
ORDHINGE_INLINE T exp_minus_abs(T x) {
  using Bits = std::conditional_t<kSingle<T>, std::uint32_t, std::uint64_t>;
  constexpr int mantissa_bits = kSingle<T> ? 23 : 52;
  constexpr T floor = kSingle<T> ? -50 : -600;
  // Adding this rounds to a whole number k, and leaves k's biased exponent in the low bits.
  constexpr T shifter = T(Bits(3) << (mantissa_bits - 1)) + (kSingle<T> ? 127 : 1023);
  const T negative = -std::fabs(x);
  const T shifted = negative * T(1.4426950408889634) + shifter;
  const T k = shifted - shifter;
  const T reduced = negative - k * T(0.693359375) + k * T(2.1219444005469058e-4);
  Bits bits;
  std::memcpy(&bits, &shifted, sizeof bits);
  bits <<= mantissa_bits;
  T power;
  std::memcpy(&power, &bits, sizeof bits);
  const T value = power * detail::exp_series<1, (kSingle<T> ? 6 : 12)>(reduced);
  return negative < floor ? T(0) : value;
}

// exp(x), for x below 600.
ORDHINGE_INLINE double exponential(double x) {
  const double e = exp_minus_abs(x);
  return x > 0 ? 1 / e : e;
}

// 1 - exp(-x), for x >= 0.
ORDHINGE_INLINE double one_minus_exp(double x) {
  return x < 0.3 ? x * detail::exp_series<2, 13>(-x) : 1 - exp_minus_abs(x);
}

// The normal distribution's tail beyond x >= 0 over its density there, to about 1e-15. Times x + 5,
// it is a Chebyshev approximation in t = (x - 5) / (x + 5).
ORDHINGE_INLINE double mills_ratio(double x) {
  constexpr double coefficients[] = {
      1.3515990755087705e-09,  1.2401133980442927e-08, -1.3040741682711164e-08,
      -1.4317350442869585e-07, 9.084093631967981e-08,  1.0518405364537404e-06,
      -8.312058543802341e-07,  -6.911540871716396e-06, 9.972185047784481e-06,
      4.1797125108612746e-05,  -0.0001247347706242904, -0.00014882715858108018,
      0.001365858972460602,    -0.001999963221976319,  -0.00750328279751953,
      0.052125502566804774,    -0.17325473408858127,   0.41364471572283257,
      -0.785911075546513,      1.241547061574112,      -1.6678665951889602,
      1.9280810471531566};
  const double inverse = 1 / (x + 5), t = (x - 5) * inverse;
  return inverse * detail::horner(coefficients, t, std::make_index_sequence<22>{});
}

// The logistic function at x and at -x, each to full relative precision.
template <class T>
struct Sigmoids {
  T at, opposite;
};

template <class T>
ORDHINGE_INLINE Sigmoids<T> sigmoids(T x) {
  const T e = exp_minus_abs(x), large = 1 / (1 + e), small = e * large;
  return {x >= 0 ? large : small, x >= 0 ? small : large};
}

// log(1 + exp(x)).
template <class T>
ORDHINGE_INLINE T softplus(T x) {
  const T e = exp_minus_abs(x), z = e / (2 + e);  // log(1 + e) = 2 atanh(z)
  return (x > 0 ? x : T(0)) + 2 * z * detail::atanh_series<1, (kSingle<T> ? 13 : 31)>(z * z);
}

}  // namespace ordhinge
