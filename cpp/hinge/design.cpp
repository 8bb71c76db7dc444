#include "hinge/design.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace ordhinge::hinge {
namespace {

constexpr double kFlatWeight = 5;  // on the flat side of an inner knot

// The candidates are the extremes, and weighted quantiles of the range of inner knots.
void place_candidates(Feature& feature, const Distribution& values, Support support) {
  const auto value = [&](Index i) {
    return feature.standardise(values[std::clamp<Index>(i, 0, values.size() - 1)].x);
  };
  const auto outermost = [&](double wanted) -> Knots {
    return {value(values.first_past(wanted)), value(values.last_before(wanted))};
  };
  feature.allowed = outermost(support.least), feature.usual = outermost(support.usual);

  const double flat_weight = std::min(support.least, kFlatWeight);
  const Index first = values.first_past(flat_weight), last = values.last_before(flat_weight);
  Grid& grid = feature.grid;
  grid.append(value(0));
  if (first <= last && !feature.shape.linear) {
    constexpr int steps = Grid::kMost - 3;
    const double below = values.below(first), span = values.below(last + 1) - below;
    for (int step = 0; step < steps; ++step) {
      grid.append(value(std::max(first, values.first_past(below + span * step / steps) - 1)));
    }
    grid.append(value(last));
  }
  grid.append(value(values.size() - 1));
}

void read_number(const Design& design, Feature& feature, Support support) {
  Distribution values = design.input.distribution(feature.column, design.weights);
  const Bulk bulk = values.find_bulk();
  values.limit(bulk.limits);
  feature.centre = bulk.centre, feature.scale = bulk.scale, feature.limits = bulk.limits;
  feature.median = feature.standardise(bulk.median);
  feature.two_valued = values.size() == 2;
  for (Index row = 0; row < design.input.rows; ++row) {
    const double value = design.input(row, feature.column);
    if (std::isnan(value)) feature.blank_weight += design.weight(row);
    feature.x[row] = std::isnan(value) ? feature.median : feature.standardise(value);
  }
  place_candidates(feature, values, support);
  if (!feature.bends()) return;
  feature.bins.resize(feature.x.size());
  feature.grid.assign(feature.x.data(), Index(feature.x.size()), feature.bins.data());
}

void read_factor(const Design& design, Feature& feature) {
  const int blank = feature.shape.levels;
  for (Index row = 0; row < design.input.rows; ++row) {
    const double code = design.input(row, feature.column);
    if (code < 0 || code >= blank) throw std::invalid_argument("A level's code is out of range.");
    feature.x[row] = float(std::isnan(code) ? blank : int(code));
    if (std::isnan(code)) feature.blank_weight += design.weight(row);
  }
  feature.grid.append(0);
}

// It is not standardised, which would leave the effect of a few blanks almost free of the ridge.
Feature make_marker(const Design& design, Index column) {
  Feature marker;
  marker.column = column, marker.limits = {0, 1};
  marker.two_valued = true;
  marker.x.resize(padded(design.input.rows));
  for (Index row = 0; row < design.input.rows; ++row) {
    if (std::isnan(design.input(row, column))) marker.x[row] = 1;
  }
  marker.grid.append(0), marker.grid.append(1);
  marker.allowed = marker.usual = {1, 0};
  return marker;
}

// Every level is shrunk toward their common mean, so that none is special and a rare one cannot
// stray. With two levels of equal size, that is the ridge on a standardised 0/1 column.
void add_levels(Design& design, Feature& feature, const int* signs) {
  const int count = feature.shape.levels;
  feature.first_level = Index(design.levels.size());
  design.levels.resize(feature.first_level + count + 1);
  Level* levels = &design.levels[feature.first_level];
  for (Index row = 0; row < design.input.rows; ++row) {
    levels[Index(feature.x[row])].weight += design.weight(row);
  }
  design.combinations.add_factor(feature.x, feature.first_level, count + 1);
  double alike = 0;  // the chance that two rows share their level
  for (int k = 0; k <= count; ++k) alike += std::pow(levels[k].weight / design.total_weight, 2);
  const bool any_sign = std::any_of(signs, signs + count, [](int sign) { return sign != 0; });
  for (int k = 0; k <= count; ++k) {
    levels[k].ridge_share = std::max(1 - alike, 0.5);
    levels[k].sign = k < count ? signs[k] : 0, levels[k].signed_factor = any_sign;
  }
  const auto has_rows = [](const Level& level) { return level.weight > 0; };
  std::find_if(levels, levels + count, has_rows)->reference = true;  // or else the blank
}

}  // namespace

