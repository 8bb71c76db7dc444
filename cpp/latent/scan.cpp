#include "latent/scan.hpp"

#include "support/products.hpp"

namespace ordhinge::latent {
namespace {

constexpr Index kScanBlock = 48;
constexpr Index kMostFound = 8;    // for a node, in one scan
constexpr float kLeastSquare = 5;  // of z

// The best new partners of node i, from the products of its residuals with every node's values.
std::vector<std::int32_t> partners(const Graph& graph, Index i, double* products) {
  const Regression& node = graph.node(i);
  // A neighbour's neighbour is partly explained by that neighbour, so its product counts for more.
  for (const Index k : node.predictors) {
    for (const Index j : graph.node(k).predictors) {
      const Regression& far = graph.node(j);
      products[j] *= std::sqrt(far.inside(far.place_of(k)).response / far.residual_squares());
    }
  }
  std::vector<std::pair<float, std::int32_t>> found;
  const double scale = graph.freedom(i) / node.residual_squares();
  for (Index j = 0; j < (i < graph.variables() ? graph.size() : graph.variables()); ++j) {
    const float square = float(scale * products[j] * products[j]), size = graph.squares()[j];
    if (square > kLeastSquare * size && j != i) found.emplace_back(-square / size, std::int32_t(j));
  }
  std::vector<std::int32_t> best(std::min(kMostFound, Index(found.size())));
  std::partial_sort(found.begin(), found.begin() + best.size(), found.end());
  for (std::size_t k = 0; k < best.size(); ++k) best[k] = found[k].second;
  return best;
}

}  // namespace

void scan_pairs(const Graph& fitted, Graph& graph, Execution& execution) {
  const Index p = fitted.size();
  std::vector<const float*> values(p), residuals(p);
  for (Index j = 0; j < p; ++j) values[j] = fitted.values[j], residuals[j] = fitted.residual(j);
  std::vector<std::vector<std::int32_t>> best(p);
  const auto scan = [&](Index block, int) {
    const Index first = block * kScanBlock, count = std::min(kScanBlock, p - first);
    std::vector<double> products(p * count);
    add_dots(values.data(), p, &residuals[first], count, Rows{0, fitted.values.length()},
             products.data(), p);
    for (Index k = 0; k < count; ++k)
      best[first + k] = partners(fitted, first + k, &products[k * p]);
    execution.check();
  };
  execution.for_each(ceil_div(p, kScanBlock), scan, p > 300);
  graph.prune();
  for (Index i = 0; i < p; ++i) {
    for (const Index j : best[i]) graph.candidate(i, j);
  }
}

void scan_smoothed(Chain& chain, Execution& execution) {
  Structure smooth = chain.structure;
  smooth.refit(chain.smoothed(), chain.random);
  scan_pairs(smooth.graph, chain.structure.graph, execution);
}

}  // namespace ordhinge::latent
