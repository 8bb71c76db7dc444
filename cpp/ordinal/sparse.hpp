// A working copy of X that stores only its non-zeros.
#pragma once

#include "ordinal/design.hpp"

namespace ordhinge::ordinal {

// Column j holds values[k] in row indices[k], for k from starts[j] to below starts[j + 1].
template <class Stored, class Row = std::int32_t>
struct Compressed {
  std::vector<Stored> values;
  std::vector<Row> indices;
  std::vector<std::int64_t> starts;
};

// As `standardize`, for a sparse table whose subset, if any, rises. Centring would fill a column,
// and only shifts the thresholds. So a column that is at most half filled, whose mean is then
// within an SD of zero, is only scaled, and means[j] is 0.
template <class Stored, class Input>
Compressed<Stored> standardize_sparse(const Table<Input>& table, const double* weights,
                                      double* means, double* scales, Execution& execution);

// Columns that are prepared are copied, a panel at a time and in that order, which is roughly the
// order of their entries. An active set then lies together, and reads twice as fast.
template <class Stored>
class SparseColumns final : public Matrix<double> {
 public:
  // The table must outlive this, and have no subset.
  explicit SparseColumns(const Table<Stored>& table);

  Index size() const override { return table_.columns; }
  Index panel_rows() const override { return panel_rows_; }
  bool sparse() const override { return true; }
  double column_cost() const override;

  void prepare(Index j) override;
  const double* read(Index j, Rows panel, double* buffer) const override;
  Moments moments(Index j, const double* weights) const override;
  void add_combination(ColumnList list, const double* weights, Rows panel,
                       double* out) const override;
  void add_dots(ColumnList list, const double* const* vectors, Index count, Rows panel, double* out,
                Index stride) const override;
  void products(const double* const* vectors, Index count, double* out,
                Execution& execution) override;

 private:
  using Part = Compressed<Stored, std::uint16_t>;

  // The prepared columns' entries in the panel.
  const Part& part(Rows panel) const { return parts_[panel.begin / panel_rows_]; }

  template <class Body>
  void in_stored_order(ColumnList list, Body&& body) const;

  Table<Stored> table_;
  Index panel_rows_;
  std::vector<Part> parts_;   // their indices count from the panel's first row
  std::vector<Index> slots_;  // each column's place in them, or -1
};

}  // namespace ordhinge::ordinal
