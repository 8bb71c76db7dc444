// A working copy of X that stores only its non-zeros.
#pragma once

#include "ordinal/design.hpp"

namespace ordhinge::ordinal {

// Column j holds values[k] in row indices[k], for k from starts[j] to below starts[j + 1].
struct Compressed {
  std::vector<double> values;
  std::vector<std::int32_t> indices;
  std::vector<std::int64_t> starts;
};

// As `standardize`, for a sparse table whose subset, if any, rises. Centring would fill a column,
// and only shifts the thresholds. So a column that is at most half filled, whose mean is then
// within an SD of zero, is only scaled, and means[j] is 0.
template <class Input>
Compressed standardize_sparse(const Table<Input>& table, const double* weights, double* means,
                              double* scales, Execution& execution);

class SparseColumns final : public Matrix<double> {
 public:
  // The table must outlive this, and have no subset.
  explicit SparseColumns(const Table<double>& table);

  Index size() const override { return table_.columns; }
  Index panel_rows() const override { return panel_rows_; }
  bool sparse() const override { return true; }
  double column_cost() const override;

  const double* read(Index j, Rows panel, double* buffer) const override;
  Moments moments(Index j, const double* weights) const override;
  void add_combination(ColumnList list, const double* weights, Rows panel,
                       double* out) const override;
  void add_dots(ColumnList list, const double* const* vectors, Index count, Rows panel, double* out,
                Index stride) const override;
  void products(const double* const* vectors, Index count, double* out,
                Execution& execution) override;

 private:
  // Where column j's entries in a panel begin and end: cuts(panel)[j * panels_], and the next.
  const std::int64_t* cuts(Rows panel) const { return &cuts_[panel.begin / panel_rows_]; }

  Table<double> table_;
  Index panel_rows_, panels_;
  std::vector<std::int64_t> cuts_;
  std::vector<Index> all_;
};

}  // namespace ordhinge::ordinal
