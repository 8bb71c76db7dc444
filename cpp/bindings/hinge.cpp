// The hinge pair's kernels, and the trainers of NN-MARS.
#include <algorithm>
#include <optional>

#include "bindings/common.hpp"
#include "hinge/batch.hpp"
#include "hinge/export.hpp"
#include "hinge/train.hpp"

namespace ordhinge::hinge {
namespace {

using namespace bindings;
using Dimensions = std::vector<py::ssize_t>;

Dimensions shape_of(const py::array& array) {
  return {array.shape(), array.shape() + array.ndim()};
}

bool is_single(const py::array& array) { return array.dtype().is(py::dtype::of<float>()); }

// The arguments that the two kernels share. x has any leading dimensions.
template <class T>
struct BatchArguments {
  BatchArguments(const py::array& x_in, const py::array& knots_in, const py::array& slopes_in,
                 bool per_feature)
      : x(x_in), knots(knots_in), slopes(slopes_in), output_shape(shape_of(x)) {
    require(x.ndim() >= 1, "x needs a dimension of features.");
    const Dimensions pairs{output_shape.back(), 2};
    require(shape_of(knots) == pairs && shape_of(slopes) == pairs,
            "knots and slopes must have shape (features, 2).");
    Index rows = 1;
    for (py::ssize_t axis = 0; axis + 1 < x.ndim(); ++axis) rows *= x.shape(axis);
    batch = {x.data(), knots.data(), slopes.data(), rows, pairs[0], per_feature};
    if (!per_feature) output_shape.pop_back();
  }

  Array<T> x, knots, slopes;
  Dimensions output_shape;
  Batch<T> batch;
};

// Calls body(float or double), whichever x holds; anything else is converted to double.
template <class Body>
py::object with_precision(const py::array& x, Body&& body) {
  if (is_single(x)) return body(0.0f);
  return body(0.0);
}

py::object run_forward(const py::array& x, const py::array& knots, const py::array& slopes,
                       bool per_feature, int threads) {
  return with_precision(x, [&](auto zero) {
    using T = decltype(zero);
    const BatchArguments<T> arguments(x, knots, slopes, per_feature);
    Array<T> output(arguments.output_shape);
    T* data = output.mutable_data();
    run_released(threads, py::none(),
                 [&](Execution& execution) { forward(arguments.batch, data, execution); });
    return output;
  });
}

py::object run_backward(const py::array& upstream_in, const py::array& x, const py::array& knots,
                        const py::array& slopes, bool per_feature, bool inputs, int threads) {
  return with_precision(x, [&](auto zero) {
    using T = decltype(zero);
    const BatchArguments<T> arguments(x, knots, slopes, per_feature);
    const Array<T> upstream(upstream_in);
    require(shape_of(upstream) == arguments.output_shape, "upstream must have the output's shape.");
    Array<T> in_x(inputs ? shape_of(x) : Dimensions{0}), in_knots(shape_of(knots)),
        in_slopes(shape_of(knots));
    const BatchGradients<T> gradients{inputs ? in_x.mutable_data() : nullptr,
                                      in_knots.mutable_data(), in_slopes.mutable_data()};
    run_released(threads, py::none(), [&](Execution& execution) {
      backward(arguments.batch, upstream.data(), gradients, execution);
    });
    return py::make_tuple(in_x, in_knots, in_slopes);
  });
}

py::array as_floats(const py::array& x) {
  return is_single(x) ? x : py::array(py::array_t<double>(x));
}

Input as_input(const py::array& x) {
  require(x.ndim() == 2 && x.size() > 0 && x.shape(0) < Index(1) << 31,
          "X must be a matrix with at least one column, and from 1 to 2^31 - 1 rows.");
  return {static_cast<const char*>(x.data()),
          x.shape(0),
          x.shape(1),
          x.strides(0),
          x.strides(1),
          is_single(x)};
}

// For each column: its limits, centre and scale.
py::array find_bulks(const py::array& x_in) {
  const py::array x = as_floats(x_in);
  const Input input = as_input(x);
  std::vector<double> values;
  run_released(1, py::none(), [&](Execution& execution) {
    for (Index j = 0; j < input.features; ++j, execution.check()) {
      const Bulk bulk = input.distribution(j, nullptr).find_bulk();
      values.insert(values.end(), {bulk.limits.left, bulk.limits.right, bulk.centre, bulk.scale});
    }
  });
  return to_array(values).reshape({input.features, Index(4)});
}

using RowArray = Array<std::int64_t>;
using SplitArrays = std::pair<RowArray, RowArray>;

// A data set, checked and standardised once for any number of fits.
class Problem {
 public:
  Problem(const py::array& x, const Array<std::int32_t>& labels, Index classes,
          const std::optional<Array<double>>& weights, const Array<std::int32_t>& shapes,
          const std::vector<int>& level_signs, std::pair<double, double> support, int threads)
      : x_(as_floats(x)), labels_(labels), weights_(weights), threads_(threads) {
    const Input input = as_input(x_);
    const Index rows = x_.shape(0), features = x_.shape(1);
    require(shape_of(labels) == Dimensions{rows} &&
                (!weights || shape_of(*weights) == Dimensions{rows}),
            "labels and weights need one value a row.");
    require(shape_of(shapes) == Dimensions{features, 4}, "shapes must have shape (features, 4).");
    response_ = {labels_.data(), weights_ ? weights_->data() : nullptr, rows, classes};
    ordinal::Likelihood<float>{response_};  // checks the labels and the weights
    std::vector<Shape> list;
    Index levels = 0;
    for (const std::int32_t* shape = shapes.data(); Index(list.size()) < features; shape += 4) {
      list.push_back(
          {shape[0] != 0, shape[1] != 0, std::clamp(shape[2], -1, 1), std::max(shape[3], 0)});
      levels += list.back().levels;
    }
    require(Index(level_signs.size()) == levels, "level_signs needs one value a level.");
    run([&](Execution& execution) {
      design_.emplace(input, response_.weights, list, level_signs,
                      Support{support.first, support.second}, execution);
    });
  }

