// Training NN-MARS: the knot scan with its choice of penalty, and the paper's gradient descent.
#pragma once

#include "hinge/splits.hpp"

namespace ordhinge::hinge {

constexpr Index kMostPieces = 40, kMostProducts = 100;  // that testing may add: to a curve; in all

// How many extra terms of one sort a model may have.
struct Allowance {
  Index most = 0;
  bool tested = false;  // they enter only while the splits' held-out loss gains
};

struct TrainOptions {
  std::vector<double> penalties;  // falling; with more than one, the splits choose
  std::vector<Split> splits;
  Allowance pieces, products;  // for each feature, and in all
};

struct TrainResult {
  Model model;
  double penalty = 0;
  std::vector<double> held_out;  // the mean loss at each penalty tried, or after each epoch
  bool separated = false;        // without a penalty, some slopes grow without limit
};

TrainResult train(const Design& design, const ordinal::Response& response,
                  const TrainOptions& options, Execution& execution);

// One model for each of `count` weightings of the rows, which lie one after the other. Knots
// in the tails cost nothing here, so that intervals can reach there. Each has the given extra
// terms.
std::vector<Model> train_resamples(const Design& design, const ordinal::Response& response,
                                   const double* weights, Index count, double penalty,
                                   const std::vector<Extra>& extras, Execution& execution);

struct DescentOptions {
  double penalty, learning_rate;
  Index epochs;
  Index patience;  // epochs without a new lowest held-out loss before stopping
  Split split;     // with no test rows, every epoch runs
};

TrainResult descend(const Design& design, const ordinal::Response& response,
                    const DescentOptions& options, Execution& execution);

}  // namespace ordhinge::hinge
