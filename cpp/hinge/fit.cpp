// The objective, and Newton steps by conjugate gradients. No Hessian is formed, so a step takes
// time linear in the rows, the features and the classes.
#include "hinge/fit.hpp"

#include <numeric>
#include <utility>

namespace ordhinge::hinge {
namespace {

constexpr int kMostNewtonSteps = 100, kMostGradientSteps = 200, kMostHalvings = 30;
constexpr double kFaintRidge = 1e-9;     // for each row; it is too light to fix a factor's height
constexpr double kResidualShare = 1e-2;  // of the squared residual, at which a solve stops

using Values = std::vector<double>;

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The sum of term(i) over a padded block, with enough partial sums to hide an addition's latency.
template <class Scalar, class Term>
ORDHINGE_INLINE Sides<Scalar> padded_sums(Index count, Term&& term) {
  Eigen::Array<Scalar, kRowMultiple, 1> left, right;
  left.setZero(), right.setZero();
  const auto add = [&](Index first, Index lane) {
    const Sides<Scalar> terms = term(first + lane);
    left.data()[lane] += terms.left, right.data()[lane] += terms.right;
  };
  for (Index first = 0; first < count; first += kRowMultiple) {
#pragma omp simd
    for (Index lane = 0; lane < kRowMultiple; ++lane) add(first, lane);
  }
  return {left.sum(), right.sum()};
}

// sums[slot] += sum over the block of factor times the slot's column, raised to Power.
template <int Power, class Scalar>
void add_moments(const Feature& feature, Knots knots, const Scalar* factor, Rows block,
                 double* sums) {
  const Curve<Scalar> curve{{knots.left, knots.right, 0, 0}, 0};
  const float* x = feature.x.data() + block.begin;
  const auto term = [&](Index i, Scalar h) { return factor[i] * (Power == 1 ? h : h * h); };
  const auto outer = padded_sums<Scalar>(block.size(), [&](Index i) {
    return Sides<Scalar>{term(i, curve.pair.left(x[i])), term(i, curve.pair.right(x[i]))};
  });
  sums[kLeft] += outer.left, sums[kRight] += outer.right;
  if (!feature.shape.middle) return;
  sums[kMiddle] += padded_sums<Scalar>(block.size(), [&](Index i) {
                     return Sides<Scalar>{term(i, curve.middle(x[i])), 0};
                   }).left;
}

}  // namespace

// The gradient and Hessian at the current point, in the slopes that may move and the thresholds.
template <class Scalar>
struct Fit<Scalar>::NewtonSystem {
  NewtonSystem(Fit& fit, const Model& model)
      : fit(fit), model(model), slopes(model.slope_count()), size(Index(model.values.size())) {
    fit.differentiate(model);
    const Combinations& combinations = fit.design_.combinations;
    const Index first = 3 * slopes + 1, second = first + combinations.size();
    Values sums = fit.sum_over_blocks(second + combinations.size(), [&](Rows block, double* out) {
      alignas(64) Scalar curvature[kBlockRows] = {};
      score_curvature(fit.curvature_, block, curvature);
      out[3 * slopes] += Eigen::Map<Vector<Scalar>>(curvature, block.size()).sum();
      add_columns<1>(fit.slopes_.data() + block.begin, block, out);
      add_columns<1>(curvature, block, out + slopes);
      add_columns<2>(curvature, block, out + 2 * slopes);
      combinations.add_sums(fit.slopes_.data() + block.begin, block, out + first);
      combinations.add_sums(curvature, block, out + second);
    });
    combinations.add_to_levels(sums.data() + first, sums.data() + model.first_level());
    combinations.add_to_levels(sums.data() + second, sums.data() + slopes + model.first_level());
    for (Index k = 0; k < slopes; ++k) rules.push_back(fit.rule(model, k));
    gradient.resize(size), means.resize(slopes), inverse_curves.resize(slopes);
    std::copy_n(fit.threshold_terms_.data(), size - slopes, gradient.data() + slopes);
    for (Index k = 0; k < slopes; ++k) {
      const double slope = sums[k] + rules[k].ridge * model.values[k];
      const bool at_bound = model.values[k] == 0 && slope * rules[k].sign > 0;
      if (at_bound || !rules[k].free) continue;
      gradient[k] = slope;
      means[k] = sums[slopes + k] / std::max(sums[3 * slopes], 1e-300);
      // A level's column is its own square. It is not centred in its factor, whose levels are
      // uncorrelated as they stand.
      const bool level = k >= model.first_level() && k < model.first_extra();
      const double spread =
          level ? sums[slopes + k] : sums[2 * slopes + k] - means[k] * sums[slopes + k];
      inverse_curves[k] = 1 / (std::max(spread, 0.0) + rules[k].ridge);
    }
  }