  // Where `pieces` or `products` is None, the splits decide how many there are.
  py::dict train(const std::vector<double>& penalties, const std::vector<SplitArrays>& splits,
                 std::optional<Index> pieces, std::optional<Index> products) {
    require(penalties.size() == 1 || (!penalties.empty() && !splits.empty()),
            "Give one penalty, or several and the splits that choose among them.");
    require(!splits.empty() || (pieces && products), "Tested terms need splits.");
    TrainOptions options{penalties,
                         {},
                         {pieces.value_or(kMostPieces), !pieces},
                         {products.value_or(kMostProducts), !products}};
    for (const double penalty : penalties) check_penalty(penalty);
    for (const SplitArrays& split : splits) options.splits.push_back(checked(split));
    const TrainResult result = run([&](Execution& execution) {
      return hinge::train(*design_, response_, options, execution);
    });
    extras_ = result.model.extras;
    return describe(result);
  }

  py::dict descend(double penalty, double learning_rate, Index epochs, Index patience,
                   const SplitArrays& split) const {
    check_penalty(penalty);
    require(epochs >= 0 && patience > 0, "epochs and patience must be positive.");
    const DescentOptions options{penalty, learning_rate, epochs, patience, checked(split)};
    return describe(run([&](Execution& execution) {
      return hinge::descend(*design_, response_, options, execution);
    }));
  }

  // The resamples have the extra terms of the last model trained.
  py::dict resample(const Array<double>& weights, double penalty) const {
    check_penalty(penalty);
    require(weights.ndim() == 2 && weights.shape(1) == response_.rows,
            "weights must have shape (resamples, rows).");
    return describe(run([&](Execution& execution) {
                      return train_resamples(*design_, response_, weights.data(), weights.shape(0),
                                             penalty, extras_, execution);
                    }),
                    false);
  }

  // For each term: its limits, centre and scale, and the weight in three segments and in blanks.
  py::array extents(const Array<double>& knots) const {
    require(shape_of(knots) == Dimensions{terms(), 2}, "knots must have shape (terms, 2).");
    std::vector<double> values;
    for (Index j = 0; j < x_.shape(1); ++j) {
      const Feature& feature = design_->features[j];
      const double blank = feature.blank_weight, rest = design_->total_weight - blank;
      for (int k = 1; k < feature.shape.levels; ++k) {
        const double weight = design_->levels[feature.first_level + k].weight;
        const double share = weight > 0 ? weight / rest : 0, spread = share * (1 - share);
        values.insert(values.end(), {0, 1, share, spread > 0 ? std::sqrt(spread) : 1, 0,
                                     rest - weight, weight, blank});
      }
      if (feature.is_factor()) continue;
      const Index term = Index(values.size()) / 8;
      const Extent extent = design_->extent(j, {knots.at(term, 0), knots.at(term, 1)});
      values.insert(values.end(),
                    {feature.limits.left, feature.limits.right, feature.centre, feature.scale,
                     extent.below, extent.between, extent.above, blank});
    }
    return to_array(values).reshape({terms(), Index(8)});
  }

