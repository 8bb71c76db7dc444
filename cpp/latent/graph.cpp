#include "latent/graph.hpp"

namespace ordhinge::latent {

Graph::Graph(Index rows, Index nodes, const GraphOptions& options)
    : values(rows, nodes),
      options_(options),
      most_neighbours_(std::clamp<Index>(rows / 4, 1, kMostPredictors)),
      rows_(double(rows)),
      squares_(nodes),
      residuals_(rows, nodes),
      nodes_(nodes),
      edges_(nodes),
      slab_(2.5 / std::sqrt(double(rows)), 0.7),
      odds_(1.0 / double(options.variables)) {}

void Graph::fit(double freedom) {
  freedom_ = freedom;
  for (Index j = 0; j < size(); ++j) changed(j);
  for (Index j = 0; j < size(); ++j) fit_node(j);
}

void Graph::weigh_rows() {
  // The mean product of two nodes' squared residuals, which is 1 + 2 r^2 if the rows are alike.
  const double p = double(variables());
  Eigen::ArrayXf sums = Eigen::ArrayXf::Zero(values.length());
  double own = 0, linked = 0;
  for (Index j = 0; j < variables(); ++j) {
    const auto shares = residuals_.matrix().col(j).array().square() / nodes_[j].residual_squares();
    sums += shares, own += shares.square().sum();
  }
  for (const Pair& pair : pairs_) {
    if (pair.linked && pair.second < variables()) linked += 4 * pair.correlation * pair.correlation;
  }
  const double products = freedom_ * (sums.cast<double>().square().sum() - own);
  if (p > 1) unevenness_ = float(std::max((products - linked) / (p * (p - 1)), 1.0));
}

Pair& Graph::candidate(Index i, Index j) {
  const auto [first, second] = std::minmax(i, j);
  const auto [found, is_new] = places_.try_emplace(first * size() + second, pairs_.size());
  if (is_new) pairs_.push_back({std::int32_t(first), std::int32_t(second)});
  return pairs_[found->second];
}

bool Graph::set_link(Pair& pair, bool linked) {
  if (pair.linked == linked || (linked && (full(pair.first) || full(pair.second)))) return false;
  pair.linked = linked;
  for (const auto& [j, other] :
       {std::pair(pair.first, pair.second), std::pair(pair.second, pair.first)}) {
    auto& neighbours = nodes_[j].predictors;
    if (linked) {
      neighbours.push_back(other);
      edges_[j].push_back(std::int32_t(&pair - pairs_.data()));
    } else {
      const Index place = nodes_[j].place_of(other);
      neighbours.erase(neighbours.begin() + place);
      edges_[j].erase(edges_[j].begin() + place);
    }
  }
  return true;
}

void Graph::prune() {
  const std::vector<Pair> before = std::exchange(pairs_, {});
  places_.clear();
  for (const Pair& pair : before) {
    if (pair.linked || pair.proposed || pair.recent > 0.01f) {
      candidate(pair.first, pair.second) = pair;
    }
  }
  for (Index j = 0; j < size(); ++j) {
    for (Index k = 0; k < nodes_[j].size(); ++k) {
      edges_[j][k] = std::int32_t(&candidate(j, nodes_[j].predictors[k]) - pairs_.data());
    }
  }
}

// Each end's regression estimates the pair's partial correlation. It is the more precise, the more
// of the other end's variance is left by its own neighbours: a leaf tells more than its hub.
Graph::Evidence Graph::weigh(const Pair& pair, const Partial& forward,
                             const Partial& backward) const {
  const float rows = this->rows(pair.first, pair.second);
  const float r1 = forward.evidence(), r2 = backward.evidence();
  const float f1 = std::max(forward.predictor / backward.response, 1.01f);
  const float f2 = std::max(backward.predictor / forward.response, 1.01f);
  if (options_.combine != Combine::kPooled) {
    const bool first = (std::fabs(r1) > std::fabs(r2)) == (options_.combine == Combine::kEither);
    const float f = first ? f1 : f2;
    const bool opposed = options_.combine == Combine::kBoth && r1 * r2 < 0;
    return {opposed ? 0 : (first ? r1 : r2) / std::sqrt(f), rows * f};
  }
  // The best weights, as the two estimates have variances 1 / f and covariance 1 / (f1 f2).
  const float w1 = (f1 - 1) / (f1 + f2 - 2), w2 = 1 - w1;
  return {w1 * r1 / std::sqrt(f1) + w2 * r2 / std::sqrt(f2),
          rows * f1 * f2 * (f1 + f2 - 2) / (f1 * f2 - 1)};
}

// A node with many edges is the more likely to have another, as far as degrees are uneven.
double Graph::taste(Index j, Index degree) const {
  return j < variables() ? (evenness_ + double(degree)) / (evenness_ + mean_degree_) : 1;
}

void Graph::redraw(Pair& pair, Random& random) {
  const Index i = pair.first, j = pair.second;
  const Regression &first = nodes_[i], &second = nodes_[j];
  Partial forward, backward;
  if (pair.linked) {
    forward = first.inside(first.place_of(j));
    backward = second.inside(second.place_of(i));
  } else {
    const float ij = dot(residuals_[i], values[j], values.length());
    const float ji = dot(residuals_[j], values[i], values.length());
    // Most candidates show nothing even at the most generous scale, and need no more arithmetic.
    const float most = std::max(ij * ij, ji * ji) * float(freedom_);
    if (!fixed() && most < 2 * first.residual_squares() * second.residual_squares()) {
      pair.chance = pair.z = 0;
      return;
    }
    forward = first.outside(values, squares_.data(), j, ij);
    backward = second.outside(values, squares_.data(), i, ji);
  }
  const Evidence evidence = weigh(pair, forward, backward);
  if (std::fabs(evidence.estimate) < floor) {
    pair.chance = 0;
    if (set_link(pair, false)) fit_node(i), fit_node(j);
    return;
  }
  Slab::Parts parts;
  const double odds = odds_ * taste(i, first.size() - pair.linked) *
                      taste(j, second.size() - pair.linked) *
                      slab_.bayes_factor(evidence.estimate, evidence.precision, parts);
  // A pair that has fewer occasions to be linked gets better odds at each, so it is linked as
  // often.
  pair.chance = fixed() ? 1 : float(odds / (pair.attention + odds));
  pair.z = evidence.estimate * std::sqrt(evidence.precision);
  const float slopes =
      forward.product * backward.product / (forward.predictor * backward.predictor);
  pair.correlation = std::copysign(std::sqrt(std::clamp(slopes, 0.f, 0.9999f)), evidence.estimate);
  if (fixed()) return;
  const bool linked = random.uniform() < pair.chance;
  if (linked) pair.part = std::uint8_t(Slab::draw_part(parts, random));
  if (set_link(pair, linked)) fit_node(i), fit_node(j);
}

void Graph::redraw_edges(Random& random) {
  const Index count = Index(pairs_.size()), start = random.below(count);
  for (Index k = 0; k < count; ++k) {
    Pair& pair = pairs_[k + start < count ? k + start : k + start - count];
    if (pair.linked || pair.attention == 1 || random.uniform() < pair.attention) {
      redraw(pair, random);
    } else {
      pair.chance = 0;
    }
    pair.recent += 0.1f * (pair.chance - pair.recent);
  }
  learn_priors(random);
}

void Graph::learn_priors(Random& random) {
  Slab::Parts counts{};
  double edges = 0, squared_degrees = 0;
  for (const Pair& pair : pairs_) {
    if (pair.linked && pair.second < variables()) ++counts[pair.part], ++edges;
  }
  slab_.learn(counts, random);
  const double p = double(variables()), all = p * (p - 1) / 2;
  // Where links are hard to see, about this share of them ever become candidates.
  constexpr double kReached = 0.8;
  odds_ = std::min(random.gamma(edges + 0.5) / kReached / (all - edges + p), 0.5);
  for (Index j = 0; j < variables(); ++j) {
    squared_degrees += double(nodes_[j].size() * nodes_[j].size());
  }
  // Degrees are taken as negative binomial, whose variance is mean + mean^2 / evenness.
  const double mean = mean_degree_ = 2 * edges / p;
  const double excess = std::max(squared_degrees / p - mean * mean - mean, 0.0);
  evenness_ = std::max((mean * mean + 1) / (excess + 0.1 * (mean * mean + 1)), 1.0);
}

double Graph::price_of_sizes() const {
  double price = 0;
  for (const Pair& pair : pairs_) {
    // The second term is that of choosing the part.
    if (pair.linked) price += 0.5 * std::log1p(freedom_ * slab_.variance(pair.part)) + 1.4;
  }
  return price;
}

std::optional<Slide> Graph::offer_slide(Index j, Random& random) const {
  const Regression& node = nodes_[j];
  if (fixed() || node.size() == 0) return {};
  const Index place = random.below(node.size()), from = node.predictors[place];
  const Regression& middle = nodes_[from];
  if (middle.size() < 2) return {};
  Index way = random.below(middle.size() - 1);
  way += way >= middle.place_of(j);
  const Index to = middle.predictors[way], degree = nodes_[to].size();
  if (std::min(j, to) >= variables() || full(to) || node.has(to)) return {};
  const float ratio =
      std::copysign(std::sqrt(squares_[from] / squares_[to]), middle.coefficient(way));
  const double odds = taste(to, degree) / taste(from, middle.size() - 1);
  return Slide{j, place, from, to, ratio, odds * double(middle.size() - 1) / double(degree)};
}

void Graph::accept(const Slide& slide) {
  Pair& old = pairs_[edges_[slide.node][slide.place]];
  const int part = slide.ratio > 0 ? old.part : Slab::opposite(old.part);
  set_link(old, false);
  Pair& pair = candidate(slide.node, slide.to);
  pair.part = std::uint8_t(part);
  set_link(pair, true);
  for (const Index k : {slide.node, slide.from, slide.to}) fit_node(k);
}

float Graph::draw_node(Index j, Random& random, float* coefficients) const {
  const Regression& node = nodes_[j];
  const float drawn = node.residual_squares() / float(2 * random.gamma(cells(j) / 2));
  float means[kMostPredictors], variances[kMostPredictors];
  for (Index k = 0; k < node.size(); ++k) {
    // A coefficient is the partial correlation times the ratio of the two residual spreads.
    const float ratio = node.residual_squares() / nodes_[node.predictors[k]].residual_squares();
    const int part = pairs_[edges_[j][k]].part;
    means[k] = fixed() ? 0 : slab_.mean(part) * std::sqrt(ratio);
    variances[k] = (fixed() ? 0.5f : slab_.variance(part)) * ratio;
  }
  node.draw(drawn, means, variances, random, coefficients);
  return drawn;
}

}  // namespace ordhinge::latent
