// All that a solver asks of its columns, so that dense, permuted and sparse ones share one solver.
//
// Row vectors are padded and indexed by absolute row. The rows are cut into panels, which the
// threads share out; an operation that takes a `panel` must be given one of those.
#pragma once

#include "support/parallel.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

// Some of a matrix's columns, by number and without repeats.
struct ColumnList {
  const Index* columns;
  Index size;
  Index operator[](Index k) const { return columns[k]; }
};

// Sums over the rows of weight * x and of weight * x^2.
struct Moments {
  double first, second;
};

template <class Scalar>
class Matrix {
 public:
  virtual ~Matrix() = default;

  virtual Index size() const = 0;
  virtual Index originals() const { return size(); }  // the later columns are knockoffs
  virtual Index panel_rows() const = 0;               // a multiple of kBlockRows
  virtual bool sparse() const = 0;

  // The time that a product with one column takes, in multiplications of a dense product.
  virtual double column_cost() const = 0;

  // Must be called for column j before it is passed to anything below. Only the first call for a
  // column changes anything, and must not run beside other calls.
  virtual void prepare(Index /* j */) {}

  // A row vector that agrees with column j in the panel. It is `buffer`, unless the column is
  // stored as such a vector.
  virtual const Scalar* read(Index j, Rows panel, Scalar* buffer) const = 0;

  virtual Moments moments(Index j, const Scalar* weights) const = 0;

  // out[row] += sum over k of weights[k] * column list[k]
  virtual void add_combination(ColumnList list, const double* weights, Rows panel,
                               Scalar* out) const = 0;

  // out[k + v * stride] += column list[k] . vectors[v], where vectors[v] holds only the panel.
  virtual void add_dots(ColumnList list, const Scalar* const* vectors, Index count, Rows panel,
                        double* out, Index stride) const = 0;

  // out[j + v * originals()] = column j . vectors[v], for every original, prepared or not.
  virtual void products(const Scalar* const* vectors, Index count, double* out,
                        Execution& execution) = 0;

  template <class Body>
  void for_each_panel(Rows rows, Body&& body) const {
    for (Index begin = rows.begin, step = panel_rows(); begin < rows.end; begin += step) {
      body(Rows{begin, std::min(begin + step, rows.end)});
    }
  }
};

// Multiplications worth handing to another thread.
constexpr Index kTaskProducts = 1 << 18;

}  // namespace ordhinge::ordinal
