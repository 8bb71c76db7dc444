// One path's likelihood and its Newton model, worked on by one block.
//
// Each row's loss depends on the two ends of its class, less its score. So a gradient, and each
// column of the Hessian, is a pair of row vectors projected onto the parameters.
#pragma once

#include "cuda/block.cuh"
#include "ordinal/links.hpp"
#include "ordinal/strides.hpp"
#include "ordinal/sweep.hpp"

// A long operation that is used in several places. Inlined, they take minutes to compile.
#ifdef __CUDACC__
#define ORDHINGE_CALLED __device__ __noinline__
#else
#define ORDHINGE_CALLED
#endif

namespace ordhinge::cuda {

struct Member : ordinal::Parameter {
  int column = -1;  // -1 for a threshold
};

// A block's arrays in device memory. Members are ordered: thresholds, active variables, candidates.
struct Workspace {
  int capacity, room;  // for active members; for all members, and for entries
  Member *members, *saved;
  ordinal::Entry* entries;
  double *rates, *steps;
  float *score, *slope, *slope_rate, *slope_step, *curve_upper, *curve_lower;  // a value a row
  float *upper, *lower, *joint, *unpermuted;                                   // likewise; scratch
  float* factor;  // U, upper triangular, a column after another; U U' is the inverse Hessian
  float *shares, *solving;
  float* gradient;       // of each column
  bool *held, *entered;  // likewise

  // For strides; see stride_engine.cuh.
  float *start_gradient, *earlier_gradient, *start_score, *earlier_score;
  double* earlier_thresholds;
  ordinal::Motion* motions;
  float *first_state, *drift, *diagonal, *least_diagonal, *inverses, *products;

  // Calls place(pointer, count) for each array.
  template <class Place>
  ORDHINGE_INLINE void arrange(const ordinal::Sweep& sweep, Place&& place) {
    place(members, room), place(saved, room), place(entries, room);
    place(rates, room), place(steps, room);
    float** by_row[] = {&score, &slope, &slope_rate, &slope_step, &curve_upper, &curve_lower,
                        &upper, &lower, &joint,      &unpermuted, &start_score, &earlier_score};
    for (float** array : by_row) place(*array, padded(sweep.rows));
    place(factor, capacity * capacity), place(shares, capacity + 1), place(solving, capacity);
    place(gradient, sweep.columns()), place(held, sweep.columns()), place(entered, sweep.columns());
    place(start_gradient, sweep.columns()), place(earlier_gradient, sweep.columns());
    place(earlier_thresholds, capacity), place(motions, capacity);
    float** by_member[] = {&first_state, &drift, &diagonal, &least_diagonal, &inverses};
    for (float** array : by_member) place(*array, capacity);
    place(products, capacity * capacity);
  }
};

class PathModel {
 public:
  using Noise = ordinal::NoiseLevels<float>;

  ORDHINGE_DEVICE Index active() const { return active_; }

  ORDHINGE_DEVICE void evaluate() { evaluate_first(active_); }

  ORDHINGE_CALLED void refresh(double /* penalty: a sweep has no ridge term */) {
    freeze_curvature();
    for (int m = 0; m < active_; ++m) append(m);
  }

 protected:
  // Recomputes the rows' scores and slopes, and the gradients of the first `count` members.
  ORDHINGE_CALLED void evaluate_first(int count) {
    each(0, rows_, [&](int i) {
      w_.score[i] = combination(i, count, [&](int m) { return w_.members[m].value; });
      const ordinal::RowTerms<float> terms = row_terms(i);
      set_row(i, terms.slope_upper / float(rows_), terms.slope_lower / float(rows_));
      w_.slope[i] = w_.joint[i];
    });
    project(count, [&](int m, float sum) {
      Member& member = w_.members[m];
      member.gradient = sum + ridge(m) * member.value;
      if (m < thresholds_) member.gradient += width_terms(m).slope - width_terms(m + 1).slope;
    });
  }

  ORDHINGE_CALLED void freeze_curvature() {
    each(0, rows_, [&](int i) {
      const ordinal::RowTerms<float> terms = row_terms(i);
      w_.curve_upper[i] = terms.curve_upper / float(rows_);
      w_.curve_lower[i] = terms.curve_lower / float(rows_);
    });
  }

  ORDHINGE_DEVICE PathModel(const ordinal::Sweep& sweep, Index path, const Workspace& workspace)
      : sweep_(sweep),
        w_(workspace),
        response_(path % sweep.responses),
        rows_(int(sweep.rows)),
        labels_(sweep.labels + response_ * sweep.rows),
        permutation_(sweep.permutations + path / sweep.responses * sweep.rows) {
    // Products read these four rows at a time, and so past their end.
    each(rows_, int(padded(rows_)),
         [&](int i) { w_.slope[i] = w_.slope_rate[i] = w_.joint[i] = w_.unpermuted[i] = 0; });
  }

  // store(k, column(k) . vector), for k from `begin` to below `end`. As on the CPU, a knockoff's
  // product is its original's with the vector unpermuted.
  template <class Column, class Store>
  ORDHINGE_DEVICE void products(const float* vector, int begin, int end, Column&& column,
                                Store&& store) {
    each(0, rows_, [&](int i) { w_.unpermuted[permutation_[i]] = vector[i]; });
    const auto terms = [&](int k) {
      const float *x = data(column(k)), *v = column(k) < sweep_.originals ? vector : w_.unpermuted;
      const Quad *xs = reinterpret_cast<const Quad*>(x), *vs = reinterpret_cast<const Quad*>(v);
      return [=](int i) { return Quad(xs[i]).dot(vs[i]); };
    };
    sums(begin, end, int(ceil_div(rows_, 4)), terms, store);
  }

