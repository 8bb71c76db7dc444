#include "discovery/separation.hpp"

#include <array>
#include <deque>
#include <numeric>

#include "discovery/graph.hpp"

namespace ordhinge::discovery {
namespace {

constexpr int kRevisions = 3;
constexpr double kLeastShift = 0.15;   // a path that moves z by less is left open
constexpr Index kMostNeighbours = 40;  // in one conditioning set
constexpr Index kWave = 256;           // candidates that are tested against one state of the graph

using BothWays = std::array<Association, 2>;

// One thread's tests.
class Tester {
 public:
  Tester(const Scores& scores, const Graph& graph)
      : partial_(scores),
        search_(graph, std::min(kMostNeighbours, (scores.design.rows - scores.adjusted) / 4)),
        least_(kLeastShift / std::sqrt(double(scores.design.rows))) {}

  double marginal(Index a, Index b) const { return std::fabs(partial_.correlation(a, b)); }

  BothWays given_paths(Index a, Index b) {
    const std::vector<Index> from_a = search_.neighbours_towards(a, b, least_);
    const std::vector<Index> from_b = search_.neighbours_towards(b, a, least_);
    const Association forward = test(a, b, from_a);
    return {forward, from_a == from_b ? forward : test(a, b, from_b)};
  }

  Association given_all(Index a, Index b) { return test(a, b, search_.neighbours_of_both(a, b)); }

 private:
  Association test(Index a, Index b, const std::vector<Index>& given) {
    partial_.condition_on(given);
    partial_.regress(a, x_);
    partial_.regress(b, y_);
    return partial_.test(x_, y_);
  }

  PartialTest partial_;
  PartialTest::Side x_, y_;
  GraphSearch search_;
  const double least_;
};

}  // namespace

EdgeTests test_edges(const Scores& scores, const std::int32_t* first, const std::int32_t* second,
                     Index count, double threshold, Execution& execution) {
  Graph graph(scores.design.columns);
  std::deque<Tester> testers;
  while (int(testers.size()) < execution.threads()) testers.emplace_back(scores, graph);
  const auto for_candidates = [&](Index size, auto&& body) {
    const auto task = [&](Index k, int worker) {
      body(k, testers[worker]);
      if (k % 16 == 0) execution.check();
    };
    execution.for_each(size, task, count > 4 * kWave);
  };

  std::vector<double> marginal(count);
  for (Index e = 0; e < count; ++e) marginal[e] = testers[0].marginal(first[e], second[e]);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return marginal[a] > marginal[b]; });

  EdgeTests tests{marginal, marginal, marginal};
  std::vector<Index> changed_in(graph.size(), -1);  // the last wave that gave or took a node's link
  for (Index wave = 0, waves = ceil_div(count, kWave); wave < kRevisions * waves; ++wave) {
    const Index* edges = &order[wave % waves * kWave];
    const Index size = std::min(kWave, count - wave % waves * kWave);
    BothWays found[kWave];
    for_candidates(size, [&](Index k, Tester& tester) {
      found[k] = tester.given_paths(first[edges[k]], second[edges[k]]);
    });
    for (Index k = 0; k < size; ++k) {
      const Index e = edges[k], a = first[e], b = second[e];
      // Otherwise two links could each explain the other away, and both be lost.
      if (changed_in[a] == wave || changed_in[b] == wave) found[k] = testers[0].given_paths(a, b);
      const auto& [forward, backward] = found[k];
      // A dense graph never settles, and its last revision alone would depend on the seed.
      const double share = 1 / double(wave / waves + 1);
      tests.forward[e] += share * (forward.z - tests.forward[e]);
      tests.backward[e] += share * (backward.z - tests.backward[e]);
      const double tested = std::fabs(forward.correlation + backward.correlation) / 2;
      const bool linked = std::fabs(tests.forward[e] + tests.backward[e]) > 2 * threshold;
      if (graph.set_link(a, b, linked ? std::min(std::max(marginal[e], tested), 1.0) : 0)) {
        changed_in[a] = changed_in[b] = wave;
      }
    }
  }
  for_candidates(count, [&](Index e, Tester& tester) {
    tests.correlation[e] = tester.given_all(first[e], second[e]).correlation;
  });
  return tests;
}

}  // namespace ordhinge::discovery
