// Block coordinate descent on the knots: one pass over the rows, and one scan, for each feature.
#include "hinge/fit.hpp"
#include "hinge/knot_scan.hpp"

namespace ordhinge::hinge {
namespace {

// Evenly spaced candidates around each inner knot, which stays among them.
Grid zoomed_grid(const Feature& feature, Knots knots, double reach) {
  constexpr int kSide = (Grid::kMost - 4) / 4;
  const Grid& coarse = feature.grid;
  const float lowest = coarse.knots[1], highest = coarse.knots[coarse.size - 2];
  float candidates[Grid::kMost] = {feature.minimum(), feature.maximum()}, *end = candidates + 2;
  for (const float knot : {knots.left, knots.right}) {
    if (!feature.inner(knot)) continue;
    const int at = coarse.find(knot);
    const double below = coarse.knots[at] - coarse.knots[std::max(at - 1, 1)];
    const double above = coarse.knots[std::min(at + 1, coarse.size - 2)] - coarse.knots[at];
    const double step = reach * std::max(below, above) / kSide;
    for (int k = -kSide; k <= kSide; ++k)
      *end++ = std::clamp(float(knot + k * step), lowest, highest);
  }
  std::sort(candidates, end);
  Grid grid;
  std::for_each(candidates, end, [&](float knot) { grid.append(knot); });
  return grid;
}

}  // namespace

template <class Scalar>
bool Fit<Scalar>::sweep(Model& model, double damping, double reach) {
  differentiate(model);
  differentiated_ = false;
  bool moved = false;
  // `slopes_` follows the quadratic model. Each pass puts back the previous feature's new curve
  // and takes out this feature's old one.
  const Feature* previous = nullptr;
  Curve<Scalar> added{};
  Scalar shift = 0;
  for (Index j = 0; j < Index(model.knots.size()); ++j) {
    const Feature& feature = design_.features[j];
    Knots& knots = model.knots[j];
    const Grid grid =
        reach > 0 && feature.bends() ? zoomed_grid(feature, knots, reach) : feature.grid;
    if (grid.size <= 2) continue;
    double* slopes = model.values.data() + kSlots * j;
    const Curve<Scalar> removed = make_curve<Scalar>(knots, slopes);

    const auto sums = sum_over_blocks(kBinSize * Grid::kMost, [&](Rows block, double* out) {
      const float* x = feature.x.data() + block.begin;
      const float* previous_x = previous ? previous->x.data() + block.begin : x;
      Scalar *slope = slopes_.data() + block.begin, curvature[kBlockRows];
      score_curvature(curvature_, block, curvature);
      const auto update = [&, shift, scale = Scalar(damping)](const auto in, const auto out) {
#pragma omp simd
        for (Index i = 0; i < block.size(); ++i) {
          curvature[i] *= scale;
          slope[i] += curvature[i] * (in.value(previous_x[i]) + shift - out.value(x[i]));
        }
      };
      if (added.middle_slope == 0 && removed.middle_slope == 0) {
        update(added.pair, removed.pair);
      } else {
        update(added, removed);
      }
      std::uint8_t fine[kBlockRows];
      if (reach > 0) grid.assign(x, block.size(), fine);
      const std::uint8_t* bins = reach > 0 ? fine : feature.bins.data() + block.begin;
      add_to_bins<Grid::kMost>(x, bins, curvature, slope, block.size(), grid.size, out);
    });
    BinSums bins[Grid::kMost];
    std::memcpy(bins, sums.data(), sizeof bins);

    const ScanResult best =
        scan_knots(feature, grid, bins, knots, {model.ridge(j, penalty_), penalty_.tail});
    moved |= best.knots.left != knots.left || best.knots.right != knots.right;
    knots = best.knots;
    std::copy(best.slopes.begin(), best.slopes.end(), slopes);
    for (Index k = 0; k < likelihood_.thresholds(); ++k) model.thresholds()[k] -= best.shift;
    previous = &feature, added = make_curve<Scalar>(knots, slopes), shift = Scalar(best.shift);
    execution_.check();
  }
  return moved;
}

template bool Fit<float>::sweep(Model&, double, double);
template bool Fit<double>::sweep(Model&, double, double);

}  // namespace ordhinge::hinge
