// The weighted cross-products X' W X, which are the largest part of a stride's work.
#pragma once

#include "support/parallel.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

// Adds at least the lower triangle of X' W X to out[row + column * stride], for `size` padded
// columns of X and the diagonal of W. `out` must have padded(size) rows and columns.
//
// On x86, the weighted columns are first rounded to 16-bit integers, which multiply up to twice as
// fast. An entry is then off by about 1e-5 of the diagonal, far less than a stride's Hessian is
// from the true one. The sums are exact, so the result is still positive semi-definite.
void add_gram(const float* const* columns, Index size, const Vector<float>& weights, float* out,
              Index stride, Execution& execution);

}  // namespace ordhinge::ordinal
