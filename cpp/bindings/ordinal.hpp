// Checked views of the arrays that the ordinal bindings share.
#pragma once

#include <optional>

#include "bindings/common.hpp"
#include "ordinal/working_set.hpp"

namespace ordhinge::bindings {

inline ordinal::LinkName link_named(const std::string& name) {
  if (name == "probit") return ordinal::LinkName::probit;
  if (name == "cloglog") return ordinal::LinkName::cloglog;
  require(name == "logit", "link must be 'logit', 'probit' or 'cloglog'.");
  return ordinal::LinkName::logit;
}

template <class Scalar>
ordinal::Design<Scalar> design_of(const Array<Scalar>& array, Index rows) {
  return {array.data(), rows, padded_columns(array, rows)};
}

// Calls work(table) with a view of a float32 or float64 matrix in any memory order.
template <class Work>
auto with_table(const py::array& x, const std::optional<Array<std::int64_t>>& rows, Work&& work) {
  require(x.ndim() == 2 && x.size() > 0, "X must be a matrix with at least one row and column.");
  const Index count = rows ? rows->size() : x.shape(0), size = x.itemsize();
  require(count > 0, "No rows are selected.");
  if (rows) require_below(*rows, x.shape(0), "A row is out of range.");
  const bool single = py::isinstance<py::array_t<float>>(x);
  require((single || py::isinstance<py::array_t<double>>(x)) && x.strides(0) % size == 0 &&
              x.strides(1) % size == 0 && std::uintptr_t(x.data()) % size == 0,
          "X must be an aligned float32 or float64 array.");
  const auto view = [&](auto* data) {
    using Input = std::decay_t<decltype(*data)>;
    return work(ordinal::Table<Input>{data, count, x.shape(1), x.strides(0) / size,
                                      x.strides(1) / size, rows ? rows->data() : nullptr});
  };
  return single ? view(static_cast<const float*>(x.data()))
                : view(static_cast<const double*>(x.data()));
}

// The arrays of one penalised regression, as `ordinal.problem.Problem` holds them.
template <class Scalar>
class ProblemArrays {
 public:
  explicit ProblemArrays(const py::object& from)
      : design_(from.attr("design")),
        labels_(from.attr("labels")),
        l1_(from.attr("l1")),
        l2_(from.attr("l2")),
        columns_(design_of(design_, labels_.size())),
        likelihood_(response(from)) {
    const Index p = columns_.size(), n = labels_.size();
    require(p > 0 && l1_.size() == p && l2_.size() == p,
            "There must be one penalty factor a column.");
    for (Index j = 0; j < p; ++j) {
      require(l1_.data()[j] >= 0 && l2_.data()[j] >= 0, "Penalty factors must not be negative.");
    }
    if (const py::object given = from.attr("offset"); !given.is_none()) {
      const Array<double> offset(given);
      offset_.setZero(padded(n));
      std::copy_n(vector_of(offset, n, "There must be one offset a row."), n, offset_.data());
    }
  }

  ordinal::Problem<Scalar> view() {
    return {columns_, likelihood_, l1_.data(), l2_.data(),
            offset_.size() ? offset_.data() : nullptr};
  }

 private:
  ordinal::Response response(const py::object& from) {
    const double* weights = nullptr;
    if (const py::object given = from.attr("weights"); !given.is_none()) {
      weights_ = Array<double>(given);
      weights = vector_of(weights_, labels_.size(), "There must be one weight a row.");
    }
    return {labels_.data(), weights, labels_.size(), from.attr("n_classes").cast<Index>(),
            link_named(from.attr("link").cast<std::string>())};
  }

  Array<Scalar> design_;
  Array<std::int32_t> labels_;
  Array<double> l1_, l2_, weights_;
  Vector<Scalar> offset_;
  ordinal::Columns<Scalar> columns_;
  ordinal::Likelihood<Scalar> likelihood_;
};

}  // namespace ordhinge::bindings
