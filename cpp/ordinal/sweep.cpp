#include "ordinal/sweep.hpp"

namespace ordhinge::ordinal {

std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options,
                                   Execution& execution) {
  const Index rows = sweep.design.rows, originals = sweep.design.columns;
  const Index copies = originals - sweep.covariates;
  std::vector<double> factors(originals + copies), no_ridge(factors.size(), 0.0);
  for (Index j = 0; j < originals + copies; ++j) {
    const bool constant = sweep.scales[j < originals ? j : j - copies] == 0;
    factors[j] = constant ? kInfinity : j < sweep.covariates ? 0 : 1;
  }
  std::vector<Columns<float>> columns(execution.threads(), Columns<float>(sweep.design));
  std::vector<EntryResult> results(sweep.draws * sweep.responses);

  execution.for_each(Index(results.size()), [&](Index task, int worker) {
    const Index response = task % sweep.responses, draw = task / sweep.responses;
    const Likelihood<float> likelihood(Response::of(sweep.labels + response * rows, rows));
    std::vector<double> l1 = factors;
    if (const Index own = sweep.own_columns[response]; own >= 0) {
      l1[own] = l1[own + copies] = kInfinity;
    }
    columns[worker].set_knockoffs(sweep.covariates, sweep.permutations + draw * rows);
    // A taxon is often absent from a whole level of a covariate, which separates it.
    const Problem<float> problem{columns[worker], likelihood, l1.data(),
                                 no_ridge.data(), nullptr,    kCovariateRidge / double(rows)};
    results[task] = find_entries(problem, options, execution);
    execution.advance();
    execution.check();
  });
  return results;
}

}  // namespace ordhinge::ordinal
