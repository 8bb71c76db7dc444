// What the published rules sweep: the latent Gaussian value behind each ordinal observation, given
// the covariates.
//
// A variable's classes are regressed on the covariates by cumulative logits. An observation then
// occupies an interval of its row's fitted distribution, and its score is the mean of a standard
// normal over that interval. So a zero counts as very low where the variable was expected to show,
// and as nothing where it was not, as in a shallow sample.
#pragma once

#include "ordinal/design.hpp"

namespace ordhinge::published {

struct LatentScores {
  double* values;       // variables x padded rows: mean 0, variance 1, orthogonal to the covariates
  double* reliability;  // the share of each latent variance that the scores keep
};

// `covariates` has orthogonal standardised columns, possibly none. `labels` is variables x rows.
void find_latent_scores(const ordinal::Design<double>& covariates, const std::int32_t* labels,
                        Index variables, const LatentScores& out, Execution& execution);

}  // namespace ordhinge::published
