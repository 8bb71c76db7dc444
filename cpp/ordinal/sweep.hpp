// Knockoff paths for many responses and draws over one shared design, in single precision.
#pragma once

#include <algorithm>

#include "ordinal/follower.hpp"
#include "support/parallel.hpp"

namespace ordhinge::ordinal {

// Times b^2 / 2, added to the summed loss for each standardised covariate. A taxon is often absent
// from a whole level of a covariate, which separates it.
constexpr double kCovariateRidge = 0.05;

// Path number draw * responses + response. Column j's knockoff is column j + knockoffs().
// A knockoff's product with a vector is its original's with that vector unpermuted:
// (P x) . v = x . (P' v). So a scan reads only the originals, against two vectors for each path.
struct Sweep {
  const float* design;  // standardised; a padded column after another
  Index rows, originals;
  Index covariates;      // the leading columns: unpenalised, and without knockoffs
  const double* scales;  // 0 marks a constant column
  Index responses, draws;
  const std::int32_t* labels;        // responses x rows; each uses all of 0 .. its largest
  const std::int64_t* own_columns;   // the column that each response may not use, or -1
  const std::int32_t* permutations;  // draws x rows

  ORDHINGE_INLINE Index paths() const { return draws * responses; }
  ORDHINGE_INLINE Index knockoffs() const { return originals - covariates; }
  ORDHINGE_INLINE Index columns() const { return originals + knockoffs(); }
  ORDHINGE_INLINE Index original(Index j) const { return j < originals ? j : j - knockoffs(); }

  // The l1 factor of column j; infinite if it is left out.
  ORDHINGE_INLINE double factor(Index response, Index j) const {
    const bool left_out = scales[original(j)] == 0 || original(j) == own_columns[response];
    return left_out ? kInfinity : j < covariates ? 0 : 1;
  }
};

// Each path's entries are as `SweepPlan` leaves them; see `put_in_order`. A path that fails is
// followed again, event by event and in double precision.
std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options,
                                   Execution& execution);

// Sorts a path's entries, and drops those that come after max_entries and do not tie with it.
inline void put_in_order(std::vector<Entry>& entries, const EntryOptions& options) {
  if (options.exact_entries == 0) return;
  const auto earlier = [](const Entry& a, const Entry& b) { return a.penalty > b.penalty; };
  std::stable_sort(entries.begin(), entries.end(), earlier);
  if (options.max_entries == 0 || Index(entries.size()) <= options.max_entries) return;
  const Entry last = entries[options.max_entries - 1];
  entries.erase(std::upper_bound(entries.begin(), entries.end(), last, earlier), entries.end());
}

}  // namespace ordhinge::ordinal
