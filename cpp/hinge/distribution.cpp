#include "hinge/distribution.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace ordhinge::hinge {
namespace {

constexpr double kAlmost = 1 - 1e-9;  // so that rounding in the weights does not move a knot

// Each side of the median has a fence, kFence times as far out as all but kOuterShare of that
// side's rows: at 4.1 SDs for a normal column. Ties at the median, such as zeros, do not count.
constexpr double kFence = 2.5, kOuterShare = 0.1;
// More rows than this beyond a fence are a group of their own, which a curve may tell apart.
constexpr double kMostFarShare = 0.01, kMostFarRows = 3;
constexpr double kMostScales = 200;  // between the limits, so that single precision will do
constexpr double kRoundings = 4, kLeastSpread = 1e-13;  // of the median, for a column to vary
constexpr double kLeastRange = 1e-140;

struct Entry {
  std::uint32_t key, row;
};

// The leading bits of a value, which order as it does.
std::uint32_t sort_key(double value) {
  std::uint64_t all;
  value += 0.0;  // -0 becomes 0
  std::memcpy(&all, &value, sizeof all);
  const auto bits = std::uint32_t(all >> 32);
  return bits ^ (bits >> 31 ? ~0u : 1u << 31);
}

// A radix sort, which keeps the time linear in the rows.
void sort_by_key(std::vector<Entry>& entries) {
  std::vector<Entry> other(entries.size());
  std::uint32_t starts[4][257] = {};
  for (const Entry entry : entries) {
    for (int digit = 0; digit < 4; ++digit) ++starts[digit][(entry.key >> 8 * digit & 255) + 1];
  }
  for (int digit = 0; digit < 4; ++digit) {
    std::uint32_t* start = starts[digit];
    if (std::find(start, start + 257, entries.size()) != start + 257) continue;  // all alike
    for (int value = 1; value < 256; ++value) start[value] += start[value - 1];
    for (const Entry entry : entries) other[start[entry.key >> 8 * digit & 255]++] = entry;
    entries.swap(other);
  }
}

}  // namespace

Distribution::Distribution(const std::vector<double>& column, const double* weights, double epsilon)
    : epsilon_(epsilon) {
  std::vector<Entry> entries(column.size());
  std::size_t count = 0;
  for (std::size_t row = 0; row < column.size(); ++row) {
    entries[count] = {sort_key(column[row]), std::uint32_t(row)};
    count += !std::isnan(column[row]) && (!weights || weights[row] > 0);
  }
  entries.resize(count);
  sort_by_key(entries);
  values_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    values_[i] = {column[entries[i].row], weights ? weights[entries[i].row] : 1};
  }
  for (std::size_t i = 1; i < count; ++i) {  // values that share a key may be out of order
    if (values_[i - 1].x <= values_[i].x) continue;
    std::size_t begin = i;
    while (begin > 0 && entries[begin - 1].key == entries[i].key) --begin;
    while (i + 1 < count && entries[i + 1].key == entries[i].key) ++i;
    std::stable_sort(values_.begin() + begin, values_.begin() + i + 1,
                     [](Value a, Value b) { return a.x < b.x; });
  }
  std::size_t kept = 0;
  double through = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const bool last = i + 1 == count || values_[i + 1].x != values_[i].x;
    values_[kept] = {values_[i].x, through += values_[i].through};
    kept += last;
  }
  values_.resize(kept);
  if (kept == 0) values_.push_back({0, 1});
}

Index Distribution::first_past(double wanted) const {
  const auto short_of = [&](Value value) { return value.through < kAlmost * wanted; };
  return std::min(
      size(), std::partition_point(values_.begin(), values_.end(), short_of) - values_.begin() + 1);
}

Index Distribution::last_before(double wanted) const {
  const auto enough = [&](Value value) { return total() - value.through >= kAlmost * wanted; };
  return std::partition_point(values_.begin(), values_.end(), enough) - values_.begin() - 1;
}

Bulk Distribution::find_bulk() const {
  const Index middle = first_past(total() / 2) - 1;
  const double median = values_[middle].x;
  // The weight to pass over on a side that holds this much: a row at least, if others remain.
  const auto outer = [](double side) { return side < 3 ? 0 : std::max(kOuterShare * side, 1.0); };
  const auto from_below = [&](double wanted) { return wanted > 0 ? first_past(wanted) : 0; };
  const Index lower = std::min(from_below(outer(below(middle))), std::max<Index>(middle - 1, 0));
  const Index upper = std::max(last_before(outer(total() - values_[middle].through)),
                               std::min(middle + 1, size() - 1));
  Index first = 0, last = size() - 1;
  while (median - values_[first].x > kFence * (median - values_[lower].x)) ++first;
  while (values_[last].x - median > kFence * (values_[upper].x - median)) --last;

  const double far = std::max(kMostFarShare * total(), kMostFarRows);
  const Sides<double> limits{values_[std::min(first, first_past(far))].x,
                             values_[std::max(last, last_before(far))].x};
  const double range = limits.right - limits.left;
  if (range <= std::max(kRoundings * epsilon_, kLeastSpread) * std::fabs(median)) {
    return {{median, median}, median, median, 1};
  }
  double sum = 0, square = 0;
  for (Index i = 0; i < size(); ++i) {
    const double centred = values_[std::clamp(i, first, last)].x - median;
    sum += weight(i) * centred, square += weight(i) * centred * centred;
  }
  const double mean = sum / total(), variance = square / total() - mean * mean;
  if (!std::isfinite(variance + range * range) || range < kLeastRange) {
    throw std::invalid_argument(
        "A feature's values are too large or too small to square; rescale it.");
  }
  return {limits, median, median + mean,
          std::max(std::sqrt(std::fabs(variance)), range / kMostScales)};
}

void Distribution::limit(Sides<double> limits) {
  const double all = total();
  while (values_.back().x > limits.right) values_.pop_back();
  values_.back().through = all;
  values_.erase(values_.begin(), std::find_if(values_.begin(), values_.end(),
                                              [&](Value value) { return value.x >= limits.left; }));
}

}  // namespace ordhinge::hinge
