// Which hidden factors a table has. A factor must earn its place against the edges that could stand
// in for it. A chain cannot make that choice, as its latent values are drawn to fit the factors
// that it has, so the choice is made on stand-ins that owe nothing to either side.
#pragma once

#include "latent/chain.hpp"

namespace ordhinge::latent {

// Each is padded rows x columns, and whitened.
struct Choice {
  Eigen::MatrixXf depths, factors;
  Eigen::MatrixXf scores;  // the stand-ins, less the covariates, depths and factors
};

// From `least` to `most` factors. The draws are always the same, so the table alone decides.
Choice choose_factors(const Problem& problem, Index least, Index most, Execution& execution);

// Two things can pass for a factor among the stand-ins, and show what they are in a chain. A hub
// that is blurred by zeros gives a factor that turns into the hub's own latent value. Chance
// meetings of rare taxa give one that fades. This removes both.
void drop_false_factors(Chain& chain, Execution& execution);

}  // namespace ordhinge::latent
