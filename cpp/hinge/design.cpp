#include "hinge/design.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/products.hpp"

namespace ordhinge::hinge {
namespace {

constexpr Index kFeaturesAtOnce = 16;  // so that each cache line of a C-ordered input is read once

constexpr double kFlatWeight = 5;     // on the flat side of an inner knot
constexpr double kAlmost = 1 - 1e-9;  // so that rounding in the weights does not move a knot

struct Entry {
  std::uint32_t key, row;
};

// Orders as the float does.
std::uint32_t sort_key(float value) {
  std::uint32_t bits;
  value += 0.0f;  // -0 becomes 0
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ (bits >> 31 ? ~0u : 1u << 31);
}

// A radix sort, which keeps the time linear in the rows.
void sort_entries(std::vector<Entry>& entries) {
  std::vector<Entry> other(entries.size());
  std::uint32_t starts[4][257] = {};
  for (const Entry entry : entries) {
    for (int digit = 0; digit < 4; ++digit) ++starts[digit][(entry.key >> 8 * digit & 255) + 1];
  }
  for (int digit = 0; digit < 4; ++digit) {
    std::uint32_t* start = starts[digit];
    for (int value = 1; value < 256; ++value) start[value] += start[value - 1];
    for (const Entry entry : entries) other[start[entry.key >> 8 * digit & 255]++] = entry;
    entries.swap(other);
  }
}

// The candidates are the extremes, and weighted quantiles of the range of inner knots.
void place_candidates(Feature& feature, Index rows, const double* weights, double total,
                      Support support) {
  std::vector<Entry> sorted;
  sorted.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    if (!weights || weights[row] > 0) sorted.push_back({sort_key(feature.x[row]), unsigned(row)});
  }
  sort_entries(sorted);
  const Index count = Index(sorted.size());
  const auto weight = [&](Index i) { return weights ? weights[sorted[i].row] : 1.0; };
  const auto value = [&](Index i) { return feature.x[sorted[i].row]; };

  // The first position from one end with `wanted` weight strictly before it, and that weight.
  const auto past = [&](Index at, Index step, double wanted) {
    double passed = 0;
    do passed += weight(at), at += step;
    while (at >= 0 && at < count &&
           (passed < kAlmost * wanted || sorted[at].key == sorted[at - step].key));
    return std::pair(at, passed);
  };
  const auto outermost = [&](double wanted) -> Knots {
    return {value(std::min(past(0, 1, wanted).first, count - 1)),
            value(std::max<Index>(past(count - 1, -1, wanted).first, 0))};
  };
  feature.allowed = outermost(support.least), feature.usual = outermost(support.usual);

  const double flat_weight = std::min(support.least, kFlatWeight);
  auto [first, below] = past(0, 1, flat_weight);
  const auto [last, above] = past(count - 1, -1, flat_weight);
  Grid& grid = feature.grid;
  grid.append(value(0));
  if (first <= last && !feature.shape.linear) {
    constexpr int steps = Grid::kMost - 3;
    const double span = total - below - above;
    double passed = weight(first);
    for (int step = 0; step < steps; ++step) {
      while (first < last && passed * steps < kAlmost * span * step) passed += weight(++first);
      grid.append(value(first));
    }
    grid.append(value(last));
  }
  grid.append(value(count - 1));
}

}  // namespace

double Input::operator()(Index row, Index feature) const {
  const auto read = [&](auto value) {
    std::memcpy(&value, data + row * row_stride + feature * feature_stride, sizeof value);
    return double(value);
  };
  return single ? read(0.0f) : read(0.0);
}

int Grid::find(float knot) const {
  return int(std::lower_bound(knots.begin(), knots.begin() + size - 1, knot) - knots.begin());
}

void Grid::assign(const float* x, Index count, std::uint8_t* bins) const {
  float edges[kMost - 1];
  for (int b = 0; b < kMost - 1; ++b) edges[b] = b < size - 1 ? knots[b] : float(kInfinity);
  for_each_block({0, count}, [&](Rows block) {
    int passed[kBlockRows];
    for (Index i = 0; i < block.size(); ++i) {
      passed[i] = 0;
#pragma GCC unroll 32
      for (const float edge : edges) passed[i] += x[block.begin + i] > edge;
    }
    std::copy_n(passed, block.size(), bins + block.begin);
  });
}

