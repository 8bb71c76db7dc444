// Paths on the training rows of several folds, each scored on the rows that it left out.
#pragma once

#include "ordinal/path.hpp"

namespace ordhinge::ordinal {

template <class Input>
struct Fold {
  Problem<double> training;
  const double *means, *scales;  // that standardised the training rows
  Table<Input> held_out;         // with a subset
  const std::int32_t* labels;    // of the held-out rows, among the training classes
  const double* weights;         // of the held-out rows, all positive
  LinkName link;
};

struct FoldResult {
  std::vector<double> log_likelihood;  // of the held-out rows, at each penalty
  Index failures = 0;                  // points that did not converge
};

// The folds share the threads; a single fold uses them inside its path.
template <class Input>
std::vector<FoldResult> cross_validate(const std::vector<Fold<Input>>& folds,
                                       const PathOptions& options, Execution& execution);

}  // namespace ordhinge::ordinal
