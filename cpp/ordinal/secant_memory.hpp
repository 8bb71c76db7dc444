// Limited-memory BFGS on top of another solve: it corrects an ageing Hessian along the last few
// steps, which on a path are close to the next one.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <vector>

#include "support/numerics.hpp"

namespace ordhinge::ordinal {

class SecantMemory {
 public:
  void clear() { pairs_.clear(); }

  // Remembers that the gradient moved by `change` over `step`.
  void remember(const std::vector<double>& step, const std::vector<double>& change) {
    if (pairs_.size() < kPairs) {
      pairs_.emplace_back();
    } else {
      std::rotate(pairs_.begin(), pairs_.begin() + 1, pairs_.end());
    }
    Pair& pair = pairs_.back();
    pair.step = step;
    pair.change = change;
    pair.product = view(pair.step).dot(view(pair.change));
    if (!(pair.product > 0)) pairs_.pop_back();
  }

  // Adds a coordinate that did not move, given its column of the Hessian.
  void append(const double* column) {
    for (Pair& pair : pairs_) {
      const Eigen::Map<const Eigen::VectorXd> known(column, Index(pair.step.size()));
      pair.change.push_back(view(pair.step).dot(known));
      pair.step.push_back(0);
    }
  }

  // Adds coordinates up to `size`, of which nothing is known.
  void pad(Index size) {
    for (Pair& pair : pairs_) pair.step.resize(size), pair.change.resize(size);
  }

  // Drops a coordinate, and the pairs that say little without it.
  void erase(Index position) {
    for (Pair& pair : pairs_) {
      const double part = pair.step[position] * pair.change[position];
      pair.product = std::fabs(part) < 0.1 * pair.product ? pair.product - part : 0;
      pair.step.erase(pair.step.begin() + position);
      pair.change.erase(pair.change.begin() + position);
    }
    const auto spent = [](const Pair& pair) { return pair.product == 0; };
    pairs_.erase(std::remove_if(pairs_.begin(), pairs_.end(), spent), pairs_.end());
  }

  // Replaces x with the corrected inverse Hessian times it; base(x) applies the uncorrected one.
  template <class Base>
  void solve(std::vector<double>& x, Base&& base) {
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->weight = view(pair->step).dot(view(x)) / pair->product;
      view(x) -= pair->weight * view(pair->change);
    }
    base(x.data());
    for (Pair& pair : pairs_) {
      view(x) += (pair.weight - view(pair.change).dot(view(x)) / pair.product) * view(pair.step);
    }
  }

 private:
  static constexpr std::size_t kPairs = 8;

  struct Pair {
    std::vector<double> step, change;
    double product = 0, weight = 0;
  };

  static Eigen::Map<Eigen::VectorXd> view(std::vector<double>& x) {
    return {x.data(), Index(x.size())};
  }

  std::vector<Pair> pairs_;
};

}  // namespace ordhinge::ordinal
