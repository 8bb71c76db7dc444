#include "bindings/common.hpp"
#include "latent/choice.hpp"
#include "latent/network.hpp"
#include "latent/selection.hpp"

namespace ordhinge::latent {
namespace {

using namespace bindings;

// `given` has a row for each column.
Columns to_columns(const py::object& given, Index rows) {
  const Array<float> array(given);
  require(array.ndim() == 2 && array.shape(1) == rows, "A matrix does not match the rows.");
  Columns columns(rows, array.shape(0));
  for (Index j = 0; j < columns.count(); ++j) std::copy_n(array.data(j), rows, columns[j]);
  return columns;
}

// The reverse, for the first `rows` rows.
Array<float> to_rows(const Eigen::MatrixXf& matrix, Index rows) {
  Array<float> array({matrix.cols(), rows});
  Eigen::Map<Eigen::MatrixXf>(array.mutable_data(), rows, matrix.cols()) = matrix.topRows(rows);
  return array;
}

Array<double> to_vector(const Eigen::ArrayXd& values) {
  return Array<double>(values.size(), values.data());
}

// The arrays of `latent.subjects.Subjects`.
class SubjectArrays {
 public:
  SubjectArrays(const py::object& from, Index rows) : patterns_(from.attr("patterns")) {
    const Array<Index> firsts(from.attr("firsts")), sizes(from.attr("sizes"));
    const Array<float> variances(from.attr("variances"));
    std::vector<Mode> modes;
    for (Index k = 0, used = 0; k < firsts.size(); used += sizes.at(k++)) {
      const Index first = firsts.at(k), size = sizes.at(k);
      require(first >= 0 && size > 0 && first + size <= rows && used + size <= patterns_.size() &&
                  variances.at(k) >= 1,
              "A subject's mode does not match the rows.");
      modes.push_back({first, size, patterns_.data() + used, variances.at(k)});
    }
    view = Subjects(std::move(modes));
  }

  Subjects view;

 private:
  Array<float> patterns_;
};

// Classes are numbered from 0 with no gaps, and a column has at least two.
void require_classes(const std::uint8_t* classes, Index rows) {
  std::uint64_t seen = 0;
  for (Index i = 0; i < rows; ++i) {
    require(classes[i] <= kBlank, "A class code is out of range.");
    if (classes[i] != kBlank) seen |= std::uint64_t(1) << classes[i];
  }
  require(seen >= 3 && (seen & (seen + 1)) == 0,
          "A column's classes must run from 0 to 1 or more.");
}

// The arrays of `latent.model.Model`.
class ProblemArrays {
 public:
  explicit ProblemArrays(const py::object& from)
      : classes_(from.attr("classes")),
        tops_(from.attr("tops")),
        clumping_(from.attr("clumping")),
        tables_(from.attr("tables")),
        depths_(from.attr("depths")),
        subjects_(from.attr("subjects"), classes_.shape(1)) {
    const Index p = classes_.shape(0), n = view.rows = classes_.shape(1);
    const Array<bool> has_zeros(from.attr("has_zeros")), counted(from.attr("counted"));
    const char* mismatch = "The model needs a value for each column.";
    require(p > 0 && tops_.size() == p * kMostClasses, mismatch);
    for (Index j = 0; j < p; ++j) {
      require_classes(classes_.data(j), n);
      const float* tops = counted.at(j) || depths_.at(j) >= 0 ? tops_.data(j) : nullptr;
      view.columns.push_back({classes_.data(j), tops, counted.at(j), has_zeros.at(j)});
    }
    view.tables = vector_of(tables_, p, mismatch);
    view.depths = vector_of(depths_, p, mismatch);
    view.dropouts = from.attr("dropouts").cast<std::vector<float>>();
    require_below(tables_, Index(view.dropouts.size()), mismatch);
    view.subjects = subjects_.view;
    view.covariates = to_columns(from.attr("covariates"), n);
    view.first_depths = to_columns(from.attr("first_depths"), n);
    view.first_factors = to_columns(from.attr("first_factors"), n);
    view.graph = {from.attr("n_variables").cast<Index>(), vector_of(clumping_, p, mismatch),
                  Combine::kPooled};
    require(view.covariates.count() > 0 && view.graph.variables > 0 && view.graph.variables <= p &&
                *std::max_element(view.depths, view.depths + p) < view.first_depths.count(),
            "The model's parts do not match.");
  }

  Problem view;

