// The paper's training: full-batch gradient descent on knots and slopes, here with Adam's steps.
#include "hinge/batch.hpp"
#include "hinge/fit.hpp"
#include "hinge/train.hpp"

namespace ordhinge::hinge {
namespace {

constexpr double kLeastWidth = 1e-4;  // of a class, between its thresholds

class Adam {
 public:
  Adam(Index size, double rate) : first_(size), second_(size), rate_(rate) {}

  void step(const std::vector<double>& gradient, std::vector<double>& values) {
    first_decay_ *= 0.9, second_decay_ *= 0.999;
    for (std::size_t k = 0; k < values.size(); ++k) {
      first_[k] += 0.1 * (gradient[k] - first_[k]);
      second_[k] += 0.001 * (gradient[k] * gradient[k] - second_[k]);
      values[k] -= rate_ * first_[k] / (1 - first_decay_) /
                   (std::sqrt(second_[k] / (1 - second_decay_)) + 1e-8);
    }
  }

 private:
  std::vector<double> first_, second_;
  double rate_, first_decay_ = 1, second_decay_ = 1;
};

// Moves a feature's knots and slopes to the nearest values that its shape allows.
void project(const Feature& feature, double* knots, double* slopes) {
  if (knots[kLeft] > knots[kRight])
    knots[kLeft] = knots[kRight] = (knots[kLeft] + knots[kRight]) / 2;
  const float highest = feature.bends() ? feature.maximum() : feature.minimum();
  for (const int side : {kLeft, kRight}) {
    knots[side] = std::clamp<double>(knots[side], feature.minimum(), highest);
  }
  for (const int side : {kLeft, kRight}) {
    const bool free = feature.is_free({float(knots[kLeft]), float(knots[kRight])}, side);
    if (!free || slopes[side] * feature.sign(side) < 0) slopes[side] = 0;
  }
}

// The columns that the paper's network reads: the numbers, and a 0/1 column for each level.
struct Inputs {
  explicit Inputs(const Design& design) {
    for (const Feature& feature : design.features) {
      for (int code = 1; feature.is_factor() && code <= feature.shape.levels; ++code) {
        const Level& level = design.levels[feature.first_level + code];
        if (level.weight == 0) continue;
        Feature& dummy = dummies.emplace_back();
        dummy.shape.direction = level.sign, dummy.first_level = feature.first_level + code;
        dummy.grid.append(0), dummy.grid.append(kHeight);
        for (const float x : feature.x) dummy.x.push_back(x == float(code) ? kHeight : 0);
      }
    }
    for (const Index j : design.numbers) all.push_back(&design.features[j]);
    for (const Feature& dummy : dummies) all.push_back(&dummy);
  }

  static constexpr float kHeight = 2;  // that of a standardised column that is half ones
  std::vector<Feature> dummies;
  std::vector<const Feature*> all;
};

}  // namespace

TrainResult descend(const Design& design, const ordinal::Response& response,
                    const DescentOptions& options, Execution& execution) {
  using Likelihood = ordinal::Likelihood<float>;
  const Likelihood train(
      Reweighted(response, options.split.train, Reweighted::kTrainTrace).response());
  const Likelihood test = test_likelihood(response, options.split);
  const Inputs inputs(design);
  const Index rows = train.rows().end, width = Index(inputs.all.size()), pairs = 2 * width;

  // The values are the knots, the slopes and the thresholds. Knots start near the quartiles.
  std::vector<float> x(rows * width);
  std::vector<double> values(2 * pairs);
  for (Index j = 0; j < width; ++j) {
    const Feature& feature = *inputs.all[j];
    for (Index row = 0; row < rows; ++row) x[row * width + j] = feature.x[row];
    const int quarter = (feature.grid.size + 1) / 4;
    values[2 * j + kLeft] = feature.grid.knots[quarter];
    values[2 * j + kRight] = feature.grid.knots[feature.grid.size - 1 - quarter];
  }
  for (const double threshold : train.marginal_thresholds()) values.push_back(threshold);
  double* thresholds = values.data() + 2 * pairs;

  std::vector<float> singles(2 * pairs), pair_gradient(2 * pairs), scores(rows), upstream(rows);
  const Batch<float> batch{x.data(), singles.data(), singles.data() + pairs, rows, width, false};
  std::vector<double> gradient(values.size()), best;
  Adam adam(Index(values.size()), options.learning_rate);
  TrainResult result;
  result.penalty = options.penalty;
  for (Index epoch = 0, best_epoch = 0;; ++epoch) {
    execution.check();
    for (Index j = 0; j < width; ++j)
      project(*inputs.all[j], &values[2 * j], &values[pairs + 2 * j]);
    for (Index j = 1; j < train.thresholds(); ++j) {
      thresholds[j] = std::max(thresholds[j], thresholds[j - 1] + kLeastWidth);
    }
    std::copy_n(values.begin(), singles.size(), singles.begin());
    forward(batch, scores.data(), execution);

    if (options.split.test.size > 0) {
      double& loss = result.held_out.emplace_back(test.width_loss(thresholds));
      for_each_block(test.rows(),
                     [&](Rows block) { loss += test.loss(thresholds, scores.data(), block); });
    }
    if (result.held_out.empty() || result.held_out.back() <= result.held_out[best_epoch]) {
      best = values, best_epoch = epoch;
    }
    if (epoch == options.epochs || epoch - best_epoch >= options.patience) break;

    std::fill(gradient.begin(), gradient.end(), 0.0);
    for_each_block(train.rows(), [&](Rows block) {
      train.slopes(thresholds, scores.data(), block, upstream.data(), &gradient[2 * pairs]);
    });
    train.add_width_slopes(thresholds, &gradient[2 * pairs]);
    backward(batch, upstream.data(), {nullptr, &pair_gradient[0], &pair_gradient[pairs]},
             execution);
    std::copy(pair_gradient.begin(), pair_gradient.end(), gradient.begin());
    for (Index k = pairs; k < 2 * pairs; ++k) {
      gradient[k] += options.penalty / train.total_weight() * values[k];
    }
    adam.step(gradient, values);
  }

  if (best.empty()) best = values;  // the loss was never a number
  Model& model = result.model;
  model.knots.resize(design.features.size()), model.levels = Index(design.levels.size());
  model.values.resize(model.slope_count());
  for (Index k = 0; k < width; ++k) {
    const double *knots = &best[2 * k], *slopes = knots + pairs;
    if (k < Index(design.numbers.size())) {
      model.knots[design.numbers[k]] = {float(knots[kLeft]), float(knots[kRight])};
      std::copy_n(slopes, 2, &model.values[kSlots * design.numbers[k]]);
    } else {
      model.values[model.first_level() + inputs.all[k]->first_level] =
          Inputs::kHeight * slopes[kRight];
    }
  }
  model.values.insert(model.values.end(), best.begin() + 2 * pairs, best.end());
  return result;
}

}  // namespace ordhinge::hinge
