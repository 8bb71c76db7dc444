// What every binding shares: array types, argument checks, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <utility>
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
const T* vector_of(const Array<T>& array, Index size, const char* message) {
  require(array.ndim() == 1 && array.size() == size, message);
  return array.data();
}

template <class T>
void require_below(const Array<T>& indices, Index limit, const char* message) {
  const auto inside = [&](T index) { return index >= 0 && index < limit; };
  require(std::all_of(indices.data(), indices.data() + indices.size(), inside), message);
}

inline void require_permutations(const Array<std::int32_t>& draws) {
  require(draws.ndim() == 2, "permutations must be a matrix.");
  const Index rows = draws.shape(1);
  require_below(draws, rows, "A draw is not a permutation of the rows.");
  std::vector<Index> seen_in(rows, -1);
  for (Index k = 0; k < draws.size(); ++k) {
    require(std::exchange(seen_in[draws.data()[k]], k / rows) != k / rows,
            "A draw is not a permutation of the rows.");
  }
}

// A working copy of X holds a padded row for each of its columns. Returns their number.
inline Index padded_columns(const py::array& design, Index rows) {
  require(rows > 0 && design.ndim() == 2 && design.shape(1) == padded(rows),
          "The design does not match the response.");
  return design.shape(0);
}

// A new one, that starts on a cache line. NumPy aligns to 16 bytes, where a load that straddles
// lines costs two, and where Eigen would add a column's values in an order that varies by address.
template <class T>
Array<T> new_design(Index rows, Index columns) {
  Array<T> storage(columns * padded(rows) + kRowMultiple);
  T* data = storage.mutable_data();
  return Array<T>({columns, padded(rows)}, data + (-std::uintptr_t(data) % 64) / sizeof(T),
                  storage);
}

// One field of each item, as an array.
template <class T, class Item, class Member>
Array<T> field(const std::vector<Item>& items, Member member) {
  Array<T> values(py::ssize_t(items.size()));
  T* out = values.mutable_data();
  for (const Item& item : items) *out++ = T(item.*member);
  return values;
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

}  // namespace ordhinge::bindings
