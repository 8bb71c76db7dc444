// Checked views of the arrays that the ordinal bindings share.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <variant>

#include "bindings/common.hpp"
#include "ordinal/sparse.hpp"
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

// The arrays of a SciPy matrix in canonical CSC form.
template <class Input>
class SparseArrays {
 public:
  explicit SparseArrays(const py::object& from)
      : shape_(checked_shape(from)),
        data_(from.attr("data")),
        indices_(from.attr("indices")),
        starts_(from.attr("indptr")) {
    const auto [rows, columns] = shape_;
    const char* message = "A sparse matrix must have sorted rows in each column, with no repeats.";
    const std::int64_t* starts = vector_of(starts_, columns + 1, message);
    require(starts[0] == 0 && std::is_sorted(starts, starts + columns + 1) &&
                starts[columns] <= std::min(data_.size(), indices_.size()),
            message);
    const std::int32_t* indices = indices_.data();
    for (Index j = 0; j < columns; ++j) {
      const Index begin = starts[j], end = starts[j + 1];
      int faults = begin < end && (indices[begin] < 0 || indices[end - 1] >= rows);
      for (Index k = begin + 1; k < end; ++k) faults |= indices[k - 1] >= indices[k];
      require(!faults, message);
    }
  }

  ordinal::Table<Input> view() const {
    return {data_.data(), shape_.first,   shape_.second,  0, 0,
            nullptr,      starts_.data(), indices_.data()};
  }

 private:
  static std::pair<Index, Index> checked_shape(const py::object& from) {
    require(py::getattr(from, "format", py::none()).equal(py::str("csc")),
            "X must be an array or a sparse matrix in CSC form.");
    const auto shape = from.attr("shape").cast<std::pair<Index, Index>>();
    require(shape.first > 0 && shape.second > 0, "X must have at least one row and column.");
    require(shape.first <= std::numeric_limits<std::int32_t>::max(),
            "A sparse X is over the limit of 2,147,483,647 rows.");
    return shape;
  }

  std::pair<Index, Index> shape_;
  Array<Input> data_;
  Array<std::int32_t> indices_;
  Array<std::int64_t> starts_;
};

// A dense matrix itself, or the stored values of a sparse one.
inline py::object values_of(const py::object& matrix) {
  return py::isinstance<py::array>(matrix) ? matrix : py::object(matrix.attr("data"));
}

// Calls work(table) with a view of a float32 or float64 matrix, in any memory order or sparse.
template <class Work>
auto with_table(const py::object& from, const std::optional<Array<std::int64_t>>& rows,
                Work&& work) {
  const bool dense = py::isinstance<py::array>(from);
  const py::array x = values_of(from);
  const auto view = [&](auto* data) {
    using Input = std::decay_t<decltype(*data)>;
    std::optional<SparseArrays<Input>> sparse;
    ordinal::Table<Input> table{};
    if (dense) {
      constexpr Index size = sizeof(Input);
      require(x.ndim() == 2 && x.size() > 0,
              "X must be a matrix with at least one row and column.");
      require(
          x.strides(0) % size == 0 && x.strides(1) % size == 0 && std::uintptr_t(data) % size == 0,
          "X must be an aligned float32 or float64 array.");
      table = {data, x.shape(0), x.shape(1), x.strides(0) / size, x.strides(1) / size, nullptr};
    } else {
      table = sparse.emplace(from).view();
    }
    if (rows) {
      require(rows->size() > 0, "No rows are selected.");
      require_below(*rows, table.rows, "A row is out of range.");
      table.rows = rows->size(), table.subset = rows->data();
    }
    return work(table);
  };
  if (py::isinstance<py::array_t<float>>(x)) return view(static_cast<const float*>(x.data()));
  require(py::isinstance<py::array_t<double>>(x), "X must be an aligned float32 or float64 array.");
  return view(static_cast<const double*>(x.data()));
}

// The arrays of one penalised regression, as `ordinal.problem.Problem` holds them.
template <class Scalar>
class ProblemArrays {
 public:
  explicit ProblemArrays(const py::object& from)
      : single_(py::isinstance<py::array_t<float>>(values_of(from.attr("design")))),
        labels_(from.attr("labels")),
        l1_(from.attr("l1")),
        l2_(from.attr("l2")),
        columns_(matrix(from.attr("design"))),
        likelihood_(response(from)) {
    const Index p = columns_->size(), n = labels_.size();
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

  // What to solve to, so that `tolerance` holds for X itself if the working copy is rounded.
  double inner_tolerance(double tolerance) const { return (single_ ? 0.7 : 1) * tolerance; }

  ordinal::Problem<Scalar> view() {
    return {*columns_, likelihood_, l1_.data(), l2_.data(),
            offset_.size() ? offset_.data() : nullptr};
  }

 private:
  std::unique_ptr<ordinal::Matrix<Scalar>> matrix(const py::object& design) {
    return single_ ? matrix_of<float>(design) : matrix_of<double>(design);
  }

  template <class Stored>
  std::unique_ptr<ordinal::Matrix<Scalar>> matrix_of(const py::object& design) {
    if (py::isinstance<py::array>(design)) {
      const auto& values = design_.template emplace<Array<Stored>>(design);
      return std::make_unique<ordinal::Columns<Scalar, Stored>>(design_of(values, labels_.size()));
    }
    const auto table = design_.template emplace<SparseArrays<Stored>>(design).view();
    require(table.rows == labels_.size(), "The design does not match the response.");
    return std::make_unique<ordinal::SparseColumns<Stored>>(table);
  }

  ordinal::Response response(const py::object& from) {
    const double* weights = nullptr;
    if (const py::object given = from.attr("weights"); !given.is_none()) {
      weights_ = Array<double>(given);
      weights = vector_of(weights_, labels_.size(), "There must be one weight a row.");
    }
    return {labels_.data(), weights, labels_.size(), from.attr("n_classes").cast<Index>(),
            link_named(from.attr("link").cast<std::string>())};
  }

  bool single_;
  std::variant<Array<float>, Array<double>, SparseArrays<float>, SparseArrays<double>> design_;
  Array<std::int32_t> labels_;
  Array<double> l1_, l2_, weights_;
  Vector<Scalar> offset_;
  std::unique_ptr<ordinal::Matrix<Scalar>> columns_;
  ordinal::Likelihood<Scalar> likelihood_;
};

}  // namespace ordhinge::bindings
