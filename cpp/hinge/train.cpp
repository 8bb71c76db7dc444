#include "hinge/train.hpp"

#include <numeric>

#include "hinge/fit.hpp"

namespace ordhinge::hinge {
namespace {

using ordinal::Response;

// Falls of the summed loss that are too small to go on for. A useless parameter gains about 0.5.
constexpr double kRoughNewton = 1, kResampleNewton = 1e-2, kExactNewton = 1e-8;
constexpr double kSweepGainPerFeature = 0.02;

constexpr int kColdSweeps = 10, kWarmSweeps = 2, kMostDampings = 3, kZooms = 3;
constexpr double kDampingFactor = 3, kZoomFactor = 4;
constexpr double kLeastRidge = 1e-10;  // times the rows: it makes every solve well posed

constexpr double kTailCost = 2;  // of a knot with few rows beyond it

constexpr Index kPatience = 2;   // penalties tried past the best one
constexpr double kNoise = 2;     // summed held-out losses this close are not told apart
constexpr double kLevel = 0.25;  // and two steps that move the loss less have gone nowhere

double weight_of(const Response& response, Index row) {
  return response.weights ? response.weights[row] : 1;
}

std::vector<double> listed_weights(const Response& whole, RowList list) {
  std::vector<double> weights(whole.rows);
  for (Index i = 0; i < list.size; ++i) weights[list.rows[i]] += weight_of(whole, list.rows[i]);
  return weights;
}

// Sweeps and refits from the current point for as long as that helps, and leaves `model` current.
template <class Scalar>
double move_knots(Fit<Scalar>& fit, Model& model, double value, int sweeps, double reach) {
  const double enough = kSweepGainPerFeature * double(model.knots.size()) / fit.total_weight();
  double damping = 1;
  for (int failures = 0; sweeps > 0;) {
    Model trial = model;
    const bool moved = fit.sweep(trial, damping, reach);
    double trial_value = fit.evaluate(trial);
    if (trial_value < kInfinity) trial_value = fit.refit(trial, trial_value, kRoughNewton);
    const double gain = value - trial_value;
    if (gain >= 0) {
      model = std::move(trial), value = trial_value, --sweeps;
    } else {
      fit.evaluate(model);
      damping *= kDampingFactor, ++failures;
    }
    if (!moved || std::fabs(gain) < enough || failures > kMostDampings) break;
  }
  return value;
}

template <class Scalar>
Model fit_model(Fit<Scalar>& fit, double tolerance) {
  Model model = fit.start();
  double value = fit.refit(model, fit.evaluate(model), kRoughNewton);
  value = move_knots(fit, model, value, kColdSweeps, 0);
  for (int zoom = 0; zoom < kZooms; ++zoom) {
    value = move_knots(fit, model, value, kWarmSweeps, std::pow(kZoomFactor, -zoom));
  }
  fit.refit(model, value, tolerance);
  return model;
}

// The mean position on the path, with each penalty weighted by how well it predicts, is steadier
// than the best one. It is rounded to half a step, so that rounding errors do not move it.
double choose_penalty(const std::vector<double>& penalties, const std::vector<double>& losses,
                      double rows) {
  const double best = *std::min_element(losses.begin(), losses.end());
  double total = 0, position = 0;
  for (std::size_t k = 0; k < losses.size(); ++k) {
    const double weight = std::exp((best - losses[k]) * rows / kNoise);
    if (weight > 0) total += weight, position += weight * double(k);
  }
  const auto halves = total > 0 ? std::lround(2 * position / total) : 0;
  return std::sqrt(penalties[halves / 2] * penalties[(halves + 1) / 2]);
}

// Follows the held-out loss down the penalties until it has turned or levelled off. Each fold
// learns its own knots, starting from those at the penalty before.
void cross_validate(const Design& design, const Response& response, const TrainOptions& options,
                    TrainResult& result, Execution& execution) {
  const Index folds = Index(options.splits.size());
  std::vector<Model> models(folds);
  std::vector<double> losses(folds), weights(folds), &path = result.held_out;
  double rows = 0;
  for (const double penalty : options.penalties) {
    execution.for_each(folds, [&](Index fold, int) {
      const Split& split = options.splits[fold];
      Fit<float> fit(design, Reweighted(response, split.train, Reweighted::kTrainTrace).response(),
                     {penalty, kTailCost}, execution);
      Model& model = models[fold];
      if (path.empty()) model = fit.start();
      const double value = fit.refit(model, fit.evaluate(model), kRoughNewton);
      move_knots(fit, model, value, kWarmSweeps, 0);
      const ordinal::Likelihood<float> test(
          Reweighted(response, split.test, Reweighted::kTestTrace).response());
      losses[fold] = fit.loss_under(test, model), weights[fold] = test.total_weight();
    });
    const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
    path.push_back(std::inner_product(weights.begin(), weights.end(), losses.begin(), 0.0) /
                   weight);
    rows = std::min(weight, design.total_weight);  // repeated folds add no rows
    const auto best = std::min_element(path.begin(), path.end());
    if (path.end() - best > kPatience && (path.back() - *best) * rows > kNoise) break;
    // A heavy penalty can hide a steep effect, so a level stretch ends only the light ones.
    if (penalty < 1 && path.size() > 2 && std::fabs(path.end()[-3] - path.back()) * rows < kLevel)
      break;
  }
  result.penalty = choose_penalty(options.penalties, path, rows);
}

template <class Scalar>
void finish(const Design& design, const Response& response, TrainResult& result,
            Execution& execution) {
  const double least = kLeastRidge * design.total_weight;
  Fit<Scalar> fit(design, response,
                  {std::max(result.penalty, least), result.penalty > 0 ? kTailCost : 0}, execution);
  result.model = fit_model(fit, kExactNewton);
  if (result.penalty > 0) return;
  // Slopes that only the least ridge holds back grow when it shrinks.
  Model freer = result.model;
  fit.set_penalty({least / 100, 0});
  fit.refit(freer, fit.evaluate(freer), kExactNewton * 1e-4);
  for (Index k = 0; k < freer.slope_count(); ++k) {
    const double slope = result.model.values[k];
    result.separated |= std::fabs(freer.values[k] - slope) > 0.05 * (1 + std::fabs(slope));
  }
}

}  // namespace

Reweighted::Reweighted(const Response& whole, std::vector<double> weights, double trace)
    : whole_(whole), weights_(std::move(weights)) {
  bool present[ordinal::kMaxClasses] = {};
  for (Index row = 0; row < whole.rows; ++row) {
    if (weights_[row] > 0) present[whole.labels[row]] = true;
  }
  if (std::count(present, present + whole.classes, true) == whole.classes) return;
  std::vector<double> totals(whole.classes);
  for (Index row = 0; row < whole.rows; ++row) totals[whole.labels[row]] += weight_of(whole, row);
  for (Index row = 0; row < whole.rows; ++row) {
    const Index label = whole.labels[row];
    if (!present[label])
      weights_[row] = trace * weight_of(whole, row) / std::max(totals[label], 1.0);
  }
}

Reweighted::Reweighted(const Response& whole, RowList list, double trace)
    : Reweighted(whole, listed_weights(whole, list), trace) {}

TrainResult train(const Design& design, const Response& response, const TrainOptions& options,
                  Execution& execution) {
  TrainResult result;
  result.penalty = options.penalties[0];
  if (options.penalties.size() > 1) cross_validate(design, response, options, result, execution);
  const bool single = design.input.single && result.penalty > 0;
  (single ? finish<float> : finish<double>)(design, response, result, execution);
  return result;
}

std::vector<Model> train_resamples(const Design& design, const Response& response,
                                   const double* weights, Index count, double penalty,
                                   Execution& execution) {
  std::vector<Model> models(count);
  execution.for_each(count, [&](Index resample, int) {
    const double* first = weights + resample * response.rows;
    Fit<float> fit(
        design,
        Reweighted(response, std::vector(first, first + response.rows), Reweighted::kTrainTrace)
            .response(),
        {std::max(penalty, kLeastRidge * design.total_weight), 0}, execution);
    models[resample] = fit_model(fit, kResampleNewton);
    execution.advance();
  });
  return models;
}

}  // namespace ordhinge::hinge