 private:
  Array<std::uint8_t> classes_;
  Array<float> tops_, clumping_;
  Array<std::int32_t> tables_, depths_;
  SubjectArrays subjects_;
};

py::tuple choose(const py::object& model, Index least, Index most, int threads) {
  const ProblemArrays arrays(model);
  const Choice choice = run_released(threads, py::none(), [&](Execution& execution) {
    return choose_factors(arrays.view, least, most, execution);
  });
  const Index n = arrays.view.rows;
  return py::make_tuple(to_rows(choice.depths, n), to_rows(choice.factors, n),
                        to_rows(choice.scores, n));
}

py::dict network(const py::object& model, const Array<std::int32_t>& ends,
                 const Array<bool>& linked, bool fixed, const std::string& combine,
                 bool drops_factors, Index most_sweeps, double tolerance, std::uint64_t seed,
                 int threads, const py::object& progress) {
  ProblemArrays arrays(model);
  Problem& problem = arrays.view;
  problem.graph.fixed = fixed;
  if (combine != "pooled")
    problem.graph.combine = combine == "and" ? Combine::kBoth : Combine::kEither;
  require_below(ends, Index(problem.columns.size()), "An edge's end is out of range.");
  require(most_sweeps > 0, "most_sweeps must be positive.");
  std::vector<Proposal> proposals;
  for (Index k = 0; k < linked.size(); ++k) {
    require(ends.at(k, 0) != ends.at(k, 1), "An edge needs two ends.");
    proposals.push_back({ends.at(k, 0), ends.at(k, 1), linked.at(k)});
  }
  const NetworkFit fit = run_released(threads, progress, [&](Execution& execution) {
    return fit_network(problem, proposals, {drops_factors, most_sweeps, tolerance, seed},
                       execution);
  });
  return py::dict("first"_a = field<Index>(fit.pairs, &PairSummary::first),
                  "second"_a = field<Index>(fit.pairs, &PairSummary::second),
                  "probability"_a = field<double>(fit.pairs, &PairSummary::probability),
                  "z"_a = field<double>(fit.pairs, &PairSummary::z),
                  "weight"_a = field<double>(fit.pairs, &PairSummary::weight),
                  "variance"_a = field<double>(fit.pairs, &PairSummary::variance),
                  "factors"_a = to_rows(fit.factors, problem.rows),
                  "loadings"_a = to_rows(fit.loadings, fit.loadings.rows()),
                  "degrees"_a = to_array(fit.degrees), "dropouts"_a = to_array(fit.dropouts),
                  "sweeps"_a = fit.sweeps);
}

py::dict selection(const Array<std::uint8_t>& outcome, const py::object& terms,
                   const py::object& covariates, const py::object& subjects, Index real_terms,
                   double variables, const Array<float>& shares, float clumping,
                   const Array<std::int32_t>& first_terms, Index chains, Index sweeps,
                   std::uint64_t seed, int threads, const py::object& progress) {
  SelectionProblem problem;
  const Index n = problem.rows = outcome.size();
  require_classes(outcome.data(), n);
  const SubjectArrays modes(subjects, n);
  problem.outcome = {outcome.data(), nullptr, false, false};
  problem.subjects = modes.view;
  problem.covariates = to_columns(covariates, n);
  problem.terms = to_columns(terms, n);
  const Index p = problem.terms.count();
  problem.shares = vector_of(shares, p, "There must be one share a term.");
  require_below(first_terms, p, "A term is out of range.");
  require(variables > 0 && real_terms > 0 && real_terms <= p && clumping >= 1 && chains > 0 &&
              sweeps > 0,
          "The selection's options are out of range.");
  problem.real_terms = real_terms, problem.variables = variables, problem.clumping = clumping;
  problem.first_terms.assign(first_terms.data(), first_terms.data() + first_terms.size());
  const SelectionFit fit = run_released(threads, progress, [&](Execution& execution) {
    return fit_selection(problem, chains, sweeps, seed, execution);
  });
  return py::dict("probability"_a = to_vector(fit.probability), "effect"_a = to_vector(fit.effect),
                  "z"_a = to_vector(fit.z), "draws"_a = to_array(fit.draws),
                  "terms"_a = to_array(fit.terms), "n_draws"_a = fit.n_draws,
                  "residuals"_a = to_rows(fit.residuals, n));
}

}  // namespace

void bind_latent(py::module_ module) {
  module.attr("BLANK") = int(kBlank);
  module.attr("CHAINS") = kChains;
  module.def("choose_factors", choose, "model"_a, py::kw_only(), "least"_a, "most"_a, "threads"_a);
  module.def("network", network, "model"_a, "ends"_a, "linked"_a, py::kw_only(), "fixed"_a,
             "combine"_a, "drops_factors"_a, "most_sweeps"_a, "tolerance"_a, "seed"_a, "threads"_a,
             "progress"_a);
  module.def("selection", selection, "outcome"_a, "terms"_a, "covariates"_a, "subjects"_a,
             py::kw_only(), "real_terms"_a, "variables"_a, "shares"_a, "clumping"_a,
             "first_terms"_a, "chains"_a, "sweeps"_a, "seed"_a, "threads"_a, "progress"_a);
}

}  // namespace ordhinge::latent
