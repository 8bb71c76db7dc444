// Looks at every pair for candidates that the knockoff sweep did not propose.
#pragma once

#include "latent/chain.hpp"

namespace ordhinge::latent {

// Makes candidates of the pairs that the graph leaves most unexplained. `fitted` has the same edges
// as `graph`, and may be `graph` itself.
void scan_pairs(const Graph& fitted, Graph& graph, Execution& execution);

// The same on the chain's smoothed latent values, in which a weak link shows better than in a draw.
void scan_smoothed(Chain& chain, Execution& execution);

}  // namespace ordhinge::latent
