// Weighted products of columns, added to a Hessian.
#pragma once

#include "families/column.hpp"
#include "families/objective.hpp"
#include "support/products.hpp"

namespace ordhinge::families {

// The parameters that act at one cut, or at every cut. Their places in a Hessian count the
// thresholds first, and then the subset.
struct Layer {
  std::vector<const double*> dense;
  std::vector<Column> sparse;
  std::vector<Index> dense_places, sparse_places;

  void add(Column column, Index place) {
    if (column.dense()) {
      dense.push_back(column.values), dense_places.push_back(place);
    } else {
      sparse.push_back(column), sparse_places.push_back(place);
    }
  }
};

class LayerProducts {
 public:
  LayerProducts(Hessian& out, Index rows) : out_(out), rows_(rows), scaled_(kBlockRows, kStrip) {}

  // Adds the product of each column of `left` with each of `right`, over `span`. weight(rows)
  // gives the weights of some of its rows.
  template <class Weight>
  void add(const Layer& left, const Layer& right, Span span, Weight weight) {
    if (!left.dense.empty() && !right.dense.empty()) add_dense(left, right, span, weight);
    if (left.sparse.empty() && right.sparse.empty()) return;
    if (!spread_.size()) spread_.setZero(rows_), row_weights_.resize(rows_);
    row_weights_.segment(span.begin, span.size()) = weight(span);
    add_sparse_by_dense(left, right, span);
    if (&left != &right) add_sparse_by_dense(right, left, span);
    add_sparse(left, right, span);
  }

 private:
  static constexpr Index kStrip = 6;

  template <class Weight>
  void add_dense(const Layer& left, const Layer& right, Span span, Weight weight) {
    const bool same = &left == &right;
    const Index n_left = Index(left.dense.size()), n_right = Index(right.dense.size());
    sums_.assign(n_left * n_right, 0);
    const Rows whole{span.begin / kRowMultiple * kRowMultiple, padded(span.end)};
    for_each_block(whole, [&](Rows block) {
      const Span inside = overlap(span, {block.begin, block.end});
      auto weights = weights_.head(block.size());
      weights.setZero();
      weights.segment(inside.begin - block.begin, inside.size()) = weight(inside);
      for (Index first = 0; first < n_right; first += kStrip) {
        const Index count = std::min(kStrip, n_right - first);
        const double* scaled[kStrip];
        for (Index k = 0; k < count; ++k) {
          scaled_.col(k).head(block.size()) =
              weights * part(right.dense[first + k], {block.begin, block.end});
          scaled[k] = &scaled_(0, k);
        }
        add_block_dots(left.dense.data(), same ? first + count : n_left, scaled, count, block,
                       &sums_[first * n_left], n_left);
      }
    });
    for (Index b = 0; b < n_right; ++b) {
      for (Index a = 0; a < (same ? b + 1 : n_left); ++a) {
        store(left.dense_places[a], right.dense_places[b], sums_[a + b * n_left]);
      }
    }
  }

  void add_sparse_by_dense(const Layer& left, const Layer& right, Span span) {
    for (std::size_t b = 0; b < right.dense.size(); ++b) {
      for (std::size_t a = 0; a < left.sparse.size(); ++a) {
        double sum = 0;
        left.sparse[a].visit(
            span, [&](Index i, double x) { sum += row_weights_[i] * x * right.dense[b][i]; });
        store(left.sparse_places[a], right.dense_places[b], sum);
      }
    }
  }

  void add_sparse(const Layer& left, const Layer& right, Span span) {
    for (std::size_t b = 0; b < right.sparse.size(); ++b) {
      right.sparse[b].visit(span, [&](Index i, double x) { spread_[i] = row_weights_[i] * x; });
      for (std::size_t a = 0; a < (&left == &right ? b + 1 : left.sparse.size()); ++a) {
        const double sum = left.sparse[a].dot(spread_.data(), {0, span.end});
        if (sum != 0) store(left.sparse_places[a], right.sparse_places[b], sum);
      }
      right.sparse[b].visit(span, [&](Index i, double) { spread_[i] = 0; });
    }
  }

  void store(Index a, Index b, double value) {
    const Index cuts = out_.band.cols(), low = std::min(a, b), high = std::max(a, b);
    if (high < cuts) {
      out_.band(high - low, low) += value;
    } else if (low < cuts) {
      out_.mixed(high - cuts, low) += value;
    } else {
      out_.inner(low - cuts, high - cuts) += value;
      if (low < high) out_.inner(high - cuts, low - cuts) += value;
    }
  }

  Hessian& out_;
  Index rows_;
  Eigen::Array<double, kBlockRows, 1> weights_;
  Eigen::ArrayXXd scaled_;
  Eigen::ArrayXd row_weights_, spread_;  // the second holds one sparse column whole, or zeros
  std::vector<double> sums_;
};

}  // namespace ordhinge::families
