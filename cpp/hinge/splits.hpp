// Parts of the rows, as other weights for the whole.
#pragma once

#include "hinge/fit.hpp"

namespace ordhinge::hinge {

// Row numbers. A row that is listed twice counts twice.
struct RowList {
  const std::int64_t* rows;
  Index size;
};

struct Split {
  RowList train, test;
};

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

Fit<float> fit_to_training_rows(const Design& design, const ordinal::Response& response,
                                const Split& split, Penalty penalty, Execution& execution);

ordinal::Likelihood<float> test_likelihood(const ordinal::Response& response, const Split& split);

}  // namespace ordhinge::hinge
