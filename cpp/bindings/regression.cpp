// What the ordinal estimators need beside the path: cross-validation and derivatives.
#include <deque>

#include "bindings/ordinal.hpp"
#include "ordinal/cross_validation.hpp"
#include "ordinal/information.hpp"

namespace ordhinge::ordinal {
namespace {

using namespace bindings;

// The arrays of one fold, as `ordinal.cross_validation.Fold` holds them.
struct FoldArrays {
  FoldArrays(const py::object& from, const py::object& problem)
      : training(problem),
        means(problem.attr("means")),
        scales(problem.attr("scales")),
        weights(from.attr("weights")),
        labels(from.attr("labels")),
        rows(Array<std::int64_t>(from.attr("rows"))),
        link(link_named(problem.attr("link").cast<std::string>())) {}

  template <class Input>
  Fold<Input> view(const py::object& x, Table<Input> table) {
    const Problem<double> problem = training.view();
    const char* message = "A fold's arrays do not match.";
    require(table.columns == problem.columns.size(), message);
    table.rows = with_table(x, rows, [](const auto& checked) { return checked.rows; });
    table.subset = rows->data();
    const std::int32_t* codes = vector_of(labels, table.rows, message);
    for (Index i = 0; i < table.rows; ++i) {
      require(codes[i] >= 0 && codes[i] <= problem.likelihood.thresholds(), message);
    }
    return {problem,
            vector_of(means, table.columns, message),
            vector_of(scales, table.columns, message),
            table,
            codes,
            vector_of(weights, table.rows, message),
            link};
  }

  ProblemArrays<double> training;
  Array<double> means, scales, weights;
  Array<std::int32_t> labels;
  std::optional<Array<std::int64_t>> rows;
  LinkName link;
};

template <class Input>
std::vector<FoldResult> run_folds(const py::object& x, const Table<Input>& table,
                                  const std::vector<py::object>& given, const PathOptions& options,
                                  int threads, const py::object& progress) {
  std::deque<FoldArrays> arrays;  // views point into its elements, which never move
  std::vector<Fold<Input>> folds;
  for (const py::object& fold : given) {
    folds.push_back(arrays.emplace_back(fold, fold.attr("training")).view(x, table));
  }
  return run_released(threads, progress, [&](Execution& execution) {
    return cross_validate(folds, options, execution);
  });
}

py::list cross_validation(const py::object& x, const std::vector<py::object>& folds,
                          const std::vector<double>& penalties, double tolerance, int threads,
                          const py::object& progress) {
  const auto usable = [](double value) { return value >= 0 && value < kInfinity; };
  require(!penalties.empty() && std::all_of(penalties.begin(), penalties.end(), usable) &&
              std::is_sorted(penalties.rbegin(), penalties.rend()) && tolerance > 0,
          "Penalties must fall, from a finite value, and tol must be positive.");
  PathOptions options;
  options.penalties = penalties;
  options.tolerance = tolerance;
  const auto results = with_table(x, std::nullopt, [&](const auto& table) {
    return run_folds(x, table, folds, options, threads, progress);
  });
  py::list out;
  for (const FoldResult& result : results) {
    out.append(py::make_tuple(to_array(result.log_likelihood), result.failures));
  }
  return out;
}

Array<double> information_at(const py::object& from, const std::vector<Index>& columns,
                             const std::vector<double>& values, int threads) {
  ProblemArrays<double> arrays(from);
  const Problem<double> problem = arrays.view();
  require(values.size() == columns.size() + problem.likelihood.thresholds(),
          "There must be one value for each threshold and column.");
  for (const Index j : columns) {
    require(j >= 0 && j < problem.columns.size(), "A column is out of range.");
  }
  const Eigen::MatrixXd matrix = run_released(threads, py::none(), [&](Execution& execution) {
    return information(problem, columns, values, execution);
  });
  return Array<double>({matrix.rows(), matrix.cols()}, matrix.data());
}

// Each row's loss and derivatives, in the order of RowTerms, so that tests can reach the links.
Array<double> row_terms(const Array<double>& upper, const Array<double>& lower,
                        const std::string& link) {
  const Index n = upper.size();
  const double *a = upper.data(), *b = vector_of(lower, n, "The ends must have the same length.");
  Array<double> terms({Index(6), n});
  double* out = terms.mutable_data();
  with_link(link_named(link), [&](auto named) {
    for (Index i = 0; i < n; ++i) {
      const RowTerms<double> t = named.row(a[i], b[i]);
      const Terms<double> w = named.width(a[i] - b[i]);
      const double sums[] = {t.loss + w.loss,         t.slope_upper + w.slope,
                             t.slope_lower - w.slope, t.curve_upper + w.curve,
                             t.curve_lower + w.curve, t.curve_cross - w.curve};
      for (Index k = 0; k < 6; ++k) out[k * n + i] = sums[k];
    }
  });
  return terms;
}

}  // namespace

void bind_regression(py::module_ module) {
  module.def("cross_validate", cross_validation, "x"_a, "folds"_a, py::kw_only(), "penalties"_a,
             "tolerance"_a, "threads"_a, "progress"_a);
  module.def("information", information_at, "problem"_a, py::kw_only(), "columns"_a, "values"_a,
             "threads"_a);
  module.def("row_terms", row_terms, "upper"_a, "lower"_a, "link"_a);
}

}  // namespace ordhinge::ordinal
