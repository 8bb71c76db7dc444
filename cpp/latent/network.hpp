// A network from the latent model. A pilot chain settles, and several chains then go on from it
// until they agree.
#pragma once

#include "latent/chain.hpp"

namespace ordhinge::latent {

constexpr Index kChains = 4;

struct Proposal {
  std::int32_t first, second;
  bool linked;  // at the start
};

struct Schedule {
  bool drops_factors;  // that turn out to be false
  Index most_sweeps;   // of each chain
  double tolerance;    // on the probabilities' Monte Carlo variance, summed and per edge
  std::uint64_t seed;
};

struct PairSummary {
  std::int32_t first = 0, second = 0;
  double probability = 0;
  // Given that the pair is linked: z, and the partial correlation on Fisher's scale.
  double z = 0, weight = 0, variance = 0;
};

struct NetworkFit {
  std::vector<PairSummary> pairs;
  Eigen::MatrixXf factors;            // padded rows x hidden factors: their means, not whitened
  Eigen::MatrixXf loadings;           // hidden factors x nodes
  std::vector<std::int16_t> degrees;  // draws x variables
  std::vector<float> dropouts;
  Index sweeps = 0;  // of each chain
};

// Progress is counted in sweeps of the chains.
NetworkFit fit_network(const Problem& problem, const std::vector<Proposal>& proposals,
                       const Schedule& schedule, Execution& execution);

}  // namespace ordhinge::latent
