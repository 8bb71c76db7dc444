#include "latent/selection.hpp"

#include <numeric>

#include "latent/slab.hpp"
#include "latent/subset.hpp"

namespace ordhinge::latent {
namespace {

constexpr Index kResidualDraws = 16;  // of a chain
constexpr Index kVisitAll = 8;        // every so many sweeps
constexpr float kLittle = 3;          // for the square of z

class Selector {
 public:
  Selector(const SelectionProblem& problem, Random seed)
      : problem_(problem),
        random_(seed),
        observation_(problem.outcome, problem.rows),
        columns_(problem.rows, kColumns),
        subset_(problem.terms),
        slab_(2.5 / std::sqrt(double(problem.rows)), 3),
        parts_(problem.terms.count()),
        most_terms_(std::clamp<Index>((problem.rows - problem.covariates.count()) / 3, 1,
                                      kMostPredictors)) {
    odds_ = 1 / problem.variables;
    observation_.fit(columns_[kMean], 1);
    draw_latent(1);
    for (const Index term : problem.first_terms) offer(term);
  }

  // Adds this sweep's chances, effects and z scores to `sums`, if it is given.
  void sweep(Index number, SelectionFit* sums) {
    draw_regression(number % (sums ? 20 : 4) == 0, sums);
    if (number % 25 == 0) subset_.refresh();
    for (Index k = 0; k < 1 + subset_.fit().size() / 8; ++k) exchange();
    // A term that shows little is seldom visited, whether it is in or out.
    const bool all = number % kVisitAll == 0;
    if (all) {
      visited_.resize(problem_.terms.count());
      std::iota(visited_.begin(), visited_.end(), 0);
    } else {
      subset_.find_exceeding(kLittle / freedom(), visited_);
    }
    if (sums) {  // a visit replaces this count by the term's chance
      for (const Index term : terms()) sums->probability[term] += 1;
    }
    // The terms that are in come last in that list, and a fixed order would favour their rivals.
    std::sort(visited_.begin(), visited_.end());
    std::rotate(visited_.begin(), visited_.begin() + random_.below(Index(visited_.size())),
                visited_.end());
    for (const Index term : visited_) {
      const double before = subset_.has(term), chance = offer(term);
      if (sums) sums->probability[term] += chance - before;
      if (sums && all) sums->z[term] += kVisitAll * z_;
    }
    learn_priors();
  }

  const std::vector<std::int32_t>& terms() const { return subset_.fit().predictors; }
  const float* residual() const { return columns_[kResidual]; }

 private:
  enum Column { kLatent, kAdjusted, kResidual, kMean, kColumns };

  float freedom() const {
    return float(std::max<Index>(problem_.rows - problem_.covariates.count() - subset_.fit().size(),
                                 2)) /
           problem_.clumping;
  }

  // The odds that the term is in, given the others. Its effect is measured in residual SDs.
  double odds(Index term, Slab::Parts& parts) {
    const Partial partial = subset_.partial(term);
    z_ = 0;
    if (partial.predictor == 0) return 0;
    const float square = partial.product * partial.product / (partial.response * partial.predictor);
    const float left = std::max(1 - square, 1e-4f), rows = freedom();
    z_ = std::copysign(std::sqrt(-rows * std::log(left)), partial.product);
    const float effect = partial.product / partial.predictor *
                         std::sqrt(rows * problem_.clumping / (partial.response * left));
    const float precision =
        square > 1e-3f ? z_ * z_ / (effect * effect) : partial.predictor / problem_.clumping;
    return odds_ * problem_.shares[term] * slab_.bayes_factor(effect, precision, parts);
  }

  // Redraws whether the term is in, and returns the chance of that.
  double offer(Index term) {
    Slab::Parts parts;
    const bool in = subset_.has(term);
    const double ratio = odds(term, parts);
    const double chance = in || subset_.fit().size() < most_terms_ ? ratio / (1 + ratio) : 0;
    if (random_.uniform() < chance) {
      parts_[term] = std::uint8_t(Slab::draw_part(parts, random_));
      if (!in) subset_.add(term);
    } else if (in) {
      subset_.remove(term);
    }
    return chance;
  }

  // Takes one term out and draws which comes in for it, so that near-copies share their chance.
  void exchange() {
    if (terms().empty()) return;
    Index chosen = terms()[random_.below(Index(terms().size()))];
    const float least = 6 / freedom();  // a weaker term comes and goes by itself
    if (std::pow(subset_.partial(chosen).evidence(), 2) < least) return;
    subset_.remove(chosen);
    double total = 0;
    Slab::Parts parts;
    subset_.find_exceeding(least, visited_);
    for (const Index term : visited_) {
      if (subset_.has(term)) continue;
      const double weight = odds(term, parts);
      if (random_.uniform() * (total += weight) < weight) {
        chosen = term;
        parts_[term] = std::uint8_t(Slab::draw_part(parts, random_));
      }
    }
    subset_.add(chosen);
  }