  // For every slope but the levels'.
  template <int Power>
  void add_columns(const Scalar* factor, Rows block, double* sums) const {
    const Design& design = fit.design_;
    for (const Index j : design.numbers) {
      add_moments<Power>(design.features[j], model.knots[j], factor, block, sums + kSlots * j);
    }
    sums += model.first_extra();
    for (const Extra& extra : model.extras) {
      alignas(64) Scalar terms[kBlockRows];
      std::copy_n(factor, block.size(), terms);
      for (int power = 0; power < Power; ++power) design.multiply(extra, block, terms);
      *sums++ += Eigen::Map<Vector<Scalar>, Eigen::Aligned64>(terms, block.size()).sum();
    }
  }

  const double* diagonal() const { return fit.threshold_terms_.data() + size - slopes; }
  const double* beside() const { return diagonal() + size - slopes; }

  Values times(const Values& direction) const {
    const double* thresholds = direction.data() + slopes;
    const Combinations& combinations = fit.design_.combinations;
    const Values effects = combinations.combine(direction.data() + model.first_level());
    Values product = fit.sum_over_blocks(size + combinations.size(), [&](Rows block, double* out) {
      Scalar *change = fit.scores_.data(), unused[kBlockRows];
      fit.write_scores(model, direction.data(), effects, block);
      fit.likelihood_.hessian_column(fit.curvature_, change, block, unused, out + slopes);
      fit.likelihood_.slope_change(fit.curvature_, thresholds, block, change);
      add_columns<1>(change + block.begin, block, out);
      combinations.add_sums(change + block.begin, block, out + size);
    });
    combinations.add_to_levels(product.data() + size, product.data() + model.first_level());
    product.resize(size);
    for (Index k = 0; k < slopes; ++k) product[k] += rules[k].ridge * direction[k];
    for (Index j = 0; j < size - slopes; ++j) {
      product[slopes + j] += diagonal()[j] * thresholds[j];
      if (j == 0) continue;
      product[slopes + j] += beside()[j - 1] * thresholds[j - 1];
      product[slopes + j - 1] += beside()[j - 1] * thresholds[j];
    }
    return product;
  }

  // Solves as if the centred columns were uncorrelated. Slopes that may not move get 0.
  void precondition(const Values& residual, Values& out) {
    const Index count = size - slopes;
    const double total = std::accumulate(residual.begin() + slopes, residual.end(), 0.0);
    double shift = 0, *thresholds = out.data() + slopes;
    for (Index k = 0; k < slopes; ++k) {
      out[k] = (residual[k] + means[k] * total) * inverse_curves[k];
      shift += means[k] * out[k];
    }
    pivots.resize(count);
    for (Index j = 0; j < count; ++j) {  // the thresholds' own Hessian is tridiagonal
      const double link = j > 0 ? beside()[j - 1] : 0, ratio = j > 0 ? link / pivots[j - 1] : 0;
      pivots[j] = std::max(diagonal()[j] - ratio * link, 1e-14);
      thresholds[j] = residual[slopes + j] - (j > 0 ? ratio * thresholds[j - 1] : 0);
    }
    for (Index j = count; j-- > 0;) {
      if (j + 1 < count) thresholds[j] -= beside()[j] * thresholds[j + 1];
      thresholds[j] /= pivots[j];
    }
    for (Index j = 0; j < count; ++j) thresholds[j] += shift;
  }

