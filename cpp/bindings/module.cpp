#include "bindings/common.hpp"

namespace ordhinge {
namespace latent {
void bind_latent(pybind11::module_ module);
}
namespace published {
void bind_published(pybind11::module_ module);
}
namespace hinge {
void bind_hinge(pybind11::module_ module);
}
namespace families {
void bind_families(pybind11::module_ module);
}
namespace ordinal {
void bind_ordinal(pybind11::module_ module);
void bind_regression(pybind11::module_ module);
}  // namespace ordinal
}  // namespace ordhinge

PYBIND11_MODULE(ORDHINGE_MODULE, module) {
  using namespace ordhinge;
  latent::bind_latent(module.def_submodule("latent"));
  published::bind_published(module.def_submodule("published"));
  hinge::bind_hinge(module.def_submodule("hinge"));
  ordinal::bind_ordinal(module.def_submodule("ordinal"));
  ordinal::bind_regression(module.def_submodule("regression"));
  families::bind_families(module.def_submodule("families"));
  module.def("default_threads", [] { return Execution(0).threads(); });
}
