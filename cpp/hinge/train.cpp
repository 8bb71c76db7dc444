#include "hinge/train.hpp"

#include <numeric>

#include "hinge/knot_search.hpp"
#include "hinge/rounds.hpp"

namespace ordhinge::hinge {
namespace {

using ordinal::Response;

constexpr double kCloseNewton = 1e-2, kExactNewton = 1e-8;  // like kRoughNewton
constexpr double kLeastRidge = 1e-10;  // times the rows: it makes every solve well posed

constexpr double kTailCost = 2;  // of a knot with few rows beyond it

constexpr Index kPatience = 2;   // penalties tried past the best one
constexpr double kNoise = 2;     // summed held-out losses this close are not told apart
constexpr double kLevel = 0.25;  // and two steps that move the loss less have gone nowhere

constexpr Index kLargeRows = 2000;  // from here on, sampling error dwarfs single precision's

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
      Fit<float> fit =
          fit_to_training_rows(design, response, split, {penalty, kTailCost}, execution);
      Model& model = models[fold];
      if (path.empty()) model = fit.start();
      const double value = fit.refit(model, fit.evaluate(model), kRoughNewton);
      move_knots(fit, model, value, kWarmSweeps, 0);
      const auto test = test_likelihood(response, split);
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

Penalty penalty_of(const Design& design, double ridge) {
  return {std::max(ridge, kLeastRidge * design.total_weight), ridge > 0 ? kTailCost : 0};
}

template <class Scalar>
void finish(const Design& design, const Response& response, const TrainOptions& options,
            TrainResult& result, Execution& execution) {
  Penalty penalty = penalty_of(design, result.penalty);
  Model& model = result.model;
  const bool grows = options.pieces.most > 0 || options.products.most > 0;
  if (grows) model = grow_model(design, response, options, penalty, execution);
  if (grows && options.penalties.size() > 1) result.penalty = penalty.ridge;
  Fit<Scalar> fit(design, response, penalty, execution);
  if (!grows) model = fit.start();
  const double value = grows ? fit.evaluate(model) : place_knots(fit, model);
  const bool large = design.input.rows >= kLargeRows && result.penalty > 0;
  fit.refit(model, zoom_knots(fit, model, value), large ? kCloseNewton : kExactNewton);
  if (result.penalty > 0) return;
  // Slopes that only the least ridge holds back grow when it shrinks.
  Model freer = result.model;
  fit.set_penalty({penalty.ridge / 100, 0});
  fit.refit(freer, fit.evaluate(freer), kExactNewton * 1e-4);
  for (Index k = 0; k < freer.slope_count(); ++k) {
    const double slope = result.model.values[k];
    result.separated |= std::fabs(freer.values[k] - slope) > 0.05 * (1 + std::fabs(slope));
  }
}

}  // namespace

TrainResult train(const Design& design, const Response& response, const TrainOptions& options,
                  Execution& execution) {
  TrainResult result;
  result.penalty = options.penalties[0];
  if (options.penalties.size() > 1) cross_validate(design, response, options, result, execution);
  const bool single =
      (design.input.single || design.input.rows >= kLargeRows) && result.penalty > 0;
  (single ? finish<float> : finish<double>)(design, response, options, result, execution);
  return result;
}

std::vector<Model> train_resamples(const Design& design, const Response& response,
                                   const double* weights, Index count, double penalty,
                                   const std::vector<Extra>& extras, Execution& execution) {
  std::vector<Model> models(count);
  execution.for_each(count, [&](Index resample, int) {
    const double* first = weights + resample * response.rows;
    Fit<float> fit(
        design,
        Reweighted(response, std::vector(first, first + response.rows), Reweighted::kTrainTrace)
            .response(),
        {penalty_of(design, penalty).ridge, 0}, execution);
    Model& model = models[resample] = fit.start();
    for (const Extra& extra : extras) model.add(extra);
    fit.refit(model, zoom_knots(fit, model, place_knots(fit, model)), kCloseNewton);
    execution.advance();
  });
  return models;
}

}  // namespace ordhinge::hinge
