#include "bindings/ordinal.hpp"
#include "discovery/latent.hpp"
#include "discovery/separation.hpp"

namespace ordhinge::discovery {
namespace {

using namespace bindings;

// The arrays of `scoring.scores.Scores`.
class ScoreArrays {
 public:
  explicit ScoreArrays(const py::object& from) : values_(from.attr("values")) {
    const Index n = from.attr("n_rows").cast<Index>();
    view.design = design_of(values_, n);
    view.adjusted = std::clamp<Index>(from.attr("n_adjusted").cast<Index>(), 0, n);
    view.variances = optional(from.attr("variances"), variances_, values_.size());
    view.leaks = optional(from.attr("leaks"), leaks_, view.design.columns);
    view.shared = optional(from.attr("shared"), shared_, view.design.columns);
    view.groups = optional(from.attr("groups"), groups_, n);
    if (view.groups) require_below(groups_, n, "A group code is out of range.");
  }

  Scores view;

 private:
  template <class T>
  static const T* optional(const py::object& given, Array<T>& kept, Index size) {
    if (given.is_none()) return nullptr;
    kept = Array<T>(given);
    require(kept.size() == size, "The scores' arrays do not match.");
    return kept.data();
  }

  Array<double> values_, leaks_, shared_;
  Array<float> variances_;
  Array<std::int32_t> groups_;
};

py::tuple latent_scores(const Array<double>& covariates, const Array<std::int32_t>& labels,
                        int threads) {
  require(labels.ndim() == 2 && labels.size() > 0, "labels must be a matrix.");
  const Index p = labels.shape(0), n = labels.shape(1);
  const ordinal::Design<double> design = design_of(covariates, n);
  Array<double> values = new_design<double>(n, p), reliability(p);
  Array<float> variances = new_design<float>(n, p);
  const LatentScores out{values.mutable_data(), variances.mutable_data(),
                         reliability.mutable_data()};
  run_released(threads, py::none(), [&](Execution& execution) {
    find_latent_scores(design, labels.data(), p, out, execution);
  });
  return py::make_tuple(values, variances, reliability);
}

py::tuple edge_tests(const py::object& scores, const Array<std::int32_t>& first,
                     const Array<std::int32_t>& second, double threshold, int threads) {
  const ScoreArrays arrays(scores);
  vector_of(second, first.size(), "Each edge needs two ends.");
  require_below(first, arrays.view.design.columns, "An edge's end is out of range.");
  require_below(second, arrays.view.design.columns, "An edge's end is out of range.");
  const EdgeTests tests = run_released(threads, py::none(), [&](Execution& execution) {
    return test_edges(arrays.view, first.data(), second.data(), first.size(), threshold, execution);
  });
  return py::make_tuple(to_array(tests.forward), to_array(tests.backward),
                        to_array(tests.correlation));
}

Array<double> column_tests(const py::object& scores, const Array<double>& response,
                           const Array<Index>& given, const Array<Index>& columns) {
  const ScoreArrays arrays(scores);
  const auto& design = arrays.view.design;
  vector_of(response, padded(design.rows), "The response does not match the design.");
  require_below(given, design.columns, "A column is out of range.");
  require_below(columns, design.columns, "A column is out of range.");
  return to_array(run_released(1, py::none(), [&](Execution& execution) {
    PartialTest partial(arrays.view);
    PartialTest::Side x, y;
    partial.condition_on({given.data(), given.data() + given.size()});
    partial.regress(response.data(), -1, y);
    std::vector<double> z;
    for (Index k = 0; k < columns.size(); ++k) {
      partial.regress(columns.data()[k], x);
      z.push_back(partial.test(x, y).z);
      execution.check();
    }
    return z;
  }));
}

py::tuple knockoff_tests(const Array<double>& left, const Array<double>& right,
                         const Array<std::int32_t>& permutations, double floor, int threads) {
  require_permutations(permutations);
  const Index n = permutations.shape(1);
  const KnockoffTests tests{design_of(left, n), design_of(right, n), permutations.data(),
                            permutations.shape(0), floor};
  const KnockoffPairs pairs = run_released(
      threads, py::none(), [&](Execution& execution) { return test_knockoffs(tests, execution); });
  return py::make_tuple(to_array(pairs.left), to_array(pairs.right), to_array(pairs.z));
}

}  // namespace

void bind_discovery(py::module_ module) {
  module.def("latent_scores", latent_scores, "covariates"_a, "labels"_a, py::kw_only(),
             "threads"_a);
  module.def("edge_tests", edge_tests, "scores"_a, "first"_a, "second"_a, py::kw_only(),
             "threshold"_a, "threads"_a);
  module.def("column_tests", column_tests, "scores"_a, "response"_a, py::kw_only(), "given"_a,
             "columns"_a);
  module.def("knockoff_tests", knockoff_tests, "left"_a, "right"_a, "permutations"_a, py::kw_only(),
             "floor"_a, "threads"_a);
}

}  // namespace ordhinge::discovery