double Input::operator()(Index row, Index feature) const {
  const auto read = [&](auto value) {
    std::memcpy(&value, data + row * row_stride + feature * feature_stride, sizeof value);
    return double(value);
  };
  return single ? read(0.0f) : read(0.0);
}

Distribution Input::distribution(Index feature, const double* weights) const {
  std::vector<double> values(rows);
  for (Index row = 0; row < rows; ++row) values[row] = (*this)(row, feature);
  return {values, weights,
          single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon()};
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
               const std::vector<int>& level_signs, Support support, Execution& execution)
    : input(input), weights(weights), features(input.features) {
  for (Index row = 0; row < input.rows; ++row) total_weight += weight(row);
  execution.for_each(input.features, [&](Index j, int) {
    Feature& feature = features[j];
    feature.shape = shapes[j], feature.column = j;
    feature.x.resize(padded(input.rows));
    feature.is_factor() ? read_factor(*this, feature) : read_number(*this, feature, support);
    execution.check();
  });
  const int* signs = level_signs.data();
  for (Index j = 0; j < Index(features.size()); ++j) {
    if (features[j].is_factor()) {
      add_levels(*this, features[j], signs);
      signs += features[j].shape.levels;
      continue;
    }
    numbers.push_back(j);
    if (features[j].blank_weight > 0 && features[j].blank_weight < total_weight) {
      features[j].marker = Index(features.size());
      features.push_back(make_marker(*this, j));
    }
  }
  combinations.spread();
}

double Design::in_input_units(Index j, float knot) const {
  const Feature& feature = features[j];
  if (knot <= feature.minimum()) return feature.limits.left;
  if (knot >= feature.maximum()) return feature.limits.right;
  for (Index row = 0; row < input.rows; ++row) {
    if (feature.x[row] == knot && weight(row) > 0 && !std::isnan(input(row, j)))
      return input(row, j);
  }
  return feature.centre + feature.scale * knot;
}

Extent Design::extent(Index j, Sides<double> input_knots) const {
  const Feature& feature = features[j];
  const Knots knots{feature.standardise(input_knots.left), feature.standardise(input_knots.right)};
  const float* x = feature.x.data();
  double below = 0, between = 0, above = 0;
#pragma omp simd reduction(+ : below, between, above)
  for (Index row = 0; row < input.rows; ++row) {
    const double weight = weights ? weights[row] : 1;
    const double left = x[row] < knots.left ? weight : 0, right = x[row] > knots.right ? weight : 0;
    below += left, above += right, between += weight - left - right;
  }
  double& with_blanks = feature.median < knots.left    ? below
                        : feature.median > knots.right ? above
                                                       : between;
  with_blanks = std::max(with_blanks - feature.blank_weight, 0.0);
  return {below, between, above};
}

double Design::mean(const Piece& piece) const {
  const Feature& feature = features[piece.feature];
  double sum = 0;
  for_each_block({0, input.rows}, [&](Rows block) {
    alignas(64) double values[kBlockRows];
    for (Index i = 0; i < block.size(); ++i) values[i] = weight(block.begin + i);
    piece.multiply(feature.x.data() + block.begin, block.size(), values);
    sum += Eigen::Map<Vector<double>, Eigen::Aligned64>(values, block.size()).sum();
  });
  const float blank = feature.is_factor() ? float(feature.shape.levels) : feature.median;
  const double rest = total_weight - feature.blank_weight;
  return rest > 0 ? (sum - feature.blank_weight * piece(blank)) / rest : 0;
}

}  // namespace ordhinge::hinge
