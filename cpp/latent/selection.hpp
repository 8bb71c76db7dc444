// Selection: one column of the latent model. The outcome's latent value is a regression on a few of
// the terms, and a term's probability is the share of draws that hold it.
#pragma once

#include "latent/observation.hpp"
#include "latent/subjects.hpp"
#include "support/parallel.hpp"

namespace ordhinge::latent {

struct SelectionProblem {
  Index rows = 0;
  ObservedColumn outcome{};
  Subjects subjects;
  Columns covariates;  // whitened and orthonormal; the first is the intercept
  Columns terms;       // whitened, and less their fit on the covariates; the last may be decoys
  Index real_terms = 0;
  double variables = 0;           // that the terms stand for, with any that were screened out
  const float* shares = nullptr;  // each term's share of its variable's prior odds
  float clumping = 1;             // the rows are worth their number over this
  std::vector<std::int32_t> first_terms;  // where the chains start
};

struct SelectionFit {
  Eigen::ArrayXd probability, effect, z;  // of each term; effects are in residual SDs, and 0 if out
  std::vector<std::int32_t> draws, terms;  // which terms each draw held
  Index n_draws = 0;
  Eigen::MatrixXf residuals;  // a few draws of them, whitened, with unit variance
};

// Progress is counted in sweeps.
SelectionFit fit_selection(const SelectionProblem& problem, Index chains, Index sweeps,
                           std::uint64_t seed, Execution& execution);

}  // namespace ordhinge::latent
