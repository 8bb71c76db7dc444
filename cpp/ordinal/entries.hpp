// The entry points of one path, on the CPU.
#pragma once

#include "ordinal/follower.hpp"
#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

EntryResult find_entries(const Problem<double>& problem, const EntryOptions& options,
                         Execution& execution);

}  // namespace ordhinge::ordinal
