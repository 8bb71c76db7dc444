// Chooses the extra terms in rounds with ever lower bars, so that the strongest enter first.
#pragma once

#include "hinge/train.hpp"

namespace ordhinge::hinge {

// The model's knots lie on the features' own grids. If the splits chose `penalty`, and extra
// pieces then take over its steep slopes, they may make it heavier.
Model grow_model(const Design& design, const ordinal::Response& response,
                 const TrainOptions& options, Penalty& penalty, Execution& execution);

}  // namespace ordhinge::hinge
