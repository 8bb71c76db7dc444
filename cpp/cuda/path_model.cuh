// One path's likelihood and its Newton model, worked on by one block.
//
// Each row's loss depends on the two ends of its class, less its score. So a gradient, and each
// column of the Hessian, is a pair of row vectors projected onto the parameters.
#pragma once

#include "cuda/block.cuh"
#include "cuda/workspace.cuh"
#include "ordinal/links.hpp"

// A long operation that is used in several places. Inlined, they take minutes to compile.
#ifdef __CUDACC__
#define ORDHINGE_CALLED __device__ __noinline__
#else
#define ORDHINGE_CALLED
#endif

namespace ordhinge::cuda {

class PathModel {
 public:
  using Noise = ordinal::NoiseLevels<float>;

  ORDHINGE_DEVICE Index active() const { return active_; }

  ORDHINGE_DEVICE void evaluate() { evaluate_first(active_); }

  // Writes the two padded vectors that this path's scan multiplies the originals by.
  ORDHINGE_DEVICE void offer(float* slope, float* unpermuted) const {
    each(0, int(padded(rows_)),
         [&](int i) { slope[i] = unpermuted[i < rows_ ? permutation_[i] : i] = work.slope[i]; });
  }

  ORDHINGE_CALLED void refresh(double /* penalty: a sweep has no ridge term */) {
    freeze_curvature();
    for (int m = 0; m < active_; ++m) append(m);
  }

 protected:
  // Recomputes the rows' scores and slopes, and the gradients of the first `count` members.
  ORDHINGE_CALLED void evaluate_first(int count) {
    each(0, rows_, [&](int i) {
      work.score[i] = combination(i, count, [&](int m) { return work.members[m].value; });
      const ordinal::RowTerms<float> terms = row_terms(i);
      set_row(i, terms.slope_upper / float(rows_), terms.slope_lower / float(rows_));
      work.slope[i] = work.joint[i];
    });
    project(count, [&](int m, float sum) {
      Member& member = work.members[m];
      member.gradient = sum + ridge(m) * member.value;
      if (m < thresholds_) member.gradient += width_terms(m).slope - width_terms(m + 1).slope;
    });
  }

  ORDHINGE_CALLED void freeze_curvature() {
    each(0, rows_, [&](int i) {
      const ordinal::RowTerms<float> terms = row_terms(i);
      work.curve_upper[i] = terms.curve_upper / float(rows_);
      work.curve_lower[i] = terms.curve_lower / float(rows_);
    });
  }

  ORDHINGE_DEVICE explicit PathModel(Index path)
      : response_(path % work.sweep.responses),
        rows_(int(work.sweep.rows)),
        labels_(work.sweep.labels + response_ * rows_),
        permutation_(work.sweep.permutations + path / work.sweep.responses * rows_) {
    // Products read these four rows at a time, and so past their end.
    each(rows_, int(padded(rows_)), [&](int i) {
      work.slope[i] = work.slope_rate[i] = work.joint[i] = work.unpermuted[i] = 0;
    });
  }

  // store(m, member m's column . vector), for m from `begin` to below `end`.
  template <class Store>
  ORDHINGE_DEVICE void member_products(const float* vector, int begin, int end, Store&& store) {
    each(0, rows_, [&](int i) { work.unpermuted[permutation_[i]] = vector[i]; });
    const auto terms = [&](int m) {
      const int column = work.members[m].column;
      const float *x = data(column), *v = column < work.sweep.originals ? vector : work.unpermuted;
      const Quad *xs = reinterpret_cast<const Quad*>(x), *vs = reinterpret_cast<const Quad*>(v);
      return [=](int i) { return Quad(xs[i]).dot(vs[i]); };
    };
    sums(begin, end, int(ceil_div(rows_, 4)), terms, store);
  }

  // Replaces x[0 .. size) with the inverse of the Hessian's leading block times it.
  ORDHINGE_DEVICE void solve(double* x, int size) {
    const auto terms = [&](int j) {
      const float* u = work.factor + j * work.capacity;
      return [=](int i) { return i <= j ? u[i] * float(x[i]) : 0.0f; };
    };
    sums(0, size, size, terms, [&](int j, float sum) { work.solving[j] = sum; });
    each(0, size, [&](int i) {
      float sum = 0;
      for (int j = i; j < size; ++j) sum += work.factor[j * work.capacity + i] * work.solving[j];
      x[i] = sum;
    });
  }

