// What moves many variables at once: covariates, each table's depth, and hidden factors.
//
// Depth acts on a table's columns by loadings that are known, since it multiplies every count. A
// hidden factor's loadings have the prior N(0, g x the residual covariance), with g learned.
#pragma once

#include "latent/graph.hpp"

namespace ordhinge::latent {

class Factors {
 public:
  // The columns of `covariates` and `hidden` are orthogonal, with mean squares of 1.
  Factors(Index rows, Index nodes, const Columns& covariates, const Columns& depths,
          const Columns& hidden);

  Index hidden() const { return scores_.cols() - fixed_ - depths_; }
  double freedom() const { return double(rows_ - fixed_); }
  void set_depth_loading(Index table, Index j, float loading) {
    loadings_(fixed_ + table, j) = loading;
  }

  // Draws the loadings given the factors, and writes the graph's values: what they leave.
  void draw_loadings(const Columns& latent, Graph& graph, Random& random);

  // Draws the depths and the hidden factors given the loadings and the fitted graph.
  void draw_scores(const Graph& graph, Random& random);

  // For each hidden factor, its variance over that of the residuals in its direction.
  const Eigen::VectorXf& strengths() const { return strengths_; }

  // The combination of hidden factors that one variable alone tells most about.
  struct Local {
    Eigen::VectorXf combination;
    float share;  // of all that is known about it
  };
  Local most_local(const Graph& graph) const;

  void add(const float* scores);
  void remove(const Eigen::VectorXf& combination);

  // The depths and then the hidden factors, or each alone. Scores are padded rows x factors, and
  // loadings factors x nodes.
  Eigen::MatrixXf drawn_scores() const { return scores_.rightCols(depths_ + hidden()); }
  Eigen::MatrixXf drawn_loadings() const { return loadings_.bottomRows(depths_ + hidden()); }
  Eigen::MatrixXf depth_scores() const { return scores_.middleCols(fixed_, depths_); }
  Eigen::MatrixXf hidden_scores() const { return scores_.rightCols(hidden()); }
  Eigen::MatrixXf hidden_loadings() const { return loadings_.bottomRows(hidden()); }

 private:
  void orthonormalise();

  Index rows_, fixed_, depths_;
  Eigen::MatrixXf scores_;    // padded rows x (covariates, depths, hidden factors)
  Eigen::MatrixXf loadings_;  // those x nodes
  Eigen::MatrixXf noise_;     // likewise: each row is a draw from the residual covariance
  Eigen::VectorXf strengths_;
};

}  // namespace ordhinge::latent
