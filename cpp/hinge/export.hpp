// A fitted model in the input's units, as the caller holds it.
#pragma once

#include "hinge/design.hpp"

namespace ordhinge::hinge {

// The caller has a term for each number, and for each level of a factor but the first. A level's
// effect is the right slope of its term, as if that were a 0/1 column with both knots at 0.
struct Exported {
  std::vector<double> knots, slopes;  // terms x 2, and terms x kSlots
  std::vector<double> averages;       // what each term adds, over the rows that are not blank
  std::vector<double> missing;  // for each column: what a blank adds beyond its terms' averages
  std::vector<double> weights;  // of the extra terms
  std::vector<double> thresholds;
};

// Without `every_average`, only the columns with blanks get theirs.
Exported export_model(const Design& design, const Model& model, bool every_average);

struct ExportedPiece {
  Index column;
  const char* kind;
  double low, high;
  double blank, mean;  // its values for a blank, and for a level that training did not have
};

ExportedPiece export_piece(const Design& design, const Piece& piece);

}  // namespace ordhinge::hinge
