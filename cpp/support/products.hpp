// Products with a list of columns that need not lie side by side. An active set changes at every
// step, and Eigen's own products would need its columns copied into one matrix each time.
#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "support/numerics.hpp"

namespace ordhinge {

// The rows that are worked on at a time, so that their vectors stay in the first-level cache.
constexpr Index kBlockRows = 512;

template <class Scalar>
using Vector = Eigen::Array<Scalar, Eigen::Dynamic, 1>;

// Rows [begin, end) of a padded column; both are multiples of kRowMultiple.
struct Rows {
  Index begin, end;
  Index size() const { return end - begin; }
};

template <class Body>
void for_each_block(Rows rows, Body&& body) {
  for (Index begin = rows.begin; begin < rows.end; begin += kBlockRows) {
    body(Rows{begin, std::min(begin + kBlockRows, rows.end)});
  }
}

// Below, columns are Stored in the precision of the arithmetic, or in single precision.

// out[i + j * stride] += left[i] . right[j] over `rows`, for i < n_left and j < n_right.
template <class Scalar, class Stored>
void add_dots(const Stored* const* left, Index n_left, const Scalar* const* right, Index n_right,
              Rows rows, double* out, Index stride);

// The same for one block, where each right[j] holds only the block's rows.
template <class Scalar, class Stored>
void add_block_dots(const Stored* const* left, Index n_left, const Scalar* const* right,
                    Index n_right, Rows block, double* out, Index stride);

// out[row] += sum over j of weights[j] * columns[j][row], for the rows in `rows`.
template <class Scalar, class Stored>
void add_combination(const Stored* const* columns, const double* weights, Index count, Rows rows,
                     Scalar* out);

}  // namespace ordhinge
