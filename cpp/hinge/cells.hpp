// Each feature's rows cut into cells, over which the search for extra terms adds them up.
#pragma once

#include "hinge/design.hpp"

namespace ordhinge::hinge {

constexpr double kLeastSharedRows = 10;  // for a value, a level or a blank to be a piece

// Fine cell c of a number holds the values in (edges[c - 1], edges[c]]. A factor has a cell for
// each of its commonest levels, with the code as its edge, and a last cell for any others.
struct Cells {
  static constexpr int kMost = 256, kMostCoarse = 16;

  std::vector<float> edges;
  std::vector<int> shared;  // the cells that hold one value, which may have a step of its own
  std::vector<std::uint8_t> of_row;

  // Runs of fine cells, for screening pairs of features.
  std::vector<int> coarse_ends;  // the last fine cell of each
  std::vector<std::uint8_t> coarse_of_row;

  int size() const { return int(edges.size()); }
};

std::vector<Cells> cut_into_cells(const Design& design, Execution& execution);

}  // namespace ordhinge::hinge
