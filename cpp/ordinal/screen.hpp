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
  explicit Screen(WorkingSet<Scalar>& set) : set_(set), size_(set.problem.columns.size()) {
    const Eigen::Map<const Vector<double>> l1(set.problem.l1, size_);
    inverse_l1_ = (l1 > 0).select(l1, kInfinity);
    inverse_l1_ = inverse_l1_.inverse();
  }

  // Computes the full gradient for each of `count` vectors of row slopes, if there are no
  // knockoffs.
  void compute(const Scalar* const* slopes, Index count) {
    gradients_.resize(count * size_);
    set_.problem.columns.products(slopes, count, gradients_.data(), set_.execution);
  }

  void compute() {
    const Scalar* slope = set_.slope.data();
    compute(&slope, 1);
  }

  // For a caller who computes it instead: the row slopes, and where their full gradient goes.
  const Scalar* slope() const { return set_.slope.data(); }
  double* destination() {
    gradients_.resize(size_);
    return gradients_.data();
  }

  const double* gradient(Index point) const { return &gradients_[point * size_]; }

  // The penalty below which a column outside the set should be active at `point`.
  double outside_entry(Index point) {
    entries_ = Eigen::Map<const Vector<double>>(gradient(point), size_).abs() * inverse_l1_;
    for (Index i = set_.thresholds; i < set_.size(); ++i) entries_[set_[i].column] = 0;
    return entries_.maxCoeff();
  }

  // Adds about `most` of the columns nearest to entering at `point`, among those that would enter
  // at penalty `floor`.
  void add_candidates(Index point, double floor, Index most) {
    const double cut = candidate_cut(floor, outside_entry(point), most,
                                     [&](double from) { return count_from(from); });
    for (Index j = 0; j < size_; ++j) {
      if (entries_[j] >= cut && inverse_l1_[j] > 0 && !set_.holds(j)) {
        set_.add_candidate(j, gradient(point)[j]);
      }
    }
  }

 private:
  Index count_from(double cut) const {
    Index count = 0;
    for (Index j = 0; j < size_; ++j) count += entries_[j] >= cut;
    return count;
  }

  WorkingSet<Scalar>& set_;
  const Index size_;
  Vector<double> inverse_l1_;  // 0 for a column that can never be a candidate
  Vector<double> entries_;     // |gradient| / l1, for the columns outside the set
  std::vector<double> gradients_;
};

}  // namespace ordhinge::ordinal
