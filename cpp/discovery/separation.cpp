#include "discovery/separation.hpp"

#include <numeric>
#include <utility>

namespace ordhinge::discovery {
namespace {

constexpr int kRevisions = 3;
constexpr int kMostVisits = 48;        // nodes that one search for paths expands
constexpr double kLeastShift = 0.15;   // a path that moves z by less is left open
constexpr Index kMostNeighbours = 40;  // in one conditioning set

// A path's strength, the product of its links' correlations, is about the correlation it induces.
class Graph {
 public:
  explicit Graph(Index nodes) : links_(nodes), reached_(nodes, 0.0), beside_(nodes, false) {}

  // A strength of 0 removes the link.
  void set_link(Index a, Index b, double strength) {
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      auto& links = links_[from];
      const auto same = [to = to](const Link& link) { return link.node == to; };
      links.erase(std::remove_if(links.begin(), links.end(), same), links.end());
      if (strength > 0) links.push_back({strength, to});
    }
  }

  // The neighbours of `node` that begin a path to `goal` stronger than `least`, at most `most`.
  void neighbours_towards(Index node, Index goal, double least, Index most,
                          std::vector<Index>& out) {
    for (const Link& link : links_[node]) beside_[link.node] = link.node != goal;
    reached_[node] = reached_[goal] = 1;
    touched_ = {node, goal};
    queue_ = {{1.0, goal}};
    for (int visits = 0; visits < kMostVisits && !queue_.empty();) {
      std::pop_heap(queue_.begin(), queue_.end());
      const Link at = queue_.back();
      queue_.pop_back();
      if (at.strength < reached_[at.node]) continue;
      ++visits;
      for (const Link& link : links_[at.node]) {
        const double strength = at.strength * link.strength;
        if (strength <= std::max(least, reached_[link.node])) continue;
        reached_[link.node] = strength;
        touched_.push_back(link.node);
        if (beside_[link.node]) continue;  // a path ends at the first neighbour that it meets
        queue_.push_back({strength, link.node});
        std::push_heap(queue_.begin(), queue_.end());
      }
    }
    queue_.clear();
    for (const Link& link : links_[node]) {
      const double strength = link.strength * reached_[link.node];
      if (beside_[link.node] && strength > least) queue_.push_back({-strength, link.node});
      beside_[link.node] = false;
    }
    for (const Index visited : touched_) reached_[visited] = 0;
    take_strongest(most, out);
  }

  // The other neighbours of either node, at most `most`.
  void neighbours_of_both(Index a, Index b, Index most, std::vector<Index>& out) {
    queue_.clear();
    for (const Index node : {a, b}) {
      for (const Link& link : links_[node]) {
        if (link.node == a || link.node == b || std::exchange(beside_[link.node], true)) continue;
        queue_.push_back({-link.strength, link.node});
      }
    }
    for (const Link& link : queue_) beside_[link.node] = false;
    take_strongest(most, out);
  }

 private:
  // From the queue, which holds strengths negated.
  void take_strongest(Index most, std::vector<Index>& out) {
    std::sort(queue_.begin(), queue_.end());
    out.resize(std::min<Index>(most, queue_.size()));
    for (std::size_t k = 0; k < out.size(); ++k) out[k] = queue_[k].node;
  }

  struct Link {
    double strength;
    Index node;
    bool operator<(const Link& other) const { return strength < other.strength; }
  };

  std::vector<std::vector<Link>> links_;
  std::vector<double> reached_;
  std::vector<char> beside_;
  std::vector<Index> touched_;
  std::vector<Link> queue_;
};

}  // namespace

EdgeTests test_edges(const Scores& scores, const std::int32_t* first, const std::int32_t* second,
                     Index count, double threshold, Execution& execution) {
  PartialTest partial(scores);
  std::vector<double> marginal(count);
  for (Index e = 0; e < count; ++e)
    marginal[e] = std::fabs(partial.correlation(first[e], second[e]));
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return marginal[a] > marginal[b]; });

  const Index n = scores.design.rows, most = std::min(kMostNeighbours, (n - scores.adjusted) / 4);
  Graph graph(scores.design.columns);
  EdgeTests tests{marginal, marginal, marginal};
  std::vector<Index> given, last_given;
  PartialTest::Side x, y;
  const auto test = [&](Index e) {
    partial.condition_on(given);
    partial.regress(first[e], x);
    partial.regress(second[e], y);
    execution.check();
    return partial.test(x, y);
  };
  for (int revision = 0; revision < kRevisions; ++revision) {
    for (const Index e : order) {
      const Index ends[] = {first[e], second[e]};
      Association found[2];
      for (int end = 0; end < 2; ++end) {
        graph.neighbours_towards(ends[end], ends[1 - end], kLeastShift / std::sqrt(double(n)), most,
                                 given);
        if (end == 1 && given == last_given) {
          found[1] = found[0];
          break;
        }
        found[end] = test(e);
        std::swap(given, last_given);
      }
      tests.forward[e] = found[0].z;
      tests.backward[e] = found[1].z;
      const double tested = std::fabs(found[0].correlation + found[1].correlation) / 2;
      const double strength = std::min(std::max(marginal[e], tested), 1.0);
      graph.set_link(ends[0], ends[1],
                     std::fabs(found[0].z + found[1].z) > 2 * threshold ? strength : 0);
    }
  }
  for (Index e = 0; e < count; ++e) {
    graph.neighbours_of_both(first[e], second[e], most, given);
    tests.correlation[e] = test(e).correlation;
  }
  return tests;
}

}  // namespace ordhinge::discovery
