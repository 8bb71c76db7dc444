// One column of the design, which is stored whole or, if it is mostly zero, as its other entries.
#pragma once

#include <cstdint>

#include "families/family.hpp"

namespace ordhinge::families {

inline auto part(const double* values, Span span) {
  return Eigen::Map<const Eigen::ArrayXd>(values + span.begin, span.size());
}

struct Column {
  static constexpr Index kDense = -1;

  const double* values;                // if dense, they are padded with zeros; see numerics.hpp
  const std::int32_t* rows = nullptr;  // of a sparse column's values, in order
  Index count = kDense;

  bool dense() const { return count == kDense; }

  // Calls body(row, value) for the stored entries in `span`.
  template <class Body>
  void visit(Span span, Body&& body) const {
    if (dense()) {
      for (Index i = span.begin; i < span.end; ++i) body(i, values[i]);
      return;
    }
    Index k = span.begin ? std::lower_bound(rows, rows + count, span.begin) - rows : 0;
    for (; k < count && rows[k] < span.end; ++k) body(Index(rows[k]), values[k]);
  }

  double dot(const double* other, Span span) const {
    if (dense()) return (part(values, span) * part(other, span)).sum();
    double sum = 0;
    visit(span, [&](Index i, double value) { sum += value * other[i]; });
    return sum;
  }
};

}  // namespace ordhinge::families