 private:
  template <class Work>
  std::invoke_result_t<Work, Execution&> run(Work&& work) const {
    constexpr Index kThreadedValues = 20000;  // a smaller fit ends before threads would repay
    return run_released(x_.size() < kThreadedValues ? 1 : threads_, py::none(), work);
  }

  static void check_penalty(double penalty) {
    require(penalty >= 0 && std::isfinite(penalty), "A penalty must be finite and not negative.");
  }

  Split checked(const SplitArrays& split) const {
    const auto list = [&](const RowArray& rows) -> RowList {
      require(std::all_of(rows.data(), rows.data() + rows.size(),
                          [&](std::int64_t row) { return row >= 0 && row < response_.rows; }),
              "A split names a row that does not exist.");
      return {rows.data(), rows.size()};
    };
    return {list(split.first), list(split.second)};
  }

  Index terms() const {
    Index count = 0;
    for (Index j = 0; j < x_.shape(1); ++j) {
      const Feature& feature = design_->features[j];
      count += feature.is_factor() ? feature.shape.levels - 1 : 1;
    }
    return count;
  }

  // The models' parameters in the input's units, each with a leading dimension of models.
  py::dict describe(const std::vector<Model>& models, bool every_average) const {
    const Index count = Index(models.size());
    require(count > 0, "There must be at least one model.");
    std::vector<Exported> exported(count);
    run([&](Execution& execution) {
      execution.for_each(count, [&](Index m, int) {
        exported[m] = export_model(*design_, models[m], every_average);
      });
    });
    const auto stack = [&](std::vector<double> Exported::* member) {
      const Index size = Index((exported[0].*member).size());
      Array<double> all({count, size});
      for (Index m = 0; m < count; ++m) {
        std::copy_n((exported[m].*member).data(), size, all.mutable_data() + m * size);
      }
      return all;
    };
    return py::dict(
        "knots"_a = stack(&Exported::knots).reshape({count, terms(), Index(2)}),
        "slopes"_a = stack(&Exported::slopes).reshape({count, terms(), Index(kSlots)}),
        "averages"_a = stack(&Exported::averages), "missing"_a = stack(&Exported::missing),
        "weights"_a = stack(&Exported::weights), "thresholds"_a = stack(&Exported::thresholds));
  }

  py::dict describe(const TrainResult& result) const {
    py::dict fields = describe({result.model}, true);
    py::list extras;
    for (const Extra& extra : result.model.extras) {
      py::list pieces;
      for (const Piece& piece : {extra.first, extra.second}) {
        if (piece.kind == Piece::kOne) continue;
        const ExportedPiece p = export_piece(*design_, piece);
        pieces.append(py::make_tuple(p.column, p.kind, p.low, p.high, p.blank, p.mean));
      }
      extras.append(pieces);
    }
    fields["extras"] = extras;
    fields["penalty"] = result.penalty;
    fields["held_out"] = to_array(result.held_out);
    fields["separated"] = result.separated;
    return fields;
  }

  py::array x_;
  Array<std::int32_t> labels_;
  std::optional<Array<double>> weights_;
  int threads_;
  ordinal::Response response_;
  std::optional<Design> design_;
  std::vector<Extra> extras_;
};

}  // namespace

void bind_hinge(py::module_ module) {
  module.def("forward", run_forward, "x"_a, "knots"_a, "slopes"_a, "per_feature"_a, "threads"_a);
  module.def("backward", run_backward, "upstream"_a, "x"_a, "knots"_a, "slopes"_a, "per_feature"_a,
             "inputs"_a, "threads"_a);
  module.def("find_bulks", find_bulks, "x"_a);
  py::class_<Problem>(module, "Problem", py::module_local())
      .def(py::init<const py::array&, const Array<std::int32_t>&, Index,
                    const std::optional<Array<double>>&, const Array<std::int32_t>&,
                    const std::vector<int>&, std::pair<double, double>, int>(),
           "x"_a, "labels"_a, "classes"_a, "weights"_a, "shapes"_a, "level_signs"_a, "support"_a,
           "threads"_a)
      .def("train", &Problem::train, "penalties"_a, "splits"_a, "pieces"_a, "products"_a)
      .def("descend", &Problem::descend, "penalty"_a, "learning_rate"_a, "epochs"_a, "patience"_a,
           "split"_a)
      .def("extents", &Problem::extents, "knots"_a)
      .def("resample", &Problem::resample, "weights"_a, "penalty"_a);
}

}  // namespace ordhinge::hinge