  template <class Store>
  ORDHINGE_DEVICE void member_products(const float* vector, int begin, int end, Store&& store) {
    products(vector, begin, end, [&](int m) { return w_.members[m].column; }, store);
  }

  // Replaces x[0 .. size) with the inverse of the Hessian's leading block times it.
  ORDHINGE_DEVICE void solve(double* x, int size) {
    const auto terms = [&](int j) {
      const float* u = w_.factor + j * w_.capacity;
      return [=](int i) { return i <= j ? u[i] * float(x[i]) : 0.0f; };
    };
    sums(0, size, size, terms, [&](int j, float sum) { w_.solving[j] = sum; });
    each(0, size, [&](int i) {
      float sum = 0;
      for (int j = i; j < size; ++j) sum += w_.factor[j * w_.capacity + i] * w_.solving[j];
      x[i] = sum;
    });
  }

  // Writes member m's column of the Hessian, down to its diagonal.
  ORDHINGE_CALLED void hessian_column(int m, double* column) {
    each(0, rows_, [&](int i) {
      const bool variable = m >= thresholds_;
      const float x = variable ? -value(w_.members[m].column, i) : 0;
      set_row(i, w_.curve_upper[i] * (variable ? x : float(labels_[i] == m)),
              w_.curve_lower[i] * (variable ? x : float(labels_[i] == m + 1)));
    });
    project(m + 1, [&](int k, float sum) {
      column[k] = sum + (k == m ? ridge(m) : 0);
      if (m >= thresholds_ || k < m - 1) return;
      column[k] += k == m ? width_terms(m).curve + width_terms(m + 1).curve : -width_terms(m).curve;
    });
  }

  // Extends the model to member m, which follows those that it holds.
  ORDHINGE_CALLED void append(int m) {
    double* column = w_.steps;
    hessian_column(m, column);
    solve(column, m);
    const double explained = total(0, m, [&](int j) { return w_.solving[j] * w_.solving[j]; });
    const double scale = ordinal::inverse_pivot<float>(column[m], explained);
    each(0, m + 1, [&](int i) {
      w_.factor[m * w_.capacity + i] = float(i < m ? -scale * column[i] : scale);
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
      out[i] = w_.curve_upper[i] * (change - upper) + w_.curve_lower[i] * (change - lower);
      return std::fabs(change);
    });
  }

  const ordinal::Sweep& sweep_;
  const Workspace& w_;
  const Index response_;
  const int rows_;
  const std::int32_t *labels_, *permutation_;
  int thresholds_ = 0, active_ = 0;  // each thread keeps the same counts

 private:
  ORDHINGE_DEVICE const float* data(int column) const {
    return sweep_.design + sweep_.original(column) * padded(rows_);
  }

  ORDHINGE_DEVICE float value(int column, int row) const {
    return data(column)[column < sweep_.originals ? row : permutation_[row]];
  }

  template <class Weight>
  ORDHINGE_DEVICE float combination(int row, int count, Weight&& weight) const {
    float sum = 0;
    for (int m = thresholds_; m < count; ++m) {
      sum += float(weight(m)) * value(w_.members[m].column, row);
    }
    return sum;
  }

  ORDHINGE_DEVICE double ridge(int m) const {
    return m >= thresholds_ && w_.members[m].l1 == 0 ? ordinal::kCovariateRidge / rows_ : 0;
  }

  ORDHINGE_DEVICE ordinal::RowTerms<float> row_terms(int i) const {
    const int label = labels_[i];
    const float upper = float(label < thresholds_ ? w_.members[label].value : kInfinity);
    const float lower = float(label > 0 ? w_.members[label - 1].value : -kInfinity);
    return ordinal::Logit::row(upper - w_.score[i], lower - w_.score[i]);
  }

  // The part of the loss that depends on this class's width.
  ORDHINGE_DEVICE ordinal::Terms<double> width_terms(int label) const {
    if (label == 0 || label == thresholds_) return {0, 0, 0};
    const auto terms = ordinal::Logit::width(w_.members[label].value - w_.members[label - 1].value);
    return {0, w_.shares[label] * terms.slope, w_.shares[label] * terms.curve};
  }

  ORDHINGE_DEVICE void set_row(int i, float upper, float lower) {
    w_.upper[i] = upper, w_.lower[i] = lower, w_.joint[i] = -upper - lower;
  }

  // store(m, the rows that were set, projected onto member m), for the first `count` members.
  template <class Store>
  ORDHINGE_DEVICE void project(int count, Store&& store) {
    const auto terms = [&](int j) {
      return [=](int i) {
        return labels_[i] == j ? w_.upper[i] : labels_[i] == j + 1 ? w_.lower[i] : 0.0f;
      };
    };
    sums(0, count < thresholds_ ? count : thresholds_, rows_, terms, store);
    if (count > thresholds_) member_products(w_.joint, thresholds_, count, store);
  }
};

}  // namespace ordhinge::cuda
