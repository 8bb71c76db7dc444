#include "hinge/knot_scan.hpp"

#include <algorithm>

namespace ordhinge::hinge {
namespace {

// Gains that differ by rounding alone are ties.
bool beats(double gain, double other) { return gain - 1e-7 * std::fabs(gain) > other; }

// Sums for one column h of the design: w h, w h^2, and h times the residual less its mean.
struct Column {
  double sum, square, score;
};

// One hinge with its slope eliminated. Two hinges never overlap, so only the shift couples them.
struct Reduced {
  double gain[Grid::kMost], pull[Grid::kMost], share[Grid::kMost];

  void set(int knot, const Column& column, double ridge) {
    const double inverse = 1 / (column.square + ridge);
    gain[knot] = column.score * column.score * inverse;
    pull[knot] = column.score * column.sum * inverse;
    share[knot] = column.sum * column.sum * inverse;
  }
};

struct Solution {
  double gain = -kInfinity;  // twice the fall of the objective; -inf if ruled out
  int left = 0, right = 0;
  std::array<double, kSlots> slopes{};
  double shift = 0;
};

class Scan {
 public:
  Scan(const Feature& feature, const Grid& grid, const BinSums* bins, Penalty penalty)
      : feature_(feature), grid_(grid), ridge_(penalty.ridge) {
    double residual = 0;
    for (int b = 0; b < grid.size; ++b) weight_ += bins[b].w, residual += bins[b].z;
    weight_ = std::max(weight_, 1e-300);
    mean_ = residual / weight_;
    BinSums below{}, above{};
    const auto add = [&](BinSums& sums, const BinSums& bin) {
      sums.w += bin.w, sums.wx += bin.wx, sums.wxx += bin.wxx;
      sums.z += bin.z - mean_ * bin.w, sums.zx += bin.zx - mean_ * bin.wx;
    };
    const auto hinge = [](const BinSums& sums, double knot, double side) -> Column {
      return {side * (sums.wx - knot * sums.w),
              std::max(0.0, sums.wxx - knot * (2 * sums.wx - knot * sums.w)),
              side * (sums.zx - knot * sums.z)};
    };
    for (int b = 0, mirror = grid.size - 1; mirror >= 0; ++b, --mirror) {
      add(below, bins[b]);
      left_[b] = b == 0 ? Column{} : hinge(below, grid.knots[b], -1);
      right_[mirror] = hinge(above, grid.knots[mirror], 1);
      add(above, bins[mirror]);
      for (const int side : {kLeft, kRight})
        costs_[side][b] = 2 * feature.cost(grid.knots[b], side, penalty.tail);
    }
  }

  // The optimum at a pair of knots, over the slopes that are free and have the right sign.
  Solution solve(int left, int right) const {
    Solution best = solve(left, right, true, true, false);
    if (!feature_.is_free({grid_.knots[left], grid_.knots[right]}, kMiddle)) return best;
    const auto consider = [&](bool use_left, bool use_right) {
      const Solution other = solve(left, right, use_left, use_right, true);
      if (other.gain > best.gain) best = other;
    };
    consider(true, true);
    if (feature_.shape.direction != 0)
      consider(true, false), consider(false, true), consider(false, false);
    return best;
  }

  // Both searches skip the pair (maximum, maximum): (minimum, minimum) is the same straight line.
  Solution search_constrained() const {
    Solution best;
    for (int left = 0; left < grid_.size - 1; ++left) {
      for (int right = left; right < grid_.size; ++right) {
        const Solution other = solve(left, right);
        if (beats(other.gain, best.gain)) best = other;
      }
    }
    return best;
  }

