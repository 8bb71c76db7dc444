// How well a structure explains the values that it was fitted to, for the price of its parts.
#pragma once

#include "latent/factors.hpp"

namespace ordhinge::latent {

// The log of the marginal likelihood and the prior, up to a constant.
double log_evidence(const Factors& factors, const Graph& graph);

}  // namespace ordhinge::latent
