#include "hinge/splits.hpp"

namespace ordhinge::hinge {
namespace {

using ordinal::Response;

double weight_of(const Response& response, Index row) {
  return response.weights ? response.weights[row] : 1;
}

std::vector<double> listed_weights(const Response& whole, RowList list) {
  std::vector<double> weights(whole.rows);
  for (Index i = 0; i < list.size; ++i) weights[list.rows[i]] += weight_of(whole, list.rows[i]);
  return weights;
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

Fit<float> fit_to_training_rows(const Design& design, const Response& response, const Split& split,
                                Penalty penalty, Execution& execution) {
  return {design, Reweighted(response, split.train, Reweighted::kTrainTrace).response(), penalty,
          execution};
}

ordinal::Likelihood<float> test_likelihood(const Response& response, const Split& split) {
  return ordinal::Likelihood<float>(
      Reweighted(response, split.test, Reweighted::kTestTrace).response());
}

}  // namespace ordhinge::hinge
