#include "bindings/ordinal.hpp"

#include "bindings/sweep.hpp"
#include "ordinal/entries.hpp"
#include "ordinal/path.hpp"

namespace ordhinge::ordinal {
namespace {

using namespace bindings;

// An array that takes over the vector's memory.
template <class T>
Array<T> adopt(std::vector<T> values) {
  using Held = std::vector<T>;
  auto held = std::make_unique<Held>(std::move(values));
  const py::capsule owner(held.get(), [](void* vector) { delete static_cast<Held*>(vector); });
  const Held* kept = held.release();
  return Array<T>(py::ssize_t(kept->size()), kept->data(), owner);
}

template <class Scalar>
py::tuple standardize_as(const py::object& x, const std::optional<Array<std::int64_t>>& rows,
                         const std::optional<Array<double>>& weights, int threads) {
  return with_table(x, rows, [&](const auto& table) -> py::tuple {
    const double* shares =
        weights ? vector_of(*weights, table.rows, "There must be one weight a row.") : nullptr;
    Array<double> means(table.columns), scales(table.columns);
    double *mean = means.mutable_data(), *scale = scales.mutable_data();
    if (table.starts) {
      const std::int64_t* end = rows ? table.subset + table.rows : nullptr;
      require(std::adjacent_find(table.subset, end, std::greater_equal<>()) == end,
              "The rows of a sparse matrix must be taken in order.");
      Compressed<Scalar> copy = run_released(threads, py::none(), [&](Execution& execution) {
        return standardize_sparse<Scalar>(table, shares, mean, scale, execution);
      });
      // SciPy's own class would widen the indices to the type of `indptr`, in a copy.
      const py::object design = py::module_::import("types").attr("SimpleNamespace")(
          "format"_a = "csc", "shape"_a = py::make_tuple(table.rows, table.columns),
          "data"_a = adopt(std::move(copy.values)), "indices"_a = adopt(std::move(copy.indices)),
          "indptr"_a = adopt(std::move(copy.starts)));
      return py::make_tuple(design, means, scales);
    }
    Array<Scalar> design = new_design<Scalar>(table.rows, table.columns);
    Scalar* data = design.mutable_data();
    run_released(threads, py::none(), [&](Execution& execution) {
      standardize(table, shares, data, mean, scale, execution);
    });
    return py::make_tuple(design, means, scales);
  });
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
  ProblemArrays<double> arrays(from);
  const PathOptions options{std::move(penalties),
                            std::move(radii),
                            n_points,
                            min_ratio,
                            max_entries,
                            arrays.inner_tolerance(tolerance),
                            max_iterations};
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

py::dict entries(const py::object& from, double min_penalty, int threads) {
  require(min_penalty >= 0, "min_penalty must not be negative.");
  ProblemArrays<double> arrays(from);
  const EntryOptions options{1e-6, min_penalty};
  return to_dict({run_released(threads, py::none(), [&](Execution& execution) {
    return find_entries(arrays.view(), options, execution);
  })});
}

py::dict sweep(const py::object& from, int threads, const py::object& progress) {
  return follow_sweep(from, threads, progress, run_sweep);
}

}  // namespace

void bind_ordinal(py::module_ module) {
  module.def(
      "standardize",
      [](const py::object& x, const std::optional<Array<std::int64_t>>& rows,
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
  module.def("sweep", sweep, "sweep"_a, py::kw_only(), "threads"_a, "progress"_a);
}

}  // namespace ordhinge::ordinal
