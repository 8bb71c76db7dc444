#include "bindings/ordinal.hpp"

#include "ordinal/path.hpp"
#include "ordinal/sweep.hpp"

namespace ordhinge::bindings {
namespace {

using namespace ordinal;

template <class Scalar>
py::tuple standardize_as(const py::array& x, const std::optional<Array<std::int64_t>>& rows,
                         const std::optional<Array<double>>& weights, int threads) {
  return with_table(x, rows, [&](const auto& table) -> py::tuple {
    const double* shares =
        weights ? vector_of(*weights, table.rows, "There must be one weight a row.") : nullptr;
    // NumPy aligns to 16 bytes, and a load that straddles cache lines costs two.
    Array<Scalar> storage(table.columns * padded(table.rows) + kRowMultiple);
    Scalar* data = storage.mutable_data();
    data += (-std::uintptr_t(data) % 64) / sizeof(Scalar);
    Array<double> means(table.columns), scales(table.columns);
    double *mean = means.mutable_data(), *scale = scales.mutable_data();
    run_released(threads, py::none(), [&](Execution& execution) {
      standardize(table, shares, data, mean, scale, execution);
    });
    return py::make_tuple(Array<Scalar>({table.columns, padded(table.rows)}, data, storage), means,
                          scales);
  });
}

// One field of each item, as an array.
template <class T, class Item, class Field>
Array<T> field(const std::vector<Item>& items, Field Item::* member) {
  Array<T> values(py::ssize_t(items.size()));
  T* out = values.mutable_data();
  for (const Item& item : items) *out++ = T(item.*member);
  return values;
}

py::dict path(const py::object& from, std::vector<double> penalties, std::vector<double> radii,
              Index n_points, double min_ratio, Index max_entries, double tolerance, bool classic,
              Index max_iterations, int threads, const py::object& progress) {
  const auto usable = [](double value) { return value >= 0 && value < kInfinity; };
  require(std::all_of(penalties.begin(), penalties.end(), usable) &&
              std::is_sorted(penalties.rbegin(), penalties.rend()) &&
              std::all_of(radii.begin(), radii.end(), usable) &&
              std::is_sorted(radii.begin(), radii.end()),
          "Penalties must fall and radii must rise, from finite values of at least 0.");
  require(min_ratio > 0 && min_ratio <= 1 && tolerance > 0, "min_ratio or tol is out of range.");
  const PathOptions options{std::move(penalties), std::move(radii), n_points,      min_ratio,
                            max_entries,          tolerance,        max_iterations};
  ProblemArrays<double> arrays(from);
  const Problem<double> problem = arrays.view();
  const auto points = run_released(threads, progress, [&](Execution& execution) {
    return (classic ? fit_classic_path : fit_path)(problem, options, execution);
  });
  const Index count = Index(points.size()), p = problem.columns.size();
  Array<double> coef({count, p}), thresholds({count, problem.likelihood.thresholds()});
  std::fill_n(coef.mutable_data(), coef.size(), 0.0);
  for (Index k = 0; k < count; ++k) {
    double* row = coef.mutable_data(k);
    for (const auto& [column, value] : points[k].coefficients) row[column] = value;
    std::copy(points[k].thresholds.begin(), points[k].thresholds.end(), thresholds.mutable_data(k));
  }
  return py::dict("coef"_a = coef, "thresholds"_a = thresholds,
                  "penalty"_a = field<double>(points, &PathPoint::penalty),
                  "gap"_a = field<double>(points, &PathPoint::gap),
                  "loss"_a = field<double>(points, &PathPoint::loss),
                  "status"_a = field<std::int8_t>(points, &PathPoint::status));
}

py::dict to_dict(const std::vector<EntryResult>& results) {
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

py::dict entries(const py::object& from, double min_penalty, int threads) {
  require(min_penalty >= 0, "min_penalty must not be negative.");
  ProblemArrays<double> arrays(from);
  const EntryOptions options{1e-6, min_penalty};
  return to_dict({run_released(threads, py::none(), [&](Execution& execution) {
    return find_entries(arrays.view(), options, execution);
  })});
}

py::dict sweep(const Array<float>& design, const Array<double>& scales, Index covariates,
               const Array<std::int32_t>& labels, const Array<std::int64_t>& own_columns,
               const Array<std::int32_t>& permutations, double min_ratio, Index max_entries,
               Index max_knockoffs, double accuracy, int threads, const py::object& progress) {
  require(
      labels.ndim() == 2 && permutations.ndim() == 2 && labels.shape(1) == permutations.shape(1),
      "labels and permutations must be matrices of equal width.");
  const Index rows = labels.shape(1), responses = labels.shape(0);
  const Design<float> view = design_of(design, rows);
  const Sweep job{view,
                  covariates,
                  vector_of(scales, view.columns, "There must be one scale a column."),
                  responses,
                  permutations.shape(0),
                  labels.data(),
                  vector_of(own_columns, responses, "There must be one own column a response."),
                  permutations.data()};
  require(covariates >= 0 && covariates < view.columns, "No column is penalised.");
  require(min_ratio > 0 && accuracy > 0, "min_ratio and accuracy must be positive.");
  for (Index k = 0; k < responses; ++k) {
    const Index own = job.own_columns[k];
    require(own < 0 || (own >= covariates && own < view.columns), "An own column is out of range.");
  }
  require_permutations(permutations);
  const EntryOptions options{min_ratio, 0, max_entries, max_knockoffs, accuracy};
  return to_dict(run_released(
      threads, progress, [&](Execution& execution) { return run_sweep(job, options, execution); }));
}

const Submodule registered("ordinal", [](py::module_& module) {
  module.def(
      "standardize",
      [](const py::array& x, const std::optional<Array<std::int64_t>>& rows,
         const std::optional<Array<double>>& weights, bool single, int threads) {
        return (single ? standardize_as<float> : standardize_as<double>)(x, rows, weights, threads);
      },
      "x"_a, py::kw_only(), "rows"_a = py::none(), "weights"_a = py::none(), "single"_a = false,
      "threads"_a);
  module.def("padded", padded, "rows"_a);
  const PathOptions usual;
  module.def("path", path, "problem"_a, py::kw_only(), "penalties"_a = usual.penalties,
             "radii"_a = usual.radii, "n_points"_a = usual.n_points,
             "min_ratio"_a = usual.min_ratio, "max_entries"_a = usual.max_entries,
             "tolerance"_a = usual.tolerance, "classic"_a = false,
             "max_iterations"_a = usual.max_iterations, "threads"_a = 1, "progress"_a = py::none());
  module.def("entries", entries, "problem"_a, py::kw_only(), "min_penalty"_a, "threads"_a);
  module.def("sweep", sweep, py::kw_only(), "design"_a, "scales"_a, "covariates"_a, "labels"_a,
             "own_columns"_a, "permutations"_a, "min_ratio"_a, "max_entries"_a, "max_knockoffs"_a,
             "accuracy"_a, "threads"_a, "progress"_a);
});

}  // namespace
}  // namespace ordhinge::bindings
