// One weighting of the rows, and the steps that lower its objective:
//
//     (summed cross-entropy + the Penalty) / sum of the weights
//
// Penalties and tolerances are given on the summed scale. Row vectors are held in Scalar.
#pragma once

#include "hinge/design.hpp"
#include "ordinal/likelihood.hpp"

namespace ordhinge::hinge {

template <class Scalar>
class Fit {
 public:
  Fit(const Design& design, const ordinal::Response& response, Penalty penalty,
      Execution& execution);

  // Straight lines of slope 0, and the marginal thresholds.
  Model start() const;

  // Makes `model` the current point, and returns its objective (infinite if it has none).
  double evaluate(const Model& model);

  // The mean cross-entropy of the current point under other weights.
  double loss_under(const ordinal::Likelihood<Scalar>& likelihood, const Model& model) const;

  // Newton steps on the slopes and thresholds from the current point, whose objective is `value`,
  // until a step promises less than `tolerance`. Returns the objective of the new current point.
  double refit(Model& model, double value, double tolerance);

  // From the current point, gives each feature in turn its best knots, under a quadratic model
  // whose curvature is multiplied by `damping`. Returns whether a knot moved; no point is current
  // afterwards. With `reach` 0 the candidates are the feature's grid, and otherwise a finer grid
  // that spans that many of its steps either side of each knot.
  bool sweep(Model& model, double damping, double reach);

  // The quadratic model at the current point, on the summed scale: a change d of a row's score
  // lowers the loss by residual * d - curvature * d^2 / 2.
  void expand(const Model& model, std::vector<float>& residuals, std::vector<float>& curvatures);

  double total_weight() const { return likelihood_.total_weight(); }
  Penalty penalty() const { return penalty_ / (1 / total_weight()); }
  void set_penalty(Penalty penalty) { penalty_ = penalty / total_weight(); }

 private:
  struct NewtonSystem;

  // Returns the `size` sums that body(block, sums) adds to, the same for any number of threads.
  template <class Body>
  std::vector<double> sum_over_blocks(Index size, Body&& body) const;

  // The ridge on one of a model's slopes, the sign that it must have, and whether it may move.
  struct Rule {
    double ridge;
    int sign;
    bool free;
  };
  Rule rule(const Model& model, Index slope) const;

  // `effects` holds the levels' part of `slopes`, for each of their combinations.
  void write_scores(const Model& model, const double* slopes, const std::vector<double>& effects,
                    Rows block);
  void differentiate(const Model& model);

  const Design& design_;
  ordinal::Likelihood<Scalar> likelihood_;
  Penalty penalty_;
  Execution& execution_;
  Vector<Scalar> scores_;  // also the workspace of a Newton step

  // Derivatives at the current point, computed when first needed.
  bool differentiated_ = false;
  Vector<Scalar> slopes_;  // of the loss in each row's score
  ordinal::Curvature<Scalar> curvature_;
  std::vector<double> threshold_terms_;  // the thresholds' gradient, then their Hessian's band
};

template <class Scalar>
template <class Body>
std::vector<double> Fit<Scalar>::sum_over_blocks(Index size, Body&& body) const {
  constexpr Index kTaskBlocks = 64, kMostTasks = 32;
  const Index rows = likelihood_.rows().end, blocks = ceil_div(rows, kBlockRows);
  const Index tasks = std::clamp<Index>(blocks / kTaskBlocks, 1, kMostTasks);
  std::vector<double> sums(tasks * size);
  execution_.for_each(tasks, [&](Index task, int) {
    const auto start = [&](Index at) { return std::min(rows, blocks * at / tasks * kBlockRows); };
    for_each_block({start(task), start(task + 1)},
                   [&](Rows block) { body(block, sums.data() + task * size); });
  });
  for (Index k = size; k < tasks * size; ++k) sums[k % size] += sums[k];
  sums.resize(size);
  return sums;
}

// The loss's second derivative in each score of a block.
template <class Scalar>
void score_curvature(const ordinal::Curvature<Scalar>& curvature, Rows block, Scalar* out) {
  std::copy_n(curvature.upper.data() + block.begin, block.size(), out);
  if (curvature.lower.size() == 0) return;
  for (Index i = 0; i < block.size(); ++i) out[i] += curvature.lower[block.begin + i];
}

}  // namespace ordhinge::hinge