  void learn_priors() {
    Slab::Parts counts{};
    double held = 0;
    for (const Index term : terms()) {
      if (term < problem_.real_terms) ++counts[parts_[term]], ++held;
    }
    slab_.learn(counts, random_);
    odds_ =
        random_.gamma(held + 1) / random_.gamma(std::max(1.1 * problem_.variables - held, 0.0) + 2);
  }

  // Draws the coefficients, and then the latent values.
  void draw_regression(bool fits_thresholds, SelectionFit* sums) {
    const Regression& fit = subset_.fit();
    const Index n = problem_.rows, length = columns_.length();
    float variance =
        fit.residual_squares() / float(2 * random_.gamma(freedom() * problem_.clumping / 2));
    const float sd = std::sqrt(variance);
    float means[kMostPredictors], variances[kMostPredictors], coefficients[kMostPredictors];
    for (Index k = 0; k < fit.size(); ++k) {
      means[k] = sd * slab_.mean(parts_[terms()[k]]);
      variances[k] = variance * slab_.variance(parts_[terms()[k]]);
    }
    fit.draw(variance, means, variances, random_, coefficients);
    float *residual = columns_[kResidual], *mean = columns_[kMean];
    std::copy_n(columns_[kAdjusted], length, residual);
    for (Index k = 0; k < fit.size(); ++k) {
      add_scaled(residual, -coefficients[k], problem_.terms[terms()[k]], length, residual);
      if (sums) sums->effect[terms()[k]] += coefficients[k] / sd;
    }
    for (Index c = 0; c < problem_.covariates.count(); ++c) {
      // A weak prior, N(0, 9) in residual SDs, keeps a covariate finite if it separates the
      // classes.
      const float* covariate = problem_.covariates[c];
      const float precision = float(n) + 1.f / 9,
                  estimate = dot(columns_[kLatent], covariate, length) / float(n);
      const float error =
          estimate / 9 / precision + sd * float(random_.normal()) / std::sqrt(precision);
      add_scaled(residual, error, covariate, length, residual);
    }
    problem_.subjects.draw_mean(columns_[kLatent], residual, length, sd, random_, mean);
    Eigen::Map<Eigen::ArrayXf>(residual, length) /= sd;
    if (fits_thresholds) {
      variance = standardise(mean, n, variance);
      observation_.fit(mean, variance);
    }
    draw_latent(variance);
  }

  void draw_latent(float variance) {
    const Index length = columns_.length();
    float *latent = columns_[kLatent], *adjusted = columns_[kAdjusted];
    observation_.draw(columns_[kMean], variance, random_, latent);
    problem_.subjects.whiten(latent);
    std::copy_n(latent, length, adjusted);
    for (Index c = 0; c < problem_.covariates.count(); ++c) {
      const float* covariate = problem_.covariates[c];
      add_scaled(adjusted, -dot(latent, covariate, length) / float(problem_.rows), covariate,
                 length, adjusted);
    }
    subset_.set_response(adjusted);
  }

  const SelectionProblem& problem_;
  Random random_;
  Observation observation_;
  Columns columns_;
  Subset subset_;
  Slab slab_;
  std::vector<std::uint8_t> parts_;
  std::vector<std::int32_t> visited_;
  Index most_terms_;
  double odds_;
  float z_ = 0;  // of the term that was last looked at
};

}  // namespace

SelectionFit fit_selection(const SelectionProblem& problem, Index chains, Index sweeps,
                           std::uint64_t seed, Execution& execution) {
  const Index p = problem.terms.count(), length = problem.terms.length();
  sweeps = kResidualDraws * ceil_div(sweeps, kResidualDraws);
  SelectionFit fit;
  fit.probability = fit.effect = fit.z = Eigen::ArrayXd::Zero(p);
  std::vector<SelectionFit> parts(chains, fit);
  fit.residuals.resize(length, chains * kResidualDraws);
  execution.for_each(chains, [&](Index c, int) {
    Selector selector(problem, Random(seed, c));
    for (Index number = -sweeps / 4; number < sweeps; ++number) {
      selector.sweep(number, number < 0 ? nullptr : &parts[c]);
      execution.check();
      if (number < 0) continue;
      for (const std::int32_t term : selector.terms()) {
        parts[c].draws.push_back(std::int32_t(c * sweeps + number));
        parts[c].terms.push_back(term);
      }
      std::copy_n(selector.residual(), length,
                  &fit.residuals(0, (c * sweeps + number) * kResidualDraws / sweeps));
      execution.advance();
    }
  });
  fit.n_draws = chains * sweeps;
  const double share = 1 / double(fit.n_draws);
  for (const SelectionFit& part : parts) {
    fit.probability += share * part.probability, fit.effect += share * part.effect;
    fit.z += share * part.z;
    fit.draws.insert(fit.draws.end(), part.draws.begin(), part.draws.end());
    fit.terms.insert(fit.terms.end(), part.terms.begin(), part.terms.end());
  }
  return fit;
}

}  // namespace ordhinge::latent
