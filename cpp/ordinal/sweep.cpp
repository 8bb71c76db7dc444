#include "ordinal/sweep.hpp"

#include "ordinal/entries.hpp"

namespace ordhinge::ordinal {

std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options,
                                   Execution& execution) {
  const Index rows = sweep.rows;
  const std::vector<double> no_ridge(sweep.columns(), 0.0);
  std::vector<Columns<float>> columns(execution.threads(),
                                      Columns<float>({sweep.design, rows, sweep.originals}));
  std::vector<Tableau> tableaus(execution.threads());
  EntryOptions exactly = options;
  exactly.exact_entries = 0;
  std::vector<EntryResult> results(sweep.paths());

  execution.for_each(sweep.paths(), [&](Index task, int worker) {
    const Index response = task % sweep.responses, draw = task / sweep.responses;
    const Likelihood<float> likelihood(Response::of(sweep.labels + response * rows, rows));
    std::vector<double> l1(sweep.columns());
    for (Index j = 0; j < sweep.columns(); ++j) l1[j] = sweep.factor(response, j);
    columns[worker].set_knockoffs(sweep.covariates, sweep.permutations + draw * rows);
    const Problem<float> problem{columns[worker], likelihood, l1.data(),
                                 no_ridge.data(), nullptr,    kCovariateRidge / double(rows)};
    EntryResult& result = results[task];
    result = find_sweep_entries(problem, options, tableaus[worker], execution);
    if (result.status != Status::converged && options.exact_entries > 0) {
      result = find_sweep_entries(problem, exactly, tableaus[worker], execution);
    }
    execution.advance();
    execution.check();
  });
  return results;
}

}  // namespace ordhinge::ordinal
