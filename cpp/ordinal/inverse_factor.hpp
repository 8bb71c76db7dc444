// The inverse of a positive definite matrix H that gains and loses rows, kept as U U' with U upper
// triangular. A solve is two matrix-vector products, and a change costs about one solve.
#pragma once

#include <vector>

#include "ordinal/steps.hpp"
#include "support/products.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
class InverseFactor {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // Replaces x[0 .. size()) with the inverse of H times it, and returns x' H^-1 x.
  double solve(double* x) {
    const Index rows = padded(size_);
    for (Index i = 0; i < size_; ++i) in_[i] = Scalar(x[i]);
    std::fill(in_.data() + size_, in_.data() + rows, Scalar(0));
    std::fill_n(out_.data(), rows, Scalar(0));
    const Scalar* in = in_.data();
    double norm = 0;
    for (Index first = 0; first < size_; first += kGroup) {
      const Index count = std::min(kGroup, size_ - first);
      const Rows upper{0, padded(first + count)};
      double z[kGroup] = {};
      add_dots<Scalar>(&columns_[first], count, &in, 1, upper, z, 0);
      add_combination<Scalar>(&columns_[first], z, count, upper, out_.data());
      for (Index j = 0; j < count; ++j) norm += z[j] * z[j];
    }
    std::copy_n(out_.data(), size_, x);
    return norm;
  }

  // Adds a last row and column: `column` has size() + 1 entries, and is overwritten. Returns the
  // share of its diagonal entry that the earlier columns do not explain.
  double append(double* column) {
    if (size_ == Index(columns_.size())) grow();
    const double diagonal = column[size_], explained = solve(column);
    const double scale = inverse_pivot<Scalar>(diagonal, explained);
    Scalar* u = columns_[size_];
    for (Index i = 0; i < size_; ++i) u[i] = Scalar(-scale * column[i]);
    u[size_++] = Scalar(scale);
    std::fill(u + size_, u + padded(size_), Scalar(0));
    return 1 - explained / diagonal;
  }

  // Rotates all of U's row `index` into one column, which is then dropped with that row.
  void remove(Index index) {
    Scalar* carried = in_.data();
    std::copy_n(columns_[index], index + 1, carried);
    for (Index j = index + 1; j < size_; ++j) {
      const Scalar* from = columns_[j];
      Scalar* to = columns_[j - 1];
      carried[j] = 0;
      const double a = carried[index], b = from[index], inverse = 1 / std::sqrt(a * a + b * b);
      const Scalar cosine = Scalar(a * inverse), sine = Scalar(b * inverse);
      const auto rotate = [&](Index begin, Index end, Index shift) {
#pragma omp simd
        for (Index i = begin; i < end; ++i) {
          to[i - shift] = cosine * from[i] - sine * carried[i];
          carried[i] = cosine * carried[i] + sine * from[i];
        }
      };
      rotate(0, index, 0);
      rotate(index + 1, j + 1, 1);
      carried[index] = Scalar(1 / inverse);
    }
    --size_;
  }

 private:
  static constexpr Index kGroup = 8;

  // Adds room for kRowMultiple columns, each as long as the last of them.
  void grow() {
    const Index rows = size_ + kRowMultiple;
    panels_.emplace_back(rows * kRowMultiple);
    for (Index j = 0; j < kRowMultiple; ++j) columns_.push_back(panels_.back().data() + j * rows);
    in_.resize(rows);
    out_.resize(rows);
  }

  Index size_ = 0;
  std::vector<Vector<Scalar>> panels_;
  std::vector<Scalar*> columns_;  // column j is zero from row j + 1 to padded(j + 1)
  Vector<Scalar> in_, out_;
};

}  // namespace ordhinge::ordinal
