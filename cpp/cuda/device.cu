#include "cuda/kernels.hpp"
#include "cuda/runtime.cuh"

namespace ordhinge::cuda {
namespace {

__global__ void probe() {}

}  // namespace

std::string find_missing(int device) {
  int driver = 0, count = 0;
  check(cudaDriverGetVersion(&driver), "find the driver");
  if (driver == 0) return "no NVIDIA driver is installed";
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    return cudaGetErrorString(error);
  }
  if (device < 0 || device >= count) {
    return "there is no such GPU; this machine has " + std::to_string(count) + ", numbered from 0";
  }
  const UseDevice in_use(device);
  cudaFuncAttributes attributes;
  if (const cudaError_t error = cudaFuncGetAttributes(&attributes, probe); error != cudaSuccess) {
    return std::string(cudaGetErrorString(error)) +
           "; install ordhinge again with CUDAARCHS=native";
  }
  return "";
}

bool is_device_memory(const void* pointer, int device) {
  const UseDevice in_use(device);
  cudaPointerAttributes attributes;
  check(cudaPointerGetAttributes(&attributes, pointer), "locate a tensor");
  return attributes.type == cudaMemoryTypeManaged ||
         (attributes.type == cudaMemoryTypeDevice && attributes.device == device);
}

}  // namespace ordhinge::cuda