  // Hessian^-1 gradient, roughly; or 0, if the squared gradient is already below `negligible`.
  Values solve(double negligible) {
    Values step(size), residual = gradient, scaled(size);
    precondition(residual, scaled);
    Values direction = scaled;
    double norm = dot(residual, scaled);
    const double target = std::max(kResidualShare * norm, negligible);
    for (int count = 0; count < kMostGradientSteps && norm > target; ++count) {
      fit.execution_.check();
      const Values product = times(direction);
      const double curve = dot(direction, product), length = norm / curve, last_norm = norm;
      if (!(curve > 0)) break;
      for (Index k = 0; k < size; ++k) {
        step[k] += length * direction[k], residual[k] -= length * product[k];
      }
      precondition(residual, scaled);
      norm = dot(residual, scaled);
      for (Index k = 0; k < size; ++k) direction[k] = scaled[k] + norm / last_norm * direction[k];
    }
    return step;
  }

  Fit& fit;
  const Model& model;
  Index slopes, size;
  std::vector<Rule> rules;
  Values gradient, means, inverse_curves, pivots;
};

template <class Scalar>
Fit<Scalar>::Fit(const Design& design, const ordinal::Response& response, Penalty penalty,
                 Execution& execution)
    : design_(design),
      likelihood_(response),
      execution_(execution),
      scores_(likelihood_.rows().end),
      slopes_(scores_.size()),
      curvature_(likelihood_.make_curvature()) {
  set_penalty(penalty);
}

template <class Scalar>
Model Fit<Scalar>::start() const {
  Model model;
  for (const Feature& feature : design_.features) {
    model.knots.push_back({feature.minimum(), feature.minimum()});
  }
  model.levels = Index(design_.levels.size());
  model.values.resize(model.slope_count());
  for (const double threshold : likelihood_.marginal_thresholds())
    model.values.push_back(threshold);
  return model;
}

template <class Scalar>
typename Fit<Scalar>::Rule Fit<Scalar>::rule(const Model& model, Index k) const {
  if (k >= model.first_extra()) {
    return {penalty_.extra_ridge, model.extras[k - model.first_extra()].sign, true};
  }
  if (k >= model.first_level()) {
    const Level& level = design_.levels[k - model.first_level()];
    const bool held = level.reference && (level.signed_factor || penalty_.ridge < kFaintRidge);
    return {penalty_.ridge * level.ridge_share, level.sign, level.weight > 0 && !held};
  }
  const Feature& feature = design_.features[k / kSlots];
  const int slot = int(k % kSlots);
  return {model.ridge(k / kSlots, penalty_), feature.sign(slot),
          feature.is_free(model.knots[k / kSlots], slot)};
}

template <class Scalar>
void Fit<Scalar>::write_scores(const Model& model, const double* slopes, const Values& effects,
                               Rows block) {
  Scalar* scores = scores_.data() + block.begin;
  std::fill_n(scores, block.size(), Scalar(0));
  design_.combinations.add_effects(effects.data(), block, scores);
  const double* coefficient = slopes + model.first_extra();
  for (const Extra& extra : model.extras) {
    Scalar terms[kBlockRows];
    std::fill_n(terms, block.size(), Scalar(*coefficient++));
    design_.multiply(extra, block, terms);
    for (Index i = 0; i < block.size(); ++i) scores[i] += terms[i];
  }
  for (const Index j : design_.numbers) {
    const Curve<Scalar> curve = make_curve<Scalar>(model.knots[j], slopes + kSlots * j);
    const float* x = design_.features[j].x.data() + block.begin;
    if (curve.middle_slope == 0) {
#pragma omp simd
      for (Index i = 0; i < block.size(); ++i) scores[i] += curve.pair.value(x[i]);
    } else {
#pragma omp simd
      for (Index i = 0; i < block.size(); ++i) scores[i] += curve.value(x[i]);
    }
  }
}

template <class Scalar>
double Fit<Scalar>::evaluate(const Model& model) {
  execution_.check();
  differentiated_ = false;
  const double *slopes = model.values.data(), *thresholds = model.thresholds();
  const Values effects = design_.combinations.combine(slopes + model.first_level());
  double value = sum_over_blocks(1,
                                 [&](Rows block, double* sum) {
                                   write_scores(model, slopes, effects, block);
                                   *sum += likelihood_.loss(thresholds, scores_.data(), block);
                                 })[0] +
                 likelihood_.width_loss(thresholds);
  for (Index k = 0; k < model.slope_count(); ++k) {
    value += rule(model, k).ridge / 2 * slopes[k] * slopes[k];
  }
  for (Index j = 0; j < Index(model.knots.size()); ++j) {
    value += design_.features[j].cost(model.knots[j].left, kLeft, penalty_.tail) +
             design_.features[j].cost(model.knots[j].right, kRight, penalty_.tail);
  }
  return std::isnan(value) ? kInfinity : value;  // as when thresholds are out of order
}

template <class Scalar>
double Fit<Scalar>::loss_under(const ordinal::Likelihood<Scalar>& likelihood,
                               const Model& model) const {
  return likelihood.width_loss(model.thresholds()) +
         sum_over_blocks(1, [&](Rows block, double* sum) {
           *sum += likelihood.loss(model.thresholds(), scores_.data(), block);
         })[0];
}

template <class Scalar>
void Fit<Scalar>::differentiate(const Model& model) {
  if (std::exchange(differentiated_, true)) return;
  const Index count = likelihood_.thresholds();
  threshold_terms_ = sum_over_blocks(3 * count, [&](Rows block, double* sums) {
    likelihood_.slopes(model.thresholds(), scores_.data(), block, slopes_.data(), sums);
    likelihood_.curves(model.thresholds(), scores_.data(), block, curvature_, sums + count);
  });
  likelihood_.add_width_slopes(model.thresholds(), threshold_terms_.data());
  likelihood_.add_width_curves(model.thresholds(), threshold_terms_.data() + count);
}

template <class Scalar>
void Fit<Scalar>::expand(const Model& model, std::vector<float>& residuals,
                         std::vector<float>& curvatures) {
  differentiate(model);
  residuals.resize(slopes_.size()), curvatures.resize(slopes_.size());
  const auto total = Scalar(total_weight());
  for_each_block(likelihood_.rows(), [&](Rows block) {
    Scalar curvature[kBlockRows];
    score_curvature(curvature_, block, curvature);
    for (Index i = 0, row = block.begin; row < block.end; ++i, ++row) {
      residuals[row] = float(-total * slopes_[row]), curvatures[row] = float(total * curvature[i]);
    }
  });
}

template <class Scalar>
double Fit<Scalar>::refit(Model& model, double value, double tolerance) {
  tolerance /= total_weight();
  const double rounding = 8 * std::numeric_limits<Scalar>::epsilon();
  for (int count = 0; count < kMostNewtonSteps; ++count) {
    NewtonSystem system(*this, model);
    const Values step = system.solve(kResidualShare * tolerance);
    const double promised = dot(step, system.gradient) / 2;
    if (!(promised > 0)) break;

    const Values from = model.values;
    const double before = value;
    int halvings = 0;
    for (; halvings < kMostHalvings; ++halvings) {
      for (Index k = 0; k < system.size; ++k) {
        double& moved = model.values[k] = from[k] - std::ldexp(step[k], -halvings);
        if (k < system.slopes && moved * system.rules[k].sign < 0) moved = 0;
      }
      value = evaluate(model);
      if (value <= before * (1 + rounding)) break;
    }
    if (halvings == kMostHalvings) return model.values = from, evaluate(model);
    if (promised < std::max(tolerance, rounding * value)) break;
  }
  return value;
}

template class Fit<float>;
template class Fit<double>;

}  // namespace ordhinge::hinge
