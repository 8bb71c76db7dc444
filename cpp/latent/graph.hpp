// The sparse graph of the latent residuals: each node is a regression on its neighbours.
#pragma once

#include <optional>
#include <unordered_map>

#include "latent/regression.hpp"
#include "latent/slab.hpp"

namespace ordhinge::latent {

// How the two ends of a pair count towards its edge.
enum class Combine { kPooled, kBoth, kEither };

struct GraphOptions {
  Index variables;        // the nodes after these are decoys
  const float* clumping;  // a pair's rows are worth 1 / (clumping[i] clumping[j]) of their number
  Combine combine;
  bool fixed = false;  // the edges are given, and only their sizes are sought
};

// A pair that may be linked. The figures are those of its last visit.
struct Pair {
  std::int32_t first, second;  // first < second
  bool linked = false;
  bool proposed = false;  // by the knockoff sweep, so it stays a candidate
  std::uint8_t part = 0;  // of the slab, while linked
  float chance = 0;       // of being linked, given the rest
  float recent = 0;       // a running mean of that
  float correlation = 0;  // the partial correlation, if it is linked
  float z = 0;
  float attention = 1;  // the share of the sweeps that visit it while it is unlinked
};

// An offer to move an edge of `node` from a neighbour to one of that neighbour's neighbours.
struct Slide {
  Index node, place, from, to;  // `place` is that of `from` among the node's neighbours
  float ratio;                  // of the new coefficient to the old
  double odds;                  // of the prior and of the reverse offer
};

class Graph {
 public:
  Graph(Index rows, Index nodes, const GraphOptions& options);

  // The latent values less their means, whitened. Call `fit` after changing them.
  Columns values;

  float floor = 0;  // no pair is linked whose partial correlation seems smaller

  // Fits every node, to values that have this many degrees of freedom.
  void fit(double freedom);

  // Redraws each candidate's edge given the others, and then the priors.
  void redraw_edges(Random& random);

  // Sets how often a candidate is visited, from its probability so far. Most are hopeless, and are
  // seldom worth the arithmetic.
  void attend(Index place, float probability) {
    pairs_[place].attention = std::min(1 / 16.f + 3 * std::sqrt(probability), 1.f);
  }

  // Some rows may vary more than others, in all columns at once. They then hold more than their
  // share of every product, and the rows count for less. This measures by how much.
  void weigh_rows();

  // Draws a node's coefficients, and returns a draw of its residual variance.
  float draw_node(Index j, Random& random, float* coefficients) const;

  // To be called when one node's values have changed. Its fit, and its neighbours', stay as they
  // are.
  void changed(Index j) { squares_[j] = dot(values[j], values[j], values.length()); }

  std::optional<Slide> offer_slide(Index j, Random& random) const;
  void accept(const Slide& slide);

  // Finds the pair, or adds it to the candidates.
  Pair& candidate(Index i, Index j);

  // Links or unlinks a pair, unless an end is full. Call `fit` afterwards.
  bool set_link(Pair& pair, bool linked);

  // Forgets the candidates that are unlinked, were not proposed, and have had no chance of late.
  void prune();

  // What the edges' sizes cost in log marginal likelihood, roughly.
  double price_of_sizes() const;

  Index size() const { return Index(nodes_.size()); }
  Index variables() const { return options_.variables; }
  bool fixed() const { return options_.fixed; }
  const std::vector<Pair>& pairs() const { return pairs_; }
  const Regression& node(Index j) const { return nodes_[j]; }
  const float* residual(Index j) const { return residuals_[j]; }
  const float* squares() const { return squares_.data(); }
  double freedom(Index j) const { return std::max(freedom_ - double(nodes_[j].size()), 2.0); }
  float variance(Index j) const { return nodes_[j].residual_squares() / float(cells(j)); }
  float clumping(Index i, Index j) const {
    return std::max(options_.clumping[i] * options_.clumping[j], 1.f) * unevenness_;
  }
  // How many independent rows the pair's partial correlation rests on.
  float rows(Index i, Index j) const { return float(freedom(i) + freedom(j)) / 2 / clumping(i, j); }

 private:
  struct Evidence {
    float estimate, precision;
  };
  Evidence weigh(const Pair& pair, const Partial& forward, const Partial& backward) const;
  double taste(Index j, Index degree) const;
  // The covariates' loadings are drawn, not fitted, so the residuals lose nothing to them.
  double cells(Index j) const { return std::max(rows_ - double(nodes_[j].size()), 2.0); }
  bool full(Index j) const { return nodes_[j].size() >= most_neighbours_; }
  void fit_node(Index j) {
    nodes_[j].fit(values, squares_.data(), values[j], squares_[j], residuals_[j]);
  }
  void redraw(Pair& pair, Random& random);
  void learn_priors(Random& random);

  GraphOptions options_;
  Index most_neighbours_;
  double rows_, freedom_ = 0;
  float unevenness_ = 1;
  std::vector<float> squares_;
  Columns residuals_;
  std::vector<Regression> nodes_;
  std::vector<std::vector<std::int32_t>> edges_;  // for each node, its predictors' pairs
  std::vector<Pair> pairs_;
  std::unordered_map<std::int64_t, std::int32_t> places_;  // in pairs_
  Slab slab_;
  double odds_, evenness_ = 2, mean_degree_ = 1;
};

}  // namespace ordhinge::latent
