// Adds extra terms to a fitted model, greedily, as in MARS (Friedman 1991, Annals of Statistics
// 19).
#pragma once

#include "hinge/proposals.hpp"

namespace ordhinge::hinge {

// One round of additions. A term has a cost, which is higher the more candidates it was picked
// from, and enters if it lowers the summed loss by `bar` times that.
struct Round {
  bool products;  // or else further pieces of the features' own curves
  double bar;
  Index most;                      // products in all, or pieces of one curve
  const std::vector<Extra>* like;  // if not null, a product must read the columns of one of these
};

// `quadratic` is the loss around `model`, whose slopes are at their optimum. The new terms get
// coefficient 0. Returns whether the terms changed.
bool add_extras(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
                Quadratic quadratic, Round round, Model& model, Execution& execution);

}  // namespace ordhinge::hinge
