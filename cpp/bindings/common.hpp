// What every binding shares: array types, argument checks, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

#include "support/parallel.hpp"

namespace ordhinge::bindings {

namespace py = pybind11;
using namespace py::literals;

// A C-ordered array of T; an argument of another type or order is converted.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

inline void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(py::ssize_t(values.size()), values.data());
}

// Returns work(execution), run without the GIL. Ctrl-C stops it; `progress`, unless None, is
// called now and then with the number of steps done.
template <class Work>
auto run_released(int threads, const py::object& progress, Work&& work) {
  Execution execution(threads, [&progress](Index done) {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(done);
  });
  py::gil_scoped_release released;
  return work(execution);
}

// Each file of bindings fills a submodule: `const Submodule registered("name", bind);`.
struct Submodule {
  Submodule(const char* name, void (*bind)(py::module_&));
};

}  // namespace ordhinge::bindings
