// Exact entry points, by following the path from one event to the next.
//
// Between events (a variable enters or leaves) the optimum is a smooth function of the penalty.
// Its tangent predicts the next event; a Newton step there corrects both the point and the
// prediction, until the correction is negligible.
#pragma once

#include <vector>

#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

struct EntryOptions {
  double min_ratio = 0.01;  // follow the path down to this share of the first penalty,
  double min_penalty = 0;   // but not below this penalty,
  Index max_entries = 0;    // nor past this many entries (0: no limit),
  Index max_knockoffs = 0;  // nor past this many among the knockoffs
  double accuracy = 1e-6;   // the last correction, as a share of the penalty; the error is less
};

struct Entry {
  Index column;
  double penalty, radius, sign;
};

struct EntryResult {
  std::vector<Entry> entries;  // first entries only, in order; variables that tie share a penalty
  Status status = Status::converged;
  bool cut_short = false;  // by max_entries
};

template <class Scalar>
EntryResult find_entries(const Problem<Scalar>& problem, const EntryOptions& options,
                         Execution& execution);

}  // namespace ordhinge::ordinal
