// Training NN-MARS: the knot scan with its choice of penalty, and the paper's gradient descent.
#pragma once

#include "hinge/design.hpp"
#include "ordinal/likelihood.hpp"

namespace ordhinge::hinge {

// Row numbers. A row that is listed twice counts twice.
struct RowList {
  const std::int64_t* rows;
  Index size;
};

struct Split {
  RowList train, test;
};

struct TrainOptions {
  std::vector<double> penalties;  // falling; with more than one, the splits choose
  std::vector<Split> splits;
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
// in the tails cost nothing here, so that intervals can reach there.
std::vector<Model> train_resamples(const Design& design, const ordinal::Response& response,
                                   const double* weights, Index count, double penalty,
                                   Execution& execution);

struct DescentOptions {
  double penalty, learning_rate;
  Index epochs;
  Index patience;  // epochs without a new lowest held-out loss before stopping
  Split split;     // with no test rows, every epoch runs
};

TrainResult descend(const Design& design, const ordinal::Response& response,
                    const DescentOptions& options, Execution& execution);

// A response under other weights. A class that they leave out keeps at most `trace` of one row's
// weight, so that every model has all the thresholds.
class Reweighted {
 public:
  static constexpr double kTrainTrace = 1e-2, kTestTrace = 1e-9;

  Reweighted(const ordinal::Response& whole, std::vector<double> weights, double trace);
  Reweighted(const ordinal::Response& whole, RowList list, double trace);

  ordinal::Response response() const {
    return {whole_.labels, weights_.data(), whole_.rows, whole_.classes};
  }

 private:
  ordinal::Response whole_;
  std::vector<double> weights_;
};

}  // namespace ordhinge::hinge
