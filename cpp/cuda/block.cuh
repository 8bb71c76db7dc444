// Loops and reductions that the threads of one block do together.
//
// Every thread of the block makes each call, and each call ends with a barrier. Sums are added in
// an order that only the block's size decides.
#pragma once

#include <cuda_runtime.h>

#include "support/numerics.hpp"

#ifdef __CUDACC__
#define ORDHINGE_UNROLL _Pragma("unroll")
#else
#define ORDHINGE_UNROLL
#endif

namespace ordhinge::cuda {

// These take blocks of up to so many threads, a power of two from 4.
constexpr int kBlockThreads = 128;

// The size of a block that was launched with kBlockThreads. On a card it is a constant, so that
// loops have fixed strides and unroll. The emulator may start fewer threads.
ORDHINGE_DEVICE inline int block_threads() {
#ifdef __CUDACC__
  return kBlockThreads;
#else
  return int(blockDim.x);
#endif
}

// body(i) for each i from `begin` to below `end`.
template <class Body>
ORDHINGE_DEVICE void each(int begin, int end, Body&& body) {
  for (int i = begin + int(threadIdx.x); i < end; i += int(blockDim.x)) body(i);
  __syncthreads();
}

// Shared memory for a small value from each thread.
template <class T>
ORDHINGE_DEVICE T* thread_slots() {
  static_assert(sizeof(T) % sizeof(double) == 0);
  __shared__ double storage[kBlockThreads * sizeof(T) / sizeof(double)];
  return reinterpret_cast<T*>(storage);
}

// The threads' values, joined in pairs.
template <class T, class Join>
ORDHINGE_DEVICE T reduce(T value, Join&& join) {
  constexpr unsigned kGroups = 8;
  T* slots = thread_slots<T>();
  slots[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x < kGroups) {
    for (unsigned k = threadIdx.x + kGroups; k < blockDim.x; k += kGroups) {
      value = join(value, slots[k]);
    }
    slots[threadIdx.x] = value;
  }
  __syncthreads();
  value = slots[0];
  for (unsigned k = 1; k < kGroups && k < blockDim.x; ++k) value = join(value, slots[k]);
  __syncthreads();
  return value;
}

// The largest of 0 and term(i), or NaN if any is.
template <class Term>
ORDHINGE_DEVICE double largest(int begin, int end, Term&& term) {
  const auto larger = [](double a, double b) { return b > a || b != b ? b : a; };
  double most = 0;
  for (int i = begin + int(threadIdx.x); i < end; i += int(blockDim.x)) {
    most = larger(most, term(i));
  }
  return reduce(most, larger);
}

template <class Term>
ORDHINGE_DEVICE double total(int begin, int end, Term&& term) {
  double sum = 0;
  for (int i = begin + int(threadIdx.x); i < end; i += int(blockDim.x)) sum += term(i);
  return reduce(sum, [](double a, double b) { return a + b; });
}

// What work() returns on the first thread, which alone runs it.
template <class Work>
ORDHINGE_DEVICE auto once(Work&& work) {
  auto* slot = thread_slots<decltype(work())>();
  if (threadIdx.x == 0) *slot = work();
  __syncthreads();
  const auto value = *slot;
  __syncthreads();
  return value;
}

// Calls put(place, i) for each i that passes test(i), with places from 0. Returns their number.
template <class Test, class Put>
ORDHINGE_DEVICE int gather(int end, Test&& test, Put&& put) {
  Index* counts = thread_slots<Index>();
  int count = 0, place = 0;
  for (int i = int(threadIdx.x); i < end; i += int(blockDim.x)) count += test(i);
  counts[threadIdx.x] = count;
  __syncthreads();
  count = 0;
  for (unsigned k = 0; k < blockDim.x; ++k) {
    if (k == threadIdx.x) place = count;
    count += int(counts[k]);
  }
  each(0, end, [&](int i) {
    if (test(i)) put(place++, i);
  });
  return count;
}

// Four neighbouring values, read in one load.
struct alignas(16) Quad {
  float a, b, c, d;

  // Adds the products to `sum` one by one, which takes four fused instructions.
  ORDHINGE_DEVICE float dot(Quad other, float sum = 0) const {
    return sum + a * other.a + b * other.b + c * other.c + d * other.d;
  }
};

using PartialSums = float[kBlockThreads / 4 + 1];  // the extra one keeps the banks apart

ORDHINGE_DEVICE inline PartialSums* partial_sums() {
  __shared__ PartialSums storage[kBlockThreads];
  return storage;
}

// For each k from `begin` to below `end`: store(k, the sum of terms(k)(i) over i < length).
// A quarter of the block, which is a warp, reads neighbouring terms of one sum.
template <class Terms, class Store>
ORDHINGE_DEVICE void sums(int begin, int end, int length, Terms&& terms, Store&& store) {
  const int threads = block_threads(), lanes = threads / 4, lane = int(threadIdx.x) % lanes;
  PartialSums* partial = partial_sums();
  for (int first = begin; first < end; first += threads) {
    const int count = end - first < threads ? end - first : threads;
    for (int k = int(threadIdx.x) / lanes; k < count; k += 4) {
      const auto term = terms(first + k);
      float sum = 0;
#ifdef __CUDACC__
#pragma unroll 4
#endif
      for (int i = lane; i < length; i += lanes) sum += term(i);
      partial[k][lane] = sum;
    }
    __syncthreads();
    each(0, count, [&](int k) {
      float sum = 0;
      for (int i = 0; i < lanes; ++i) sum += partial[k][i];
      store(first + k, sum);
    });
  }
}

}  // namespace ordhinge::cuda
