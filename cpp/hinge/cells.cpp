#include "hinge/cells.hpp"

#include <numeric>

namespace ordhinge::hinge {
namespace {

constexpr double kQuantileCells = 40;
constexpr Index kMostShared = 100;
constexpr double kLeastSharedShare = 0.002;  // of the rows that are not at the mode

// The weight from which a value counts as shared by many rows.
double shared_weight(const Distribution& values) {
  std::vector<double> weights(values.size());
  for (Index i = 0; i < values.size(); ++i) weights[i] = values.weight(i);
  const double rest = values.total() - *std::max_element(weights.begin(), weights.end());
  const double least = std::max(kLeastSharedRows, kLeastSharedShare * rest);
  if (values.size() <= kMostShared) return least;
  std::nth_element(weights.begin(), weights.begin() + kMostShared, weights.end(), std::greater<>());
  return std::max(least, weights[kMostShared] * (1 + 1e-9));
}

// Returns the weight of each cell.
std::vector<double> cut_number(const Design& design, const Feature& feature, Cells& cells) {
  std::vector<double> weights;
  if (feature.two_valued || feature.minimum() == feature.maximum()) {
    cells.edges.assign(feature.grid.knots.begin(), feature.grid.knots.begin() + feature.grid.size);
    weights.assign(cells.size(), 1);
  } else {
    Distribution values = design.input.distribution(feature.column, design.weights);
    values.limit(feature.limits);
    const double many = shared_weight(values);
    double heavy = 0, passed = 0;  // a value that fills a cell leaves more cells for the others
    for (Index i = 0; i < values.size(); ++i) {
      if (values.weight(i) * kQuantileCells > values.total()) heavy += values.weight(i);
    }
    const double enough = (values.total() - heavy) / kQuantileCells;
    const auto is_shared = [&](Index i) { return values.weight(i) >= many; };
    for (Index i = 0; i < values.size(); ++i) {
      passed += values.weight(i);
      const bool ends = i == 0 || i + 1 == values.size() || is_shared(i) || is_shared(i + 1);
      const float edge = feature.standardise(values[i].x);
      if ((!ends && passed < enough) || (i > 0 && edge == cells.edges.back())) continue;
      if (cells.size() == Cells::kMost - 1 && edge < feature.maximum()) continue;
      if (is_shared(i) && passed == values.weight(i)) cells.shared.push_back(cells.size());
      cells.edges.push_back(edge), weights.push_back(std::exchange(passed, 0));
    }
  }
  float edges[Cells::kMost];
  std::fill(std::copy(cells.edges.begin(), cells.edges.end() - 1, edges), edges + Cells::kMost,
            float(kInfinity));
  for (std::size_t row = 0; row < feature.x.size(); ++row) {
    int cell = 0;
    for (int step = Cells::kMost / 2; step > 0; step /= 2) {
      cell += step * (feature.x[row] > edges[cell + step - 1]);
    }
    cells.of_row[row] = std::uint8_t(cell);
  }
  return weights;
}

void cut_factor(const Design& design, const Feature& feature, Cells& cells) {
  const Level* levels = &design.levels[feature.first_level];
  std::vector<int> order(feature.shape.levels + 1), cell_of(order.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return levels[a].weight > levels[b].weight; });
  for (const int code : order) {
    cell_of[code] = cells.size();
    if (cells.size() == Cells::kMost - 1 || levels[code].weight < kLeastSharedRows) continue;
    cells.shared.push_back(cells.size()), cells.edges.push_back(float(code));
  }
  cells.edges.push_back(-1);
  for (std::size_t row = 0; row < feature.x.size(); ++row) {
    cells.of_row[row] = std::uint8_t(cell_of[Index(feature.x[row])]);
  }
  for (int cell = 0; cell < std::min(cells.size(), Cells::kMostCoarse) - 1; ++cell) {
    cells.coarse_ends.push_back(cell);
  }
}

// Runs of about equal weight. Each takes its share of what the earlier ones left.
void join_cells(const std::vector<double>& weights, Cells& cells) {
  double left = std::accumulate(weights.begin(), weights.end(), 0.0), passed = 0;
  for (int cell = 0; cell + 1 < cells.size(); ++cell) {
    const int runs = Cells::kMostCoarse - int(cells.coarse_ends.size());
    passed += weights[cell];
    if (runs == 1 || (passed + weights[cell + 1] / 2) * runs < left) continue;
    cells.coarse_ends.push_back(cell);
    left -= std::exchange(passed, 0);
  }
}

}  // namespace

std::vector<Cells> cut_into_cells(const Design& design, Execution& execution) {
  std::vector<Cells> all(design.features.size());
  execution.for_each(Index(all.size()), [&](Index j, int) {
    const Feature& feature = design.features[j];
    Cells& cells = all[j];
    cells.of_row.resize(feature.x.size());
    feature.is_factor() ? cut_factor(design, feature, cells)
                        : join_cells(cut_number(design, feature, cells), cells);
    cells.coarse_ends.push_back(cells.size() - 1);
    std::uint8_t run_of[Cells::kMost];
    for (int cell = 0, run = 0; cell < cells.size(); ++cell) {
      run_of[cell] = std::uint8_t(run += cell > cells.coarse_ends[run]);
    }
    for (const std::uint8_t cell : cells.of_row) cells.coarse_of_row.push_back(run_of[cell]);
    execution.check();
  });
  return all;
}

}  // namespace ordhinge::hinge
