// The entry points of one path, on the CPU.
#pragma once

#include "ordinal/follower.hpp"
#include "ordinal/tableau.hpp"
#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

EntryResult find_entries(const Problem<double>& problem, const EntryOptions& options,
                         Execution& execution);

// The same for a path of a sweep, as `follow_then_stride` finds them. `tableau` is a workspace.
EntryResult find_sweep_entries(const Problem<float>& problem, const EntryOptions& options,
                               Tableau& tableau, Execution& execution);

}  // namespace ordhinge::ordinal
