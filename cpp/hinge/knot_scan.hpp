// The best pair of candidate knots for one feature, under a quadratic model of the loss.
//
// With curvature w and residual z a row, the change c + curve(x) of the score lowers the loss by
// sum(z change - w change^2 / 2) - ridge |slopes|^2 / 2. Sums over bins give the exact optimum of
// c and the slopes for every ordered pair of knots.
#pragma once

#include "hinge/design.hpp"

namespace ordhinge::hinge {

struct BinSums {
  double w, z, wx, zx, wxx;

  void operator+=(const BinSums& other) {
    w += other.w, z += other.z, wx += other.wx, zx += other.zx, wxx += other.wxx;
  }
};
constexpr Index kBinSize = sizeof(BinSums) / sizeof(double);

// Adds a block's rows to the sums of `size` bins, which lie as an array of BinSums does.
template <int Most, class Scalar>
void add_to_bins(const float* x, const std::uint8_t* bins, const Scalar* curvature,
                 const Scalar* slope, Index count, int size, double* sums) {
  // Several sets of sums, so that neighbouring rows of one bin, as zeros are, need not wait.
  constexpr Index kSets = 4;
  using Four = Eigen::Array<Scalar, 4, 1>;
  Four moments[Most * kSets], squares[Most];
  Scalar terms[kBlockRows][4], square[kBlockRows];
  std::fill_n(moments, size * kSets, Four::Zero()), std::fill_n(squares, size, Four::Zero());
  for (Index i = 0; i < count; ++i) {
    const Scalar w = curvature[i], z = -slope[i], wx = w * x[i];
    terms[i][0] = w, terms[i][1] = z, terms[i][2] = wx, terms[i][3] = z * x[i];
    square[i] = wx * x[i];
  }
  for (Index first = 0; first < count; first += kSets) {
#pragma GCC unroll 4
    for (Index set = 0; set < kSets; ++set) {
      const Index i = first + set, bin = bins[i];
      moments[bin * kSets + set] += Eigen::Map<const Four>(terms[i]);
      squares[bin][set] += square[i];
    }
  }
  for (Index bin = 0; bin < size; ++bin) {
    const Four* sets = moments + bin * kSets;
    const Four total = (sets[0] + sets[1]) + (sets[2] + sets[3]);
    Eigen::Map<Eigen::Array4d>(sums + kBinSize * bin) += total.template cast<double>();
    sums[kBinSize * bin + 4] += squares[bin].sum();
  }
}

struct ScanResult {
  Knots knots;
  std::array<double, kSlots> slopes;
  double shift;  // c
};

// `current` must be on the grid, and is kept unless another pair is better by more than rounding.
ScanResult scan_knots(const Feature& feature, const Grid& grid, const BinSums* bins, Knots current,
                      Penalty penalty);

}  // namespace ordhinge::hinge
