// The CUDA module's bindings. It takes torch tensors by their Python interface, and does not link
// to torch: the caller allocates every output and names the stream.
#include "bindings/sweep.hpp"
#include "cuda/kernels.hpp"

namespace ordhinge::bindings {
namespace {

template <class T>
T* data_of(const py::object& tensor, Index count, int device) {
  require(tensor.attr("is_contiguous")().cast<bool>() &&
              tensor.attr("nbytes").cast<Index>() == count * Index(sizeof(T)),
          "A tensor is not contiguous, or has the wrong size or type.");
  T* data = reinterpret_cast<T*>(tensor.attr("data_ptr")().cast<std::uintptr_t>());
  require(count == 0 || cuda::is_device_memory(data, device), "A tensor is not on the device.");
  return data;
}

// Calls body(batch, outputs) with a batch of x's precision, and the size of its output.
template <class Body>
void with_batch(const py::object& x, const py::object& knots, const py::object& slopes,
                bool per_feature, int device, Body&& body) {
  const auto shape = x.attr("shape").cast<std::vector<Index>>();
  require(!shape.empty(), "x needs a dimension of features.");
  Index rows = 1, features = shape.back();
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) rows *= shape[axis];
  const auto run = [&](auto zero) {
    using T = decltype(zero);
    const hinge::Batch<T> batch{data_of<T>(x, rows * features, device),
                                data_of<T>(knots, 2 * features, device),
                                data_of<T>(slopes, 2 * features, device),
                                rows,
                                features,
                                per_feature};
    body(zero, batch, per_feature ? rows * features : rows);
  };
  x.attr("itemsize").cast<int>() == sizeof(float) ? run(0.0f) : run(0.0);
}

void forward(const py::object& x, const py::object& knots, const py::object& slopes,
             bool per_feature, const py::object& output, int device, std::uintptr_t stream) {
  with_batch(x, knots, slopes, per_feature, device, [&](auto zero, const auto& batch, Index size) {
    cuda::hinge_forward(batch, data_of<decltype(zero)>(output, size, device),
                        {device, reinterpret_cast<void*>(stream)});
  });
}

void backward(const py::object& upstream, const py::object& x, const py::object& knots,
              const py::object& slopes, bool per_feature, const py::object& in_x,
              const py::object& in_knots, const py::object& in_slopes, const py::object& scratch,
              int device, std::uintptr_t stream) {
  with_batch(x, knots, slopes, per_feature, device, [&](auto zero, const auto& batch, Index size) {
    using T = decltype(zero);
    const hinge::BatchGradients<T> gradients{
        in_x.is_none() ? nullptr : data_of<T>(in_x, batch.rows * batch.features, device),
        data_of<T>(in_knots, 2 * batch.features, device),
        data_of<T>(in_slopes, 2 * batch.features, device)};
    const Index partials = cuda::hinge_scratch(batch.rows, batch.features);
    cuda::hinge_backward(batch, data_of<T>(upstream, size, device), gradients,
                         data_of<double>(scratch, partials, device),
                         {device, reinterpret_cast<void*>(stream)});
  });
}

py::dict sweep(const py::object& from, int device, int capacity, const py::object& progress) {
  require(capacity >= 1 && capacity <= 4096, "capacity must be from 1 to 4,096.");
  return follow_sweep(from, 1, progress,
                      [&](const auto& job, const auto& options, auto& execution) {
                        return cuda::run_sweep(job, options, device, capacity, execution);
                      });
}

}  // namespace
}  // namespace ordhinge::bindings

PYBIND11_MODULE(_cuda, module) {
  using namespace ordhinge;
  using namespace bindings;
  module.def("missing", cuda::find_missing, "device"_a);
  module.def("hinge_scratch", cuda::hinge_scratch, "rows"_a, "features"_a);
  module.def("hinge_forward", forward, "x"_a, "knots"_a, "slopes"_a, "per_feature"_a, "output"_a,
             "device"_a, "stream"_a);
  module.def("hinge_backward", backward, "upstream"_a, "x"_a, "knots"_a, "slopes"_a,
             "per_feature"_a, "in_x"_a, "in_knots"_a, "in_slopes"_a, "scratch"_a, "device"_a,
             "stream"_a);
  module.def("sweep", sweep, "sweep"_a, py::kw_only(), "device"_a, "capacity"_a, "progress"_a);
}
