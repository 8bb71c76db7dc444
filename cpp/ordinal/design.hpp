// The standardised working copy of X, and the columns that a solver sees: those of the copy,
// followed by their knockoffs if there are any.
#pragma once

#include <cstdint>
#include <vector>

#include "ordinal/matrix.hpp"

namespace ordhinge::ordinal {

// A matrix in any memory order, or some of its rows. Strides count elements. If it is sparse,
// column j instead holds data[k] in the rising rows indices[k], for k from starts[j] to below
// starts[j + 1].
template <class Input>
struct Table {
  const Input* data;
  Index rows, columns, row_stride, column_stride;
  const std::int64_t* subset;  // null, or the `rows` rows to read
  const std::int64_t* starts = nullptr;
  const std::int32_t* indices = nullptr;
};

constexpr double kLeastScale = 1e-300;  // a column with a smaller SD is constant

// The rows' weights over their sum; null means equal weights.
Vector<double> row_shares(const double* weights, Index rows);

[[noreturn]] void refuse_values();  // throws std::invalid_argument

// Writes each column of a dense table with weighted mean 0 and variance 1 to
// out[column * padded(rows)], and its mean and population SD. A column that is constant but for
// rounding is written as zeros, with scale 0. The result does not depend on the table's memory
// order. Throws std::invalid_argument on a value that is not finite.
template <class Input, class Scalar>
void standardize(const Table<Input>& table, const double* weights, Scalar* out, double* means,
                 double* scales, Execution& execution);

template <class Scalar>
struct Design {
  const Scalar* data;
  Index rows, columns;
  const Scalar* column(Index j) const { return data + j * padded(rows); }
};

// Knockoffs are never stored as a matrix: only those that a solver works on are copied. Values may
// be Stored in less precision than the Scalar that is computed in.
template <class Scalar, class Stored = Scalar>
class Columns final : public Matrix<Scalar> {
 public:
  explicit Columns(const Design<Stored>& design);

  // Gives each column from `first` on a knockoff, whose row i is its row permutation[i].
  // Knockoffs that were prepared before must be prepared again.
  void set_knockoffs(Index first, const std::int32_t* permutation);

  Index size() const override { return Index(pointers_.size()); }
  Index originals() const override { return design_.columns; }
  Index panel_rows() const override { return kBlockRows; }
  bool sparse() const override { return false; }
  double column_cost() const override { return double(padded(design_.rows)); }

  void prepare(Index j) override;
  const Scalar* read(Index j, Rows panel, Scalar* buffer) const override;
  Moments moments(Index j, const Scalar* weights) const override;
  void add_combination(ColumnList list, const double* weights, Rows panel,
                       Scalar* out) const override;
  void add_dots(ColumnList list, const Scalar* const* vectors, Index count, Rows panel, double* out,
                Index stride) const override;
  void products(const Scalar* const* vectors, Index count, double* out,
                Execution& execution) override;

 private:
  template <class Body>
  void for_each_group(ColumnList list, Body&& body) const;

  Design<Stored> design_;
  std::vector<const Stored*> pointers_;  // a knockoff's is null until it is prepared
  const std::int32_t* permutation_ = nullptr;
  std::vector<Vector<Stored>> pool_;
  Index pool_used_ = 0;
};

}  // namespace ordhinge::ordinal
