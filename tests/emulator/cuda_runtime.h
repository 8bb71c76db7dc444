// The part of CUDA that cpp/cuda uses, on the host, so that a C++ compiler builds the real kernels.
//
// Each CUDA thread is a thread, __syncthreads is a barrier, and blocks run one after another, so
// that a static variable serves as shared memory. ThreadSanitizer then finds a missing barrier,
// and AddressSanitizer an overrun. Tests shape the device through EMULATED_* variables.
#pragma once

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>
#include <vector>

#define CUDART_VERSION 13000
#define __global__
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(...)
#define __syncthreads() emulator::barrier.wait(__LINE__)

struct dim3 {
  explicit dim3(unsigned x = 0) : x(x) {}
  unsigned x;
};

inline thread_local dim3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

inline unsigned long long atomicAdd(unsigned long long* counter, unsigned long long step) {
  return __atomic_fetch_add(counter, step, __ATOMIC_RELAXED);
}

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue, cudaErrorMemoryAllocation };
enum cudaDeviceAttr { cudaDevAttrMaxThreadsPerBlock, cudaDevAttrMultiProcessorCount };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaMemoryType { cudaMemoryTypeDevice, cudaMemoryTypeManaged };
constexpr unsigned long long cudaEnableDefault = 0;
using cudaStream_t = struct CUstream_st*;
struct cudaFuncAttributes {};
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

namespace emulator {

inline long setting(const char* name, long usual) {
  const char* value = std::getenv(name);
  return value ? std::atol(value) : usual;
}

inline int most_threads() { return int(setting("EMULATED_THREADS", 4)); }
inline std::size_t memory() { return setting("EMULATED_MEMORY", 1 << 30); }

// On a GPU, threads that wait at different barriers are undefined behaviour. Here they abort.
class Barrier {
 public:
  void wait(int line) {
    std::unique_lock lock(mutex_);
    if (waiting_ > 0 && line != line_) {
      std::fprintf(stderr, "A block's threads wait at lines %d and %d.\n", line, line_);
      std::abort();
    }
    line_ = line;
    if (++waiting_ == blockDim.x) {
      waiting_ = 0, ++round_;
      return released_.notify_all();
    }
    released_.wait(lock, [&, round = round_] { return round_ != round; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  unsigned waiting_ = 0, round_ = 0;
  int line_ = 0;
};

inline Barrier barrier;
inline std::mutex device;

// Selecting a device opens a context on it. Device 0 may be set to be someone else's.
inline thread_local void* context = nullptr;
inline int devices() { return int(setting("EMULATED_DEVICES", 1)); }
inline int get_context(void** out) { return *out = context, 0; }
inline int set_context(void* given) { return context = given, 0; }

}  // namespace emulator

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void** arguments,
                             std::size_t, cudaStream_t) {
  if (grid.x == 0 || block.x == 0 || int(block.x) > emulator::most_threads()) {
    return cudaErrorInvalidValue;
  }
  const std::lock_guard lock(emulator::device);
  gridDim = grid, blockDim = block;
  std::vector<std::thread> threads;
  for (unsigned thread = 0; thread < block.x; ++thread) {
    threads.emplace_back([=] {
      threadIdx.x = thread;
      for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
        kernel(*static_cast<Arguments*>(*arguments));
        emulator::barrier.wait(0);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return cudaSuccess;
}

// New memory holds NaN and huge indices, so that a read before the first write shows.
inline cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  if (!emulator::context) return cudaErrorInvalidValue;
  if (bytes > emulator::memory()) return cudaErrorMemoryAllocation;
  *data = std::memset(std::malloc(bytes), 0xff, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaFree(void* data) { return std::free(data), cudaSuccess; }

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t) {
  return std::memset(data, value, bytes), cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* all) {
  return *free = *all = emulator::memory(), cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  *value = which == cudaDevAttrMaxThreadsPerBlock ? emulator::most_threads() : 1;
  return cudaSuccess;
}

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  return *attributes = {cudaMemoryTypeDevice, 0}, cudaSuccess;
}

inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, void (*)()) { return cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int* version) { return *version = 13000, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) {
  return *count = emulator::devices(), cudaSuccess;
}

inline cudaError_t cudaSetDevice(int device) {
  if (device >= emulator::devices()) return cudaErrorInvalidValue;
  if (device == 0 && emulator::setting("EMULATED_FIRST_IS_TAKEN", 0)) {
    std::fprintf(stderr, "A context was opened on device 0.\n");
    return cudaErrorInvalidValue;
  }
  return emulator::context = &emulator::device, cudaSuccess;
}

inline cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned,
                                                    unsigned long long) {
  *address = std::strcmp(name, "cuCtxGetCurrent") == 0   ? (void*)emulator::get_context
             : std::strcmp(name, "cuCtxSetCurrent") == 0 ? (void*)emulator::set_context
                                                         : nullptr;
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "invalid argument";
}
