// What the CUDA module offers. A failed CUDA call throws std::runtime_error.
#pragma once

#include <string>

#include "hinge/batch.hpp"
#include "ordinal/sweep.hpp"

namespace ordhinge::cuda {

// What keeps this device from running the kernels, or nothing.
std::string find_missing(int device);

bool is_device_memory(const void* pointer, int device);

struct Stream {
  int device;
  void* handle;  // a cudaStream_t
};

// As in hinge/batch.hpp, on device memory. They queue their work on the stream and return.
template <class T>
void hinge_forward(const hinge::Batch<T>& batch, T* output, Stream stream);

template <class T>
void hinge_backward(const hinge::Batch<T>& batch, const T* upstream,
                    const hinge::BatchGradients<T>& gradients, double* scratch, Stream stream);

// The values that `scratch` must hold.
Index hinge_scratch(Index rows, Index features);

// As ordinal::run_sweep, from host memory. A path that needs more than `capacity` active
// parameters ends as not converged, with no entries.
std::vector<ordinal::EntryResult> run_sweep(const ordinal::Sweep& sweep,
                                            const ordinal::EntryOptions& options, int device,
                                            int capacity, Execution& execution);

}  // namespace ordhinge::cuda