bool Feature::is_free(Knots knots, int slot) const {
  if (slot == kLeft) return knots.left > minimum();
  if (slot == kRight) return knots.right < maximum();
  // With a knot at an extreme, a middle slope would give one curve two descriptions.
  return shape.middle && knots.left < knots.right && inner(knots.left) && inner(knots.right);
}

Design::Design(const Input& input, const double* weights, const std::vector<Shape>& shapes,
               Support support, Execution& execution)
    : input(input), weights(weights), features(input.features) {
  const auto weight = [&](Index row) { return weights ? weights[row] : 1.0; };
  double& total = total_weight;
  Index origin = 0;  // a row with weight
  for (Index row = input.rows; row-- > 0;) {
    total += weight(row);
    if (weight(row) > 0) origin = row;
  }

  execution.for_each(ceil_div(input.features, kFeaturesAtOnce), [&](Index task, int) {
    const Index first = task * kFeaturesAtOnce;
    const Index count = std::min(kFeaturesAtOnce, input.features - first);
    Feature* group = &features[first];
    const auto for_each_column = [&](auto&& body) {
      for_each_block({0, input.rows}, [&](Rows block) {
        for (Index j = 0; j < count; ++j) {
          double centred[kBlockRows];
          for (Index row = block.begin; row < block.end; ++row) {
            centred[row - block.begin] =
                weight(row) > 0 ? input(row, first + j) - group[j].centre : 0;
          }
          body(j, block, centred);
        }
      });
      execution.check();
    };
    // Moments about a data value leave a constant column exactly 0.
    double sums[kFeaturesAtOnce] = {}, squares[kFeaturesAtOnce] = {};
    for (Index j = 0; j < count; ++j) group[j].centre = input(origin, first + j);
    for_each_column([&](Index j, Rows block, const double* centred) {
      double sum = 0, square = 0;
#pragma omp simd reduction(+ : sum, square)
      for (Index i = 0; i < block.size(); ++i) {
        const double weighted = weight(block.begin + i) * centred[i];
        sum += weighted, square += weighted * centred[i];
      }
      sums[j] += sum, squares[j] += square;
    });
    for (Index j = 0; j < count; ++j) {
      const double mean = sums[j] / total, variance = squares[j] / total - mean * mean;
      if (!std::isfinite(variance)) {
        throw std::invalid_argument("A feature's values are too large to square; rescale it.");
      }
      group[j].centre += mean;
      group[j].scale = variance > 0 ? std::sqrt(variance) : 1;
      group[j].x.resize(padded(input.rows));
    }
    for_each_column([&](Index j, Rows block, const double* centred) {
      const double factor = 1 / group[j].scale;
      float* x = group[j].x.data() + block.begin;
      for (Index i = 0; i < block.size(); ++i) x[i] = float(centred[i] * factor);
    });
  });

  execution.for_each(input.features, [&](Index j, int) {
    features[j].shape = shapes[j];
    place_candidates(features[j], input.rows, weights, total, support);
    execution.check();
  });
  execution.for_each(input.features, [&](Index j, int) {
    Feature& feature = features[j];
    if (!feature.bends()) return;
    feature.bins.resize(feature.x.size());
    feature.grid.assign(feature.x.data(), Index(feature.x.size()), feature.bins.data());
  });
}

Sides<double> Design::in_input_units(Index j, Knots knots) const {
  const Feature& feature = features[j];
  const auto convert = [&](float knot) {
    for (Index row = 0; row < input.rows; ++row) {
      if (feature.x[row] == knot && (!weights || weights[row] > 0)) return input(row, j);
    }
    return feature.centre + feature.scale * knot;
  };
  const double left = convert(knots.left);
  return {left, std::max(left, convert(knots.right))};
}

Extent Design::extent(Index j, Sides<double> input_knots) const {
  const Feature& feature = features[j];
  const auto standard = [&](double knot) {
    return float((knot - feature.centre) * (1 / feature.scale));
  };
  const Knots knots{standard(input_knots.left), standard(input_knots.right)};
  const float* x = feature.x.data();
  double below = 0, between = 0, above = 0;
#pragma omp simd reduction(+ : below, between, above)
  for (Index row = 0; row < input.rows; ++row) {
    const double weight = weights ? weights[row] : 1;
    const double left = x[row] < knots.left ? weight : 0, right = x[row] > knots.right ? weight : 0;
    below += left, above += right, between += weight - left - right;
  }
  return {in_input_units(j, {feature.minimum(), feature.maximum()}), below, between, above};
}

}  // namespace ordhinge::hinge
