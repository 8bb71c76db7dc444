// The least-squares regression of one column on a few others: a node on its neighbours.
#pragma once

#include "latent/columns.hpp"
#include "latent/random.hpp"

namespace ordhinge::latent {

constexpr Index kMostPredictors = 128;

// What one more predictor shows, given the others.
struct Partial {
  float product;    // of the response and the predictor, both less their fits on the others
  float response;   // the sum of squares of the first
  float predictor;  // and of the second

  // The partial correlation, stretched so that n times its square is close to twice the log of the
  // likelihood ratio.
  float evidence() const {
    const float r = product / std::sqrt(response * predictor);
    return r * (1 + 0.25f * r * r);
  }
};

class Regression {
 public:
  std::vector<std::int32_t> predictors;  // call fit after changing them

  // `squares` has each column's sum of squares. Writes the residuals.
  void fit(const Columns& columns, const float* squares, const float* response,
           float response_squares, float* residual);

  Index size() const { return Index(predictors.size()); }
  Index place_of(Index column) const {
    return std::find(predictors.begin(), predictors.end(), column) - predictors.begin();
  }
  float coefficient(Index place) const { return float(store_[size() * size() + place]); }
  double inverse(Index k, Index l) const { return store_[k * size() + l]; }
  bool has(Index column) const { return place_of(column) < size(); }
  float residual_squares() const { return residual_squares_; }

  // For the predictor at `place`.
  Partial inside(Index place) const;

  // For another column, given its product with the residuals.
  Partial outside(const Columns& columns, const float* squares, Index column, float product) const;

  // Draws the coefficients where the errors have this variance, under independent normal priors.
  void draw(float variance, const float* prior_means, const float* prior_variances, Random& random,
            float* coefficients) const;

 private:
  // The inverse of the predictors' products, then the coefficients, then the products.
  std::vector<double> store_;
  float residual_squares_ = 0;
};

}  // namespace ordhinge::latent
