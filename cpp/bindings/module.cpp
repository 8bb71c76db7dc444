#include <utility>

#include "bindings/common.hpp"

namespace ordhinge::bindings {
namespace {

auto& submodules() {
  static std::vector<std::pair<const char*, void (*)(py::module_&)>> all;
  return all;
}

}  // namespace

Submodule::Submodule(const char* name, void (*bind)(py::module_&)) {
  submodules().emplace_back(name, bind);
}

}  // namespace ordhinge::bindings

PYBIND11_MODULE(ORDHINGE_MODULE, module) {
  for (const auto& [name, bind] : ordhinge::bindings::submodules()) {
    auto submodule = module.def_submodule(name);
    bind(submodule);
  }
  module.def("default_threads", [] { return ordhinge::Execution(0).threads(); });
}
