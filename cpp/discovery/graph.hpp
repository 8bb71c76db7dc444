// A working graph, and the search for the neighbours that lie on other paths between two nodes.
//
// A path's strength, the product of its links' correlations, is about the correlation it induces.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "support/numerics.hpp"

namespace ordhinge::discovery {

struct Link {
  double strength;
  Index node;
  bool operator<(const Link& other) const { return strength < other.strength; }
};

class Graph {
 public:
  explicit Graph(Index nodes) : links_(nodes) {}

  Index size() const { return Index(links_.size()); }
  const std::vector<Link>& links(Index node) const { return links_[node]; }  // strongest first

  // A strength of 0 removes the link. Returns whether the link came or went.
  bool set_link(Index a, Index b, double strength) {
    const std::size_t before = links_[a].size();
    for (const auto& [from, to] : {std::pair(a, b), std::pair(b, a)}) {
      std::vector<Link>& links = links_[from];
      const auto same = [to = to](const Link& link) { return link.node == to; };
      links.erase(std::remove_if(links.begin(), links.end(), same), links.end());
      const auto weaker = [&](const Link& link) { return link.strength < strength; };
      if (strength > 0)
        links.insert(std::find_if(links.begin(), links.end(), weaker), {strength, to});
    }
    return links_[a].size() != before;
  }

 private:
  std::vector<std::vector<Link>> links_;
};

// One thread's searches. Each returns at most `most` nodes, strongest first.
class GraphSearch {
 public:
  GraphSearch(const Graph& graph, Index most)
      : graph_(graph), most_(most), reached_(graph.size(), 0.0), beside_(graph.size(), 0.0) {}

  // The neighbours of `node` that begin a path to `goal` stronger than `least`.
  std::vector<Index> neighbours_towards(Index node, Index goal, double least) {
    double strongest = 0;
    Index open = 0;  // neighbours that no such path has reached yet
    for (const Link& link : graph_.links(node)) {
      if (link.node == goal) continue;
      beside_[link.node] = link.strength;
      strongest = std::max(strongest, link.strength);
      ++open;
    }
    if (open == 0) return {};
    reached_[node] = reached_[goal] = 1;
    touched_ = {node, goal};
    queue_ = {{1.0, goal}};
    for (int visits = 0; visits < kMostVisits && open > 0 && !queue_.empty();) {
      std::pop_heap(queue_.begin(), queue_.end());
      const Link at = queue_.back();
      queue_.pop_back();
      if (at.strength < reached_[at.node]) continue;
      ++visits;
      for (const Link& link : graph_.links(at.node)) {
        const double strength = at.strength * link.strength, before = reached_[link.node];
        if (strength * strongest <= least) break;
        if (strength <= before) continue;
        reached_[link.node] = strength;
        touched_.push_back(link.node);
        // A path ends at the first neighbour that it meets.
        if (const double last = beside_[link.node]; last > 0) {
          open -= before * last <= least && strength * last > least;
        } else {
          queue_.push_back({strength, link.node});
          std::push_heap(queue_.begin(), queue_.end());
        }
      }
    }
    queue_.clear();
    for (const Link& link : graph_.links(node)) {
      const double strength = std::exchange(beside_[link.node], 0) * reached_[link.node];
      if (strength > least) queue_.push_back({strength, link.node});
    }
    for (const Index visited : touched_) reached_[visited] = 0;
    return strongest_queued();
  }

  // The other neighbours of either node.
  std::vector<Index> neighbours_of_both(Index a, Index b) {
    queue_.clear();
    for (const Index node : {a, b}) {
      for (const Link& link : graph_.links(node)) {
        if (link.node == a || link.node == b || std::exchange(beside_[link.node], 1) > 0) continue;
        queue_.push_back(link);
      }
    }
    for (const Link& link : queue_) beside_[link.node] = 0;
    return strongest_queued();
  }

 private:
  static constexpr int kMostVisits = 48;  // nodes that one search for paths expands

  std::vector<Index> strongest_queued() {
    std::sort(queue_.rbegin(), queue_.rend());
    std::vector<Index> nodes(std::min<Index>(most_, queue_.size()));
    for (std::size_t k = 0; k < nodes.size(); ++k) nodes[k] = queue_[k].node;
    return nodes;
  }

  const Graph& graph_;
  const Index most_;
  std::vector<double> reached_, beside_;  // the strongest path from the goal, and link to the node
  std::vector<Index> touched_;
  std::vector<Link> queue_;
};

}  // namespace ordhinge::discovery
