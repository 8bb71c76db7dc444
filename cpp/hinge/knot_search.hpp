// The search for each feature's pair of knots: sweeps and refits in turn, on ever finer grids.
#pragma once

#include "hinge/fit.hpp"

namespace ordhinge::hinge {

// Falls of the summed loss that are too small to go on for. A useless parameter gains about 0.5.
constexpr double kRoughNewton = 1;
constexpr double kSweepGainPerFeature = 0.02;

constexpr int kColdSweeps = 10, kWarmSweeps = 2, kMostDampings = 3, kZooms = 3;
// A warm sweep that ends above this share of the objective overshot, and is not worth a refit.
constexpr double kWorstWarmTrial = 1.05;
constexpr double kDampingFactor = 3, kZoomFactor = 4;

// Sweeps and refits from the current point for as long as that helps, and leaves `model` current.
template <class Scalar>
double move_knots(Fit<Scalar>& fit, Model& model, double value, int sweeps, double reach) {
  const double enough = kSweepGainPerFeature * double(model.knots.size()) / fit.total_weight();
  const double worst = sweeps > kWarmSweeps ? kInfinity : kWorstWarmTrial;
  double damping = 1;
  for (int failures = 0; sweeps > 0;) {
    Model trial = model;
    const bool moved = fit.sweep(trial, damping, reach);
    double trial_value = fit.evaluate(trial);
    if (trial_value < worst * value) trial_value = fit.refit(trial, trial_value, kRoughNewton);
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

// Fits `model`, which has slopes of 0, with knots on the features' own grids.
template <class Scalar>
double place_knots(Fit<Scalar>& fit, Model& model) {
  return move_knots(fit, model, fit.refit(model, fit.evaluate(model), kRoughNewton), kColdSweeps,
                    0);
}

template <class Scalar>
double zoom_knots(Fit<Scalar>& fit, Model& model, double value) {
  for (int zoom = 0; zoom < kZooms; ++zoom) {
    value = move_knots(fit, model, value, kWarmSweeps, std::pow(kZoomFactor, -zoom));
  }
  return value;
}

}  // namespace ordhinge::hinge
