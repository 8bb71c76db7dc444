#include "hinge/combinations.hpp"

#include <stdexcept>

namespace ordhinge::hinge {
namespace {

// A group's table must be small beside the rows, and stay in the cache.
constexpr Index kRowsPerCombination = 24, kMostCombinations = 2048;

}  // namespace

void Combinations::add_factor(const std::vector<float>& codes, Index first_level, Index levels) {
  const Index rows = Index(codes.size());
  const auto extended = [&](const Group& group, Index most) {
    Group next{0, 0, group.factors + 1, std::vector<std::uint16_t>(rows), {}};
    std::vector<int> numbers(group.count * levels, -1);
    for (Index row = 0; row < rows && next.count <= most; ++row) {
      const Index old = group.factors > 0 ? group.of_row[row] : 0, code = Index(codes[row]);
      int& number = numbers[old * levels + code];
      if (number < 0) {
        number = int(next.count++);
        const auto own = group.levels.begin() + old * group.factors;
        next.levels.insert(next.levels.end(), own, own + group.factors);
        next.levels.push_back(std::uint32_t(first_level + code));
      }
      next.of_row[row] = std::uint16_t(number);
    }
    return next;
  };
  if (levels > kMostCombinations) throw std::invalid_argument("A factor has too many levels.");
  const Index most = std::min(rows / kRowsPerCombination, kMostCombinations);
  Group next = groups_.empty() ? Group{} : extended(groups_.back(), most);
  if (groups_.empty() || next.count > most) {
    groups_.push_back(extended({}, levels));
  } else {
    groups_.back() = std::move(next);
  }
}

void Combinations::spread() {
  constexpr Index kCopies = 4, kHeavyShare = 16;
  for (Group& group : groups_) {
    const Index rows = Index(group.of_row.size());
    std::vector<Index> sizes(group.count), copies(group.count);
    for (const std::uint16_t code : group.of_row) ++sizes[code];
    for (Index code = 0; code < Index(sizes.size()); ++code) {
      if (sizes[code] * kHeavyShare < rows) continue;
      copies[code] = group.count, group.count += kCopies;
      for (Index k = 0; k < kCopies * group.factors; ++k) {
        group.levels.push_back(group.levels[code * group.factors + k % group.factors]);
      }
    }
    for (Index row = 0; row < rows; ++row) {
      std::uint16_t& code = group.of_row[row];
      if (copies[code] > 0) code = std::uint16_t(copies[code] + row % kCopies);
    }
    group.first = size_, size_ += group.count;
  }
}

template <class Visit>
void Combinations::for_each_level(Visit&& visit) const {
  for (const Group& group : groups_) {
    const std::uint32_t* level = group.levels.data();
    for (Index at = group.first; at < group.first + group.count; ++at) {
      for (Index k = 0; k < group.factors; ++k) visit(at, *level++);
    }
  }
}

std::vector<double> Combinations::combine(const double* level_effects) const {
  std::vector<double> effects(size_);
  for_each_level([&](Index at, Index level) { effects[at] += level_effects[level]; });
  return effects;
}

void Combinations::add_to_levels(const double* combination_sums, double* level_sums) const {
  for_each_level([&](Index at, Index level) { level_sums[level] += combination_sums[at]; });
}

}  // namespace ordhinge::hinge