  // Writes member m's column of the Hessian, down to its diagonal.
  ORDHINGE_CALLED void hessian_column(int m, double* column) {
    each(0, rows_, [&](int i) {
      const bool variable = m >= thresholds_;
      const float x = variable ? -value(work.members[m].column, i) : 0;
      set_row(i, work.curve_upper[i] * (variable ? x : float(labels_[i] == m)),
              work.curve_lower[i] * (variable ? x : float(labels_[i] == m + 1)));
    });
    project(m + 1, [&](int k, float sum) {
      column[k] = sum + (k == m ? ridge(m) : 0);
      if (m >= thresholds_ || k < m - 1) return;
      column[k] += k == m ? width_terms(m).curve + width_terms(m + 1).curve : -width_terms(m).curve;
    });
  }

  // Extends the model to member m, which follows those that it holds.
  ORDHINGE_CALLED void append(int m) {
    double* column = work.steps;
    hessian_column(m, column);
    solve(column, m);
    const double explained = total(0, m, [&](int j) { return work.solving[j] * work.solving[j]; });
    const double scale = ordinal::inverse_pivot<float>(column[m], explained);
    each(0, m + 1, [&](int i) {
      work.factor[m * work.capacity + i] = float(i < m ? -scale * column[i] : scale);
    });
  }

  // Writes the change of the rows' slopes when the active members change by `direction`, and
  // returns the largest change of a score.
  ORDHINGE_DEVICE double slope_change(const double* direction, float* out) {
    return largest(0, rows_, [&](int i) {
      const int label = labels_[i];
      const float change = combination(i, active_, [&](int m) { return direction[m]; });
      const float upper = label < thresholds_ ? float(direction[label]) : 0;
      const float lower = label > 0 ? float(direction[label - 1]) : 0;
      out[i] = work.curve_upper[i] * (change - upper) + work.curve_lower[i] * (change - lower);
      return std::fabs(change);
    });
  }

  Index response_;
  int rows_;
  const std::int32_t *labels_, *permutation_;
  int thresholds_ = 0, active_ = 0;  // each thread keeps the same counts

 private:
  ORDHINGE_DEVICE const float* data(int column) const {
    return work.sweep.design + work.sweep.original(column) * padded(rows_);
  }

  ORDHINGE_DEVICE float value(int column, int row) const {
    return data(column)[column < work.sweep.originals ? row : permutation_[row]];
  }

  template <class Weight>
  ORDHINGE_DEVICE float combination(int row, int count, Weight&& weight) const {
    float sum = 0;
    for (int m = thresholds_; m < count; ++m) {
      sum += float(weight(m)) * value(work.members[m].column, row);
    }
    return sum;
  }

  ORDHINGE_DEVICE double ridge(int m) const {
    return m >= thresholds_ && work.members[m].l1 == 0 ? ordinal::kCovariateRidge / rows_ : 0;
  }

  ORDHINGE_DEVICE ordinal::RowTerms<float> row_terms(int i) const {
    const int label = labels_[i];
    const float upper = float(label < thresholds_ ? work.members[label].value : kInfinity);
    const float lower = float(label > 0 ? work.members[label - 1].value : -kInfinity);
    return ordinal::Logit::row(upper - work.score[i], lower - work.score[i]);
  }

  // The part of the loss that depends on this class's width.
  ORDHINGE_DEVICE ordinal::Terms<double> width_terms(int label) const {
    if (label == 0 || label == thresholds_) return {0, 0, 0};
    const auto terms =
        ordinal::Logit::width(work.members[label].value - work.members[label - 1].value);
    return {0, work.shares[label] * terms.slope, work.shares[label] * terms.curve};
  }

  ORDHINGE_DEVICE void set_row(int i, float upper, float lower) {
    work.upper[i] = upper, work.lower[i] = lower, work.joint[i] = -upper - lower;
  }

  // store(m, the rows that were set, projected onto member m), for the first `count` members.
  template <class Store>
  ORDHINGE_DEVICE void project(int count, Store&& store) {
    const auto terms = [&](int j) {
      return [=](int i) {
        return labels_[i] == j ? work.upper[i] : labels_[i] == j + 1 ? work.lower[i] : 0.0f;
      };
    };
    sums(0, count < thresholds_ ? count : thresholds_, rows_, terms, store);
    if (count > thresholds_) member_products(work.joint, thresholds_, count, store);
  }
};

}  // namespace ordhinge::cuda
