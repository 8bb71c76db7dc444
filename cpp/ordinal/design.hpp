// The standardised working copy of X, and the columns that a solver sees: those of the copy,
// followed by their knockoffs if there are any.
#pragma once

#include <cstdint>
#include <vector>

#include "support/parallel.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

// A matrix in any memory order, or some of its rows. Strides count elements.
template <class Input>
struct Table {
  const Input* data;
  Index rows, columns, row_stride, column_stride;
  const std::int64_t* subset;  // null, or the `rows` rows to read
};

// Writes each column with weighted mean 0 and variance 1 to out[column * padded(rows)], and its
// mean and population SD. A constant column is written as zeros, with scale 0. The result does not
// depend on the table's memory order. Throws std::invalid_argument on a value that is not finite.
template <class Input, class Scalar>
void standardize(const Table<Input>& table, const double* weights, Scalar* out, double* means,
                 double* scales, Execution& execution);

template <class Scalar>
struct Design {
  const Scalar* data;
  Index rows, columns;
  const Scalar* column(Index j) const { return data + j * padded(rows); }
};

// out[i + j * stride] = left[i] . right[j], with the threads sharing out the left columns.
template <class Scalar>
void dots(const Scalar* const* left, Index n_left, const Scalar* const* right, Index n_right,
          Rows rows, double* out, Index stride, Execution& execution);

// Knockoffs are never stored as a matrix: (P x) . v = x . (P' v), so their products come from the
// originals, and only those that a solver works on are copied.
template <class Scalar>
class Columns {
 public:
  explicit Columns(const Design<Scalar>& design);

  // Gives each column from `first` on a knockoff, whose row i is its row permutation[i].
  // Pointers from column() last until the next call.
  void set_knockoffs(Index first, const std::int32_t* permutation);

  Index originals() const { return design_.columns; }
  Index size() const { return originals() + Index(copies_.size()); }
  const Scalar* column(Index j);

  // out[j + k * size()] = column j . vectors[k]
  void products(const Scalar* const* vectors, Index count, double* out, Execution& execution);

 private:
  Design<Scalar> design_;
  std::vector<const Scalar*> pointers_;
  const std::int32_t* permutation_ = nullptr;
  std::vector<const Scalar*> copies_;  // of each knockoff; null until it is asked for
  std::vector<Vector<Scalar>> pool_;
  Vector<Scalar> unpermuted_;
  Index pool_used_ = 0;
};

}  // namespace ordhinge::ordinal