  // The same for two slopes of any sign, where a pair costs one division and the loop vectorises.
  Solution search_plain() const {
    Reduced lefts, rights;
    for (int b = 0; b < grid_.size; ++b) {
      lefts.set(b, left_[b], ridge_), rights.set(b, right_[b], ridge_);
      lefts.gain[b] -= costs_[kLeft][b], rights.gain[b] -= costs_[kRight][b];
    }
    const auto gain = [&](int left, int right) {
      const double pull = lefts.pull[left] + rights.pull[right];
      return lefts.gain[left] + rights.gain[right] +
             pull * pull / spare(lefts.share[left] + rights.share[right]);
    };
    double best_gains[Grid::kMost];  // for each right knot
    std::fill_n(best_gains, Grid::kMost, -kInfinity);
    for (int left = 0; left < grid_.size - 1; ++left) {
      for (int right = left; right < grid_.size; ++right) {
        const double value = gain(left, right);
        best_gains[right] = value > best_gains[right] ? value : best_gains[right];
      }
    }
    const auto first_best = [](int count, auto&& value) {
      int best = 0;
      double highest = -kInfinity;
      for (int b = 0; b < count; ++b) {
        if (const double other = value(b); beats(other, highest)) best = b, highest = other;
      }
      return best;
    };
    const int right = first_best(grid_.size, [&](int b) { return best_gains[b]; });
    const int lefts_allowed = std::min(right + 1, grid_.size - 1);
    return solve(first_best(lefts_allowed, [&](int b) { return gain(b, right); }), right);
  }

 private:
  // The shift's curvature once the slopes that take `share` of it are eliminated.
  double spare(double share) const {
    const double rest = weight_ - share, least = 1e-12 * weight_;
    return rest > least ? rest : least;
  }

  // Eliminates the two outer slopes, and solves for the shift and the middle slope.
  Solution solve(int left, int right, bool use_left, bool use_right, bool use_middle) const {
    const Column l = use_left ? left_[left] : Column{}, r = use_right ? right_[right] : Column{};
    const double l_inverse = 1 / (l.square + ridge_), r_inverse = 1 / (r.square + ridge_);
    const double shift_curve = spare(l.sum * l.sum * l_inverse + r.sum * r.sum * r_inverse);
    const double shift_score = -l.sum * l.score * l_inverse - r.sum * r.score * r_inverse;
    double shift = shift_score / shift_curve, middle = 0, middle_score = 0, overlap = 0;
    if (use_middle) {
      // The middle column is [x - left]+ - [x - right]+, and equals `width` beyond the right knot.
      const Column &from = right_[left], &to = right_[right];
      const double width = double(grid_.knots[right]) - grid_.knots[left];
      middle_score = from.score - to.score;
      overlap = width * r.sum;
      const double square = from.square - to.square - 2 * width * to.sum;
      const double cross = from.sum - to.sum - overlap * r.sum * r_inverse;
      const double curve = square - overlap * overlap * r_inverse - cross * cross / shift_curve;
      middle = (middle_score - overlap * r.score * r_inverse - cross * shift) /
               (std::max(curve, 0.0) + ridge_);
      shift -= cross * middle / shift_curve;
    }
    Solution solution{0, left, right, {}, shift + mean_};
    solution.slopes = {(l.score - l.sum * shift) * l_inverse,
                       (r.score - r.sum * shift - overlap * middle) * r_inverse, middle};
    solution.gain = solution.slopes[kLeft] * l.score + solution.slopes[kRight] * r.score +
                    middle * middle_score - costs_[kLeft][left] - costs_[kRight][right];
    for (int slot = 0; slot < kSlots; ++slot) {
      if (solution.slopes[slot] * feature_.sign(slot) < 0) solution.gain = -kInfinity;
    }
    return solution;
  }

  const Feature& feature_;
  const Grid& grid_;
  double ridge_, weight_ = 0, mean_ = 0;
  Column left_[Grid::kMost], right_[Grid::kMost];  // each hinge at each knot
  double costs_[2][Grid::kMost];
};

}  // namespace

ScanResult scan_knots(const Feature& feature, const Grid& grid, const BinSums* bins, Knots current,
                      Penalty penalty) {
  const Scan scan(feature, grid, bins, penalty);
  const bool plain = !feature.shape.middle && feature.shape.direction == 0;
  Solution best = plain ? scan.search_plain() : scan.search_constrained();
  const Solution kept = scan.solve(grid.find(current.left), grid.find(current.right));
  if (!beats(best.gain, kept.gain)) best = kept;
  return {{grid.knots[best.left], grid.knots[best.right]}, best.slopes, best.shift};
}

}  // namespace ordhinge::hinge
