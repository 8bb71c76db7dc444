// The host's side of CUDA: checked calls, the current device, memory and launches.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/numerics.hpp"

namespace ordhinge::cuda {

inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA failed to ") + action + ": " +
                           cudaGetErrorString(error) + ".");
}

// The driver is not linked, so that the module loads without one.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t error =
      cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
  check(error == cudaSuccess && !address ? cudaErrorInvalidValue : error, "reach the driver");
  return reinterpret_cast<Function*>(address);
}

// Makes a device current while it lives. It then restores the thread's context, or its lack of one.
// Restoring the device instead would open a context on device 0, which may be someone else's.
class UseDevice {
 public:
  explicit UseDevice(int device) : device_(device) {
    static const auto get_context = driver_function<int(void**)>("cuCtxGetCurrent");
    static const auto set_context = driver_function<int(void*)>("cuCtxSetCurrent");
    set_context_ = set_context;
    if (get_context(&previous_) != 0) previous_ = nullptr;
    check(cudaSetDevice(device), "select the device");
  }
  UseDevice(const UseDevice&) = delete;
  ~UseDevice() { set_context_(previous_); }  // a failure shows at the next call

  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device_), "describe the device");
    return value;
  }

  int block_size(int wanted) const {
    return std::min(wanted, attribute(cudaDevAttrMaxThreadsPerBlock));
  }

 private:
  int device_;
  void* previous_ = nullptr;
  int (*set_context_)(void*);
};

// Device memory, all freed together.
class Memory {
 public:
  template <class T>
  T* allocate(Index count) {
    void* data = nullptr;
    check(cudaMalloc(&data, std::max<Index>(count, 1) * sizeof(T)), "allocate memory");
    owned_.emplace_back(data, cudaFree);
    return static_cast<T*>(data);
  }

  template <class T>
  T* upload(const T* values, Index count) {
    T* data = allocate<T>(count);
    check(cudaMemcpy(data, values, count * sizeof(T), cudaMemcpyHostToDevice), "copy the input");
    return data;
  }

 private:
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> owned_;
};

inline void clear(void* data, std::size_t bytes, cudaStream_t stream = nullptr) {
  check(cudaMemsetAsync(data, 0, bytes, stream), "clear memory");
}

// Waits for the default stream, so a kernel's failure shows here.
template <class T>
std::vector<T> download(const T* data, Index count) {
  std::vector<T> values(count);
  if (count == 0) return values;
  check(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost), "run a kernel");
  return values;
}

template <class Arguments>
void launch(void (*kernel)(Arguments), Index blocks, int threads, cudaStream_t stream,
            Arguments arguments) {
  void* pointers[] = {&arguments};
  if (blocks == 0) return;
  check(cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(unsigned(threads)), pointers, 0,
                         stream),
        "launch a kernel");
}

}  // namespace ordhinge::cuda
