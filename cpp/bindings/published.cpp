#include "bindings/ordinal.hpp"
#include "published/scores.hpp"

namespace ordhinge::published {
namespace {

using namespace bindings;

py::tuple latent_scores(const Array<double>& covariates, const Array<std::int32_t>& labels,
                        int threads) {
  require(labels.ndim() == 2 && labels.size() > 0, "labels must be a matrix.");
  const Index p = labels.shape(0), n = labels.shape(1);
  const ordinal::Design<double> design = design_of(covariates, n);
  Array<double> values = new_design<double>(n, p), reliability(p);
  const LatentScores out{values.mutable_data(), reliability.mutable_data()};
  run_released(threads, py::none(), [&](Execution& execution) {
    find_latent_scores(design, labels.data(), p, out, execution);
  });
  return py::make_tuple(values, reliability);
}

}  // namespace

void bind_published(py::module_ module) {
  module.def("latent_scores", latent_scores, "covariates"_a, "labels"_a, py::kw_only(),
             "threads"_a);
}

}  // namespace ordhinge::published
