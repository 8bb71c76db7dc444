// Quick searches, over sums in cells, for extra terms that are worth an exact look.
#pragma once

#include "hinge/cells.hpp"

namespace ordhinge::hinge {

// A change d of a row's score lowers the summed loss by residual * d - curvature * d^2 / 2.
struct Quadratic {
  std::vector<float> residuals, curvatures;

  Rows rows() const { return {0, Index(residuals.size())}; }
};

struct Proposal {
  Piece piece;
  double gain = 0;  // the fall of the loss, if the piece were unlike anything in the model
};

// The best piece of each form: with one knot, with two, and at one value or level.
enum Form : int { kHinge, kRamp, kStep, kForms };
using Proposals = std::array<Proposal, kForms>;

// Two features that may interact, and a piece of the first from which to start.
struct Lead {
  Piece start;
  int other;
  double gain;
};

struct Proposer {
  // The pieces of feature j that do best when multiplied by `parent`, beyond what `parent` does.
  Proposals propose(int j, const Piece& parent) const;

  // The strongest contrast among the four quadrants that a cut of each feature makes.
  Lead screen(int first, int second) const;

  // The piece that rises or falls between two knots.
  Piece slope(int j, Piece::Kind kind, float low, float high) const;

  const Design& design;
  const std::vector<Cells>& cells;
  const Quadratic& quadratic;
  double ridge;
};

}  // namespace ordhinge::hinge
