// A symmetric matrix under Gauss-Jordan pivots, in single precision.
//
// After pivots on a set A of a Hessian H, with C the other indices, it holds
//
//     [ -inverse(H_AA)         inverse(H_AA) H_AC              ]
//     [ H_CA inverse(H_AA)     H_CC - H_CA inverse(H_AA) H_AC  ]
//
// and a second pivot on an index takes it out of A (statisticians' sweep operator).
// A pivot subtracts an outer product. Those are kept aside, so a pivot touches one column only.
#pragma once

#include <vector>

#include "support/parallel.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

class Tableau {
 public:
  // Starts again from X' W X, for `size` padded columns of X and the diagonal of W.
  void reset(const float* const* columns, Index size, const Vector<float>& weights,
             Execution& execution);

  // Until `settle`, cells may be changed. Both of a symmetric pair must be.
  float& cell(Index row, Index column) { return cells_[row + column * stride_]; }

  // Pivots on the first `count` indices, for good.
  void settle(Index count, Execution& execution);

  // Adds to `out` the first `count` columns, as `settle` left them, times their `weights`.
  void add_settled(const float* weights, float* out) const;

  // Adds a last index, given its column of H down to the diagonal. `rewind` must follow.
  void append(const double* hessian);
  Index room() const { return stride_ - size_; }  // for such indices

  // Pivots on j, and returns its column from before that.
  const float* pivot(Index j);
  bool full() const { return pending_ == Index(inverses_.size()); }  // no room for more pivots
  void rewind();  // undoes the pivots since `settle`

  const float* diagonal() const { return diagonal_.data(); }

 private:
  void mirror(Index begin, Index end);

  // Columns and the diagonal are padded with zeros. Until `settle` ends, only the lower triangle of
  // the cells is kept up to date.
  Index size_ = 0, stride_ = 0, settled_ = 0;
  Vector<float> cells_, column_, diagonal_, settled_diagonal_;
  Index pending_ = 0;       // outer products: each is inverses_[k] v v',
  Vector<float> products_;  // with v from products_[k * stride_]
  std::vector<float> inverses_, weights_;
};

}  // namespace ordhinge::ordinal
