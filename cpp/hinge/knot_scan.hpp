// The best pair of candidate knots for one feature, under a quadratic model of the loss.
//
// With curvature w and residual z a row, the change c + curve(x) of the score lowers the loss by
// sum(z change - w change^2 / 2) - ridge |slopes|^2 / 2. Sums over bins give the exact optimum of
// c and the slopes for every ordered pair of knots; docs/nn-mars-method.md has the formulas.
#pragma once

#include "hinge/design.hpp"

namespace ordhinge::hinge {

struct BinSums {
  double w, z, wx, zx, wxx;
};

struct ScanResult {
  Knots knots;
  std::array<double, kSlots> slopes;
  double shift;  // c
};

// `current` must be on the grid, and is kept unless another pair is better by more than rounding.
ScanResult scan_knots(const Feature& feature, const Grid& grid, const BinSums* bins, Knots current,
                      Penalty penalty);

}  // namespace ordhinge::hinge
