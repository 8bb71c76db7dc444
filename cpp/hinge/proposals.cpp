#include "hinge/proposals.hpp"

#include "hinge/knot_scan.hpp"

namespace ordhinge::hinge {
namespace {

constexpr float kFullWidth = 1;  // in SDs. The ridge is on a narrower ramp's height, not its slope.
constexpr float kQuadrantRidge = 1;

// Each cell's sums, for a change of the score that is multiplied by `parent`.
std::vector<BinSums> sum_cells(const Proposer& proposer, int j, const Piece& parent) {
  const Design& design = proposer.design;
  const Cells& cells = proposer.cells[j];
  std::vector<BinSums> sums(cells.size());
  for_each_block(proposer.quadratic.rows(), [&](Rows block) {
    float w[kBlockRows], slope[kBlockRows];
    std::fill_n(slope, block.size(), 1.0f);
    design.multiply({parent, {}}, block, slope);
    for (Index i = 0, row = block.begin; row < block.end; ++i, ++row) {
      w[i] = proposer.quadratic.curvatures[row] * slope[i] * slope[i];
      slope[i] *= -proposer.quadratic.residuals[row];
    }
    add_to_bins<Cells::kMost>(design.features[j].x.data() + block.begin,
                              cells.of_row.data() + block.begin, w, slope, block.size(),
                              cells.size(), &sums[0].w);
  });
  return sums;
}

}  // namespace

Piece Proposer::slope(int j, Piece::Kind kind, float low, float high) const {
  const float width = high - low;
  return {kind, j, low, high,
          1 / (design.features[j].two_valued ? width : std::min(width, kFullWidth))};
}

Proposals Proposer::propose(int j, const Piece& parent) const {
  const Feature& feature = design.features[j];
  const std::vector<float>& edges = cells[j].edges;
  const std::vector<BinSums> bins = sum_cells(*this, j, parent);
  const int last = cells[j].size() - 1;
  double weight = 1e-300, residual = 0;
  for (const BinSums& bin : bins) weight += bin.w, residual += bin.z;
  const double mean = residual / weight, inverse = 1 / weight;

  Proposals best;
  for (const int cell : cells[j].shared) {
    // Only a step at one end leaves a curve monotone.
    if (feature.shape.direction != 0 && cell != 0 && cell != last) continue;
    const double w = bins[cell].w, score = bins[cell].z - mean * w;
    const double gain = score * score / (w - w * w * inverse + ridge) / 2;
    if (gain > best[kStep].gain) best[kStep] = {{Piece::kAt, j, edges[cell], edges[cell]}, gain};
  }
  if (feature.is_factor()) return best;

  // Sums of w h, w h^2 and h times the centred residual, for the hinge h = [x - edge]+.
  double sums[Cells::kMost], squares[Cells::kMost], scores[Cells::kMost], gains[Cells::kMost];
  BinSums above{};
  for (int cell = last; cell >= 0; --cell) {
    const double knot = edges[cell];
    sums[cell] = above.wx - knot * above.w;
    squares[cell] = above.wxx - knot * (2 * above.wx - knot * above.w);
    scores[cell] = above.zx - knot * above.z - mean * sums[cell];
    above += bins[cell];
  }
  // A ramp is the difference of two hinges.
  const double direction = parent.kind == Piece::kOne ? feature.shape.direction : 0;
  const auto gain = [&](int from, int to) {
    const double width = double(edges[to]) - edges[from];
    const double sum = sums[from] - sums[to], score = scores[from] - scores[to];
    const double spread = squares[from] - squares[to] - 2 * width * sums[to] - sum * sum * inverse;
    const double span = feature.two_valued || width < kFullWidth ? width : kFullWidth;
    const double value = score * score / ((spread > 0 ? spread : 0) + ridge * span * span) / 2;
    return score * direction < 0 ? 0 : value;
  };
  const auto consider = [&](Form form, Piece::Kind kind, int from, int to) {
    if (const double value = gain(from, to); value > best[form].gain) {
      best[form] = {slope(j, kind, edges[from], edges[to]), value};
    }
  };
  if (last > 0) consider(kHinge, Piece::kRise, 0, last);
  if (feature.shape.linear) return {best[kHinge]};
  int lowest_end = 1;  // a slope needs enough rows beyond its knots
  while (lowest_end < last && edges[lowest_end] < feature.allowed.left) ++lowest_end;
  for (int to = lowest_end; to < last; ++to) consider(kHinge, Piece::kFall, 0, to);
  for (int from = 1; from < last && edges[from] <= feature.allowed.right; ++from) {
    consider(kHinge, Piece::kRise, from, last);
    const int first = std::max(from + 1, lowest_end);
    double highest = 0;
#pragma omp simd reduction(max : highest)
    for (int to = first; to < last; ++to) {
      gains[to] = gain(from, to);
      highest = gains[to] > highest ? gains[to] : highest;
    }
    if (highest <= best[kRamp].gain) continue;
    consider(kRamp, Piece::kRise, from, int(std::max_element(gains + first, gains + last) - gains));
  }
  return best;
}

Lead Proposer::screen(int first, int second) const {
  constexpr int kSide = Cells::kMostCoarse;
  using Table = Eigen::Array<float, kSide, kSide>;  // second x first
  using Two = Eigen::Array2f;
  // Four copies, so that neighbouring rows of one cell do not wait for each other.
  Two copies[4][kSide * kSide];
  for (auto& copy : copies) std::fill_n(copy, kSide * kSide, Two::Zero());
  const std::uint8_t *a = cells[first].coarse_of_row.data(),
                     *b = cells[second].coarse_of_row.data();
  for_each_block(quadratic.rows(), [&](Rows block) {
    std::uint8_t joint[kBlockRows];
    float terms[kBlockRows][2];
    for (Index i = 0, row = block.begin; row < block.end; ++i, ++row) {
      joint[i] = std::uint8_t(a[row] * kSide + b[row]);
      terms[i][0] = quadratic.curvatures[row], terms[i][1] = quadratic.residuals[row];
    }
    for (Index i = 0; i < block.size(); i += 4) {
      for (Index k = 0; k < 4; ++k) copies[k][joint[i + k]] += Eigen::Map<const Two>(terms[i + k]);
    }
  });

  // For each pair of cuts, the sums in the four quadrants. A cut parts the cells up to it from the
  // rest or, in a factor, its own cell from the rest.
  const auto quadrants = [&](int which) {
    Table both;
    for (int k = 0; k < kSide * kSide; ++k) {
      both(k) =
          copies[0][k][which] + copies[1][k][which] + copies[2][k][which] + copies[3][k][which];
    }
    const float all = both.sum();
    Eigen::Array<float, 1, kSide> in_first = both.colwise().sum();
    Eigen::Array<float, kSide, 1> in_second = both.rowwise().sum();
    for (int k = 1; k < kSide; ++k) {
      if (!design.features[first].is_factor())
        both.col(k) += both.col(k - 1), in_first[k] += in_first[k - 1];
      if (!design.features[second].is_factor())
        both.row(k) += both.row(k - 1), in_second[k] += in_second[k - 1];
    }
    const Table first_only = (-both).rowwise() + in_first;
    const Table second_only = (-both).colwise() + in_second;
    return std::array<Table, 4>{both, first_only, second_only,
                                all - both - first_only - second_only};
  };
  const auto weights = quadrants(0), residuals = quadrants(1);
  Table contrast = Table::Zero(), variance = Table::Zero();
  for (int k = 0; k < 4; ++k) {
    const Table inverse = (weights[k].max(0.0f) + kQuadrantRidge).inverse();
    contrast += (k == 0 || k == 3 ? 1.0f : -1.0f) * residuals[k] * inverse, variance += inverse;
  }
  const Table gains = contrast.square() / variance / 2;
  const std::vector<int>& ends = cells[first].coarse_ends;
  Index row = 0, cut = 0;
  const double gain = gains.topLeftCorner(cells[second].coarse_ends.size() - 1, ends.size() - 1)
                          .maxCoeff(&row, &cut);
  const float* edge = &cells[first].edges[ends[cut]];
  return {design.features[first].is_factor() ? Piece{Piece::kAt, first, edge[0], edge[0]}
                                             : slope(first, Piece::kRise, edge[0], edge[1]),
          second, gain};
}

}  // namespace ordhinge::hinge
