// Knockoff paths for many responses and draws over one shared design, in single precision.
#pragma once

#include "ordinal/entries.hpp"

namespace ordhinge::ordinal {

// Times b^2 / 2, added to the summed loss for each standardised covariate.
constexpr double kCovariateRidge = 0.05;

struct Sweep {
  Design<float> design;
  Index covariates;      // the leading columns: unpenalised, and without knockoffs
  const double* scales;  // 0 marks a constant column
  Index responses, draws;
  const std::int32_t* labels;        // responses x rows; each uses all of 0 .. its largest
  const std::int64_t* own_columns;   // the column that each response may not use, or -1
  const std::int32_t* permutations;  // draws x rows
};

// One result a path, at draw * responses + response. Column j's knockoff is column
// j + design.columns - covariates.
std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options,
                                   Execution& execution);

}  // namespace ordhinge::ordinal
