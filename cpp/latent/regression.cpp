#include "latent/regression.hpp"

namespace ordhinge::latent {
namespace {

// Keeps sums of squares positive where columns are copies of each other, in single precision.
constexpr float kLeastShare = 1e-4f;

// Inverts a positive definite matrix in place, by Gauss and Jordan's elimination.
void invert(double* matrix, Index size) {
  for (Index k = 0; k < size; ++k) {
    // Adding 1 to the pivot makes the rows' update clear column k too. Clearing it by itself would
    // stall the processor, which cannot pass a single value just written on to a vector.
    double* pivot = matrix + k * size;
    const double scale = 1 / pivot[k];
    for (Index j = 0; j < size; ++j) pivot[j] = pivot[j] * scale + (j == k ? scale : 0);
    for (Index i = 0; i < size; ++i) {
      if (i == k) continue;
      double* row = matrix + i * size;
      const double factor = row[k];
      for (Index j = 0; j < size; ++j) row[j] -= factor * pivot[j];
    }
    for (Index j = 0; j < size; ++j) pivot[j] = j == k ? scale : pivot[j];
  }
}

}  // namespace

void Regression::fit(const Columns& columns, const float* squares, const float* response,
                     float response_squares, float* residual) {
  const Index a = size(), length = columns.length();
  store_.resize(a * (2 * a + 1));
  double *inverse = store_.data(), *beta = inverse + a * a, *gram = beta + a;
  double products[kMostPredictors];
  for (Index k = 0; k < a; ++k) {
    const float* column = columns[predictors[k]];
    products[k] = dot(column, response, length);
    gram[k * a + k] = squares[predictors[k]] * (1 + kLeastShare);
    for (Index l = 0; l < k; ++l) {
      gram[k * a + l] = gram[l * a + k] = dot(column, columns[predictors[l]], length);
    }
  }
  std::copy_n(gram, a * a, inverse);
  invert(inverse, a);
  double left = response_squares;
  if (a == 0) std::copy_n(response, length, residual);
  for (Index k = 0; k < a; ++k) {
    double sum = 0;
    for (Index l = 0; l < a; ++l) sum += inverse[k * a + l] * products[l];
    beta[k] = sum;
    left -= sum * products[k];
    add_scaled(k ? residual : response, float(-sum), columns[predictors[k]], length, residual);
  }
  residual_squares_ = std::max(float(left), kLeastShare * response_squares);
}

Partial Regression::inside(Index place) const {
  const float predictor = float(1 / store_[place * size() + place]), beta = coefficient(place);
  return {beta * predictor, residual_squares_ + beta * beta * predictor, predictor};
}

Partial Regression::outside(const Columns& columns, const float* squares, Index column,
                            float product) const {
  const Index a = size();
  double products[kMostPredictors], explained = 0;
  for (Index k = 0; k < a; ++k) {
    products[k] = dot(columns[predictors[k]], columns[column], columns.length());
    double sum = store_[k * a + k] * products[k];
    for (Index l = 0; l < k; ++l) sum += 2 * store_[k * a + l] * products[l];
    explained += sum * products[k];
  }
  const float predictor =
      std::max(squares[column] - float(explained), kLeastShare * squares[column]);
  return {product, std::max(residual_squares_, product * product / predictor), predictor};
}

void Regression::draw(float variance, const float* prior_means, const float* prior_variances,
                      Random& random, float* coefficients) const {
  const Index a = size();
  const double *beta = store_.data() + a * a, *gram = beta + a;
  // The Cholesky factor of the posterior precision (times the variance), a row at a time. The
  // draw is found as a change from the least-squares coefficients.
  double factor[kMostPredictors * (kMostPredictors + 1) / 2], change[kMostPredictors];
  const auto row = [&](Index k) { return factor + k * (k + 1) / 2; };
  for (Index k = 0; k < a; ++k) {
    const double pull = variance / prior_variances[k];
    double* mine = row(k);
    double diagonal = gram[k * a + k] + pull, right = pull * (prior_means[k] - beta[k]);
    for (Index l = 0; l < k; ++l) {
      double sum = gram[k * a + l];
      for (Index m = 0; m < l; ++m) sum -= mine[m] * row(l)[m];
      mine[l] = sum * row(l)[l];
      diagonal -= mine[l] * mine[l];
      right -= mine[l] * change[l];
    }
    mine[k] = 1 / std::sqrt(diagonal);  // kept as its reciprocal
    change[k] = right * mine[k];
  }
  const double sd = std::sqrt(variance);
  for (Index k = a - 1; k >= 0; --k) {
    double sum = change[k] + sd * random.normal();
    for (Index l = k + 1; l < a; ++l) sum -= row(l)[k] * change[l];
    change[k] = sum * row(k)[k];
    coefficients[k] = float(beta[k] + change[k]);
  }
}

}  // namespace ordhinge::latent
