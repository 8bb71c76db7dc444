#include "published/scores.hpp"

#include "ordinal/frank_wolfe.hpp"
#include "ordinal/sweep.hpp"

namespace ordhinge::published {
namespace {

using namespace ordinal;

constexpr double kLargestScore = 3.5;  // so that one surprising row cannot make an edge

// The normal density at the point that has the same cumulative probability as a logit, tabulated.
class DensityAtLogit {
 public:
  DensityAtLogit() {
    double z = 0;
    for (int k = 0; k <= kSteps; ++k) {
      const double target = -softplus(k / kPerUnit);
      for (int newton = 0; newton < 3; ++newton) {
        const RowTerms<double> below = Probit::joint(z, -kInfinity);
        z -= (below.loss + target) / below.slope_upper;
      }
      table_[k] = std::exp(Probit::log_density(z));
    }
  }

  double operator()(double logit) const {
    const double place = std::fabs(logit) * kPerUnit;
    if (!(place < kSteps)) return 0;
    const int k = int(place);
    return table_[k] + (place - k) * (table_[k + 1] - table_[k]);
  }

 private:
  static constexpr double kPerUnit = 50;
  static constexpr int kSteps = 1000;
  double table_[kSteps + 1];
};

// Writes each class's score for a row with this fitted value, and returns their variance.
double class_scores(const double* thresholds, Index count, double fitted, double* scores) {
  static const DensityAtLogit density_at;
  double below[kMaxClasses + 1], density[kMaxClasses + 1], variance = 0;
  below[0] = density[0] = density[count + 1] = 0;
  below[count + 1] = 1;
  for (Index j = 0; j < count; ++j) below[j + 1] = sigmoids(thresholds[j] - fitted).at;
  for (Index j = 0; j < count; ++j) density[j + 1] = density_at(thresholds[j] - fitted);
#pragma omp simd reduction(+ : variance)
  for (Index j = 0; j <= count; ++j) {
    const double share = below[j + 1] - below[j], far = below[j] > 0.5 ? kInfinity : -kInfinity;
    double mean = share > 1e-7 ? (density[j] - density[j + 1]) / share : far;
    mean = mean > kLargestScore ? kLargestScore : mean < -kLargestScore ? -kLargestScore : mean;
    scores[j] = mean;
    variance += share * mean * mean;
  }
  return variance;
}

}  // namespace

void find_latent_scores(const Design<double>& covariates, const std::int32_t* labels,
                        Index variables, const LatentScores& out, Execution& execution) {
  const Index n = covariates.rows, stride = padded(n);
  const std::vector<double> unpenalised(covariates.columns, 0.0);
  execution.for_each(variables, [&](Index variable, int) {
    const std::int32_t* classes = labels + variable * n;
    Eigen::Map<Vector<double>> values(out.values + variable * stride, stride);
    values.setZero();
    out.reliability[variable] = 1e-9;
    const Response response = Response::of(classes, n);
    if (response.classes == 1) return;

    const Likelihood<double> likelihood(response);
    Columns<double> columns(covariates);
    FrankWolfe<double> fit({columns, likelihood, unpenalised.data(), unpenalised.data(), nullptr,
                            kCovariateRidge / double(n)},
                           execution);
    fit.fit_null(1e-6);  // the ridge keeps the optimum finite, and any fit gives valid scores

    const double* thresholds = fit.set.threshold_values();
    const Vector<double>& fitted = fit.set.score;
    double scores[kMaxClasses], variance = 0;
    for (Index i = 0; i < n; ++i) {
      if (i == 0 || fitted[i] != fitted[i - 1]) {
        variance = class_scores(thresholds, fit.set.thresholds, fitted[i], scores);
      }
      values[i] = scores[classes[i]];
      out.reliability[variable] += variance / double(n);
    }

    values.head(n) -= values.head(n).mean();
    for (Index k = 0; k < covariates.columns; ++k) {
      const Eigen::Map<const Vector<double>> covariate(covariates.column(k), stride);
      values -= (values * covariate).sum() / double(n) * covariate;
    }
    // Nothing is left of a variable that the covariates determine.
    const double scale = std::sqrt(values.square().sum() / double(n));
    values *= scale > 1e-6 ? 1 / scale : 0;
    execution.check();
  });
}

}  // namespace ordhinge::published
