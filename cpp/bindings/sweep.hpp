// The binding of a knockoff sweep, which the CPU and the CUDA modules share.
#pragma once

#include "bindings/common.hpp"
#include "ordinal/links.hpp"
#include "ordinal/sweep.hpp"

namespace ordhinge::bindings {

inline py::dict to_dict(const std::vector<ordinal::EntryResult>& results) {
  using ordinal::Entry, ordinal::EntryResult;
  std::vector<Entry> entries;
  std::vector<std::int64_t> counts;
  for (const EntryResult& result : results) {
    entries.insert(entries.end(), result.entries.begin(), result.entries.end());
    counts.push_back(std::int64_t(result.entries.size()));
  }
  return py::dict("column"_a = field<std::int32_t>(entries, &Entry::column),
                  "penalty"_a = field<double>(entries, &Entry::penalty),
                  "radius"_a = field<double>(entries, &Entry::radius),
                  "sign"_a = field<std::int8_t>(entries, &Entry::sign),
                  "count"_a = to_array(counts),
                  "status"_a = field<std::int8_t>(results, &EntryResult::status),
                  "cut_short"_a = field<bool>(results, &EntryResult::cut_short));
}

// Checks a `knockoffs.paths.Paths`, and returns what run(sweep, options, execution) finds.
template <class Run>
py::dict follow_sweep(const py::object& from, int threads, const py::object& progress, Run&& run) {
  const Array<float> design(from.attr("design"));
  const Array<double> scales(from.attr("scales"));
  const Array<std::int32_t> labels(from.attr("labels")), permutations(from.attr("permutations"));
  const Array<std::int64_t> own_columns(from.attr("own_columns"));
  require_permutations(permutations);
  const Index rows = permutations.shape(1);
  require(labels.ndim() == 2 && labels.shape(1) == rows, "labels needs a value for each row.");
  require_below(labels, ordinal::kMaxClasses, "A class code is out of range.");
  const Index originals = padded_columns(design, rows), responses = labels.shape(0);
  const ordinal::Sweep sweep{
      design.data(),
      rows,
      originals,
      from.attr("covariates").cast<Index>(),
      vector_of(scales, originals, "There must be one scale a column."),
      responses,
      permutations.shape(0),
      labels.data(),
      vector_of(own_columns, responses, "There must be one own column a response."),
      permutations.data()};
  require(sweep.covariates >= 0 && sweep.covariates < originals, "No column is penalised.");

  const ordinal::EntryOptions options{
      from.attr("min_ratio").cast<double>(),   0,
      from.attr("max_entries").cast<Index>(),  from.attr("max_knockoffs").cast<Index>(),
      from.attr("accuracy").cast<double>(),    from.attr("exact_entries").cast<Index>(),
      from.attr("stride_rounds").cast<Index>()};
  require(options.min_ratio > 0 && options.accuracy > 0,
          "min_ratio and accuracy must be positive.");
  require(options.exact_entries == 0 || options.max_knockoffs == 0,
          "Only an exact path counts its knockoffs.");
  return to_dict(run_released(threads, progress, [&](Execution& execution) {
    std::vector<ordinal::EntryResult> results = run(sweep, options, execution);
    for (ordinal::EntryResult& result : results) put_in_order(result.entries, options);
    return results;
  }));
}

}  // namespace ordhinge::bindings
