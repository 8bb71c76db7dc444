// Tests each candidate edge given the neighbours that lie on other paths between its ends.
//
// Those neighbours separate the pair if it is not an edge. The rest of a neighbourhood would only
// cost power: a hub's other leaves take away much of its variance, and block no path.
#pragma once

#include "discovery/association.hpp"

namespace ordhinge::discovery {

struct EdgeTests {
  std::vector<double> forward, backward;  // z given the first end's neighbours, or the second's
  std::vector<double> correlation;        // given all the neighbours of both ends
};

// The paths run through a working graph: the candidates whose mean z exceeds `threshold`. It is
// built strongest pair first, and revised as the tests change. Each z is a mean over the revisions.
EdgeTests test_edges(const Scores& scores, const std::int32_t* first, const std::int32_t* second,
                     Index count, double threshold, Execution& execution);

}  // namespace ordhinge::discovery
