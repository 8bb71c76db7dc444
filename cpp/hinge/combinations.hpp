// The factors of a design, in groups whose levels occur in few combinations. A pass over the rows
// then reads one code a group instead of one a factor.
#pragma once

#include <cstdint>
#include <vector>

#include "support/products.hpp"

namespace ordhinge::hinge {

class Combinations {
 public:
  // `codes` is a factor's padded column, and its levels are numbered from `first_level`.
  void add_factor(const std::vector<float>& codes, Index first_level, Index levels);

  // Call it after the last factor. A combination that many rows share becomes several alike, so
  // that neighbouring rows do not wait for each other's sums.
  void spread();

  Index size() const { return size_; }

  // Each combination's sum of its levels' effects, and the transpose of that.
  std::vector<double> combine(const double* level_effects) const;
  void add_to_levels(const double* combination_sums, double* level_sums) const;

  template <class Scalar>
  void add_effects(const double* effects, Rows block, Scalar* scores) const {
    for (const Group& group : groups_) {
      const std::uint16_t* codes = group.of_row.data() + block.begin;
      const double* own = effects + group.first;
      for (Index i = 0; i < block.size(); ++i) scores[i] += Scalar(own[codes[i]]);
    }
  }

  template <class Scalar>
  void add_sums(const Scalar* values, Rows block, double* sums) const {
    for (const Group& group : groups_) {
      const std::uint16_t* codes = group.of_row.data() + block.begin;
      double* own = sums + group.first;
      for (Index i = 0; i < block.size(); i += 4) {
        for (Index k = 0; k < 4; ++k) own[codes[i + k]] += values[i + k];
      }
    }
  }

 private:
  struct Group {
    Index first = 0, count = 1, factors = 0;  // its combinations are `count` from `first` on
    std::vector<std::uint16_t> of_row;
    std::vector<std::uint32_t> levels;  // count x factors
  };

  template <class Visit>
  void for_each_level(Visit&& visit) const;

  std::vector<Group> groups_;
  Index size_ = 0;
};

}  // namespace ordhinge::hinge
