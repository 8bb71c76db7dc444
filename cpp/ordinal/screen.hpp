// Choosing the candidates of a working set from the gradient in all columns.
//
// A solver works on a few likely columns, and the full gradient only confirms afterwards that no
// other column should have entered. The choice affects the time taken, never the result.
#pragma once

#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
class Screen {
 public:
  explicit Screen(WorkingSet<Scalar>& set) : set_(set), problem_(set.problem) {}

  // Computes the full gradient for each of `count` vectors of row slopes.
  void compute(const Scalar* const* slopes, Index count) {
    gradients_.resize(count * problem_.columns.size());
    problem_.columns.products(slopes, count, gradients_.data(), set_.execution);
  }

  void compute() {
    const Scalar* slope = set_.slope.data();
    compute(&slope, 1);
  }

  const double* gradient(Index point) const { return &gradients_[point * problem_.columns.size()]; }

  // The penalty below which a column outside the set should be active at `point`.
  double outside_entry(Index point) const {
    const double* g = gradient(point);
    double largest = 0;
    for (Index j = 0; j < problem_.columns.size(); ++j) {
      if (std::fabs(g[j]) > largest * problem_.l1[j] && outside(j)) {
        largest = std::fabs(g[j]) / problem_.l1[j];
      }
    }
    return largest;
  }

  // Adds up to `most` of the columns nearest to entering at `point`, among those that would enter
  // at penalty `floor`.
  void add_candidates(Index point, double floor, Index most) {
    const double* g = gradient(point);
    ranked_.clear();
    for (Index j = 0; j < problem_.columns.size(); ++j) {
      if (std::fabs(g[j]) >= floor * problem_.l1[j] && outside(j)) {
        ranked_.emplace_back(-std::fabs(g[j]) / problem_.l1[j], j);
      }
    }
    double cut = 0;
    if (Index(ranked_.size()) > most) {
      sizes_.clear();
      for (const auto& [size, j] : ranked_) sizes_.push_back(size);
      std::nth_element(sizes_.begin(), sizes_.begin() + most - 1, sizes_.end());
      cut = sizes_[most - 1];
    }
    // In column order, which is memory order. Ties at the cut all come in, so twins stay together.
    for (const auto& [size, j] : ranked_) {
      if (size <= cut) set_.add_candidate(j, g[j]);
    }
  }

 private:
  bool outside(Index j) const {
    return !set_.holds(j) && problem_.l1[j] > 0 && problem_.l1[j] < kInfinity;
  }

  WorkingSet<Scalar>& set_;
  const Problem<Scalar>& problem_;
  std::vector<double> gradients_, sizes_;
  std::vector<std::pair<double, Index>> ranked_;
};

}  // namespace ordhinge::ordinal
