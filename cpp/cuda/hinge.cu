// A thread keeps one feature's pair in registers and walks down the rows. A block's threads lie
// side by side in x, so that its reads are contiguous for any number of features.
#include "cuda/block.cuh"
#include "cuda/kernels.hpp"
#include "cuda/runtime.cuh"
#include "hinge/pair.hpp"

namespace ordhinge::cuda {
namespace {

using namespace hinge;

constexpr int kTileThreads = 256;
constexpr int kDepth = 8;            // rows that a thread has in flight
constexpr Index kMostBlocks = 2048;  // enough to fill any card; it bounds the partial sums

// A block covers `width` features of height * kDepth rows at a time.
struct Tiling {
  Tiling(Index rows, Index features, int most_threads)
      : strips(ceil_div(features, most_threads / 2)),
        width(int(ceil_div(features, strips))),
        height(most_threads / width),
        bands(ceil_div(rows, height * kDepth)) {}

  int threads() const { return width * height; }

  Index strips;
  int width, height;
  Index bands;
};

// Blocks that share one strip of features. The shape alone decides it, and so the sums' order.
Index most_chunks(Index rows, Index features) {
  return std::min(ceil_div(rows, kDepth), ceil_div(kMostBlocks, ceil_div(features, 128)));
}

// The rows of a band that one thread visits: `first`, and every `step` rows up to `span` more.
struct Walk {
  Index first;
  int step, span;

  // Calls visit(k, offset) for the k-th row, which starts at that offset in an array of rows.
  template <class Visit>
  ORDHINGE_DEVICE void over(Index stride, Visit&& visit) const {
    Index offset = first * stride;
    for (int k = 0; k < kDepth; ++k, offset += step * stride) {
      if (k * step < span) visit(k, offset);
    }
  }

  // Loads come before any use, so that they overlap.
  template <class T>
  ORDHINGE_DEVICE void load(const T* from, Index stride, T (&values)[kDepth]) const {
    over(stride, [&](int k, Index offset) { values[k] = from[offset]; });
  }
};

template <class T>
struct Job {
  Batch<T> batch;
  Tiling tiling;
  Index chunks;
  T* output;  // of the forward pass
  const T* upstream;
  BatchGradients<T> gradients;
  PairTerms<double>* partial;  // features x chunks

  ORDHINGE_DEVICE int lane() const { return int(threadIdx.x) % tiling.width; }

  ORDHINGE_DEVICE Pair<T> pair(Index j) const {
    return {batch.knots[2 * j], batch.knots[2 * j + 1], batch.slopes[2 * j],
            batch.slopes[2 * j + 1]};
  }

  ORDHINGE_DEVICE Walk walk(Index band) const {
    const Index first = band * kDepth * tiling.height + int(threadIdx.x) / tiling.width;
    const Index left = batch.rows - first;
    return {first, tiling.height,
            int(left < kDepth * tiling.height ? left : kDepth * tiling.height)};
  }
};

template <class T>
__global__ void forward_per_feature(const Job<T> job) {
  const Index features = job.batch.features;
  const Index j = blockIdx.x % job.tiling.strips * job.tiling.width + job.lane();
  if (j >= features) return;
  const Pair<T> pair = job.pair(j);
  for (Index band = blockIdx.x / job.tiling.strips; band < job.tiling.bands; band += job.chunks) {
    const Walk walk = job.walk(band);
    T x[kDepth] = {};
    walk.load(job.batch.x + j, features, x);
    walk.over(features, [&](int k, Index offset) { job.output[offset + j] = pair.value(x[k]); });
  }
}

template <class T>
__global__ void forward_summed(const Job<T> job) {
  // Neighbouring threads add up neighbouring rows of the tile. With an even pitch they would read
  // the same bank of shared memory: all 32 of a warp, if it were a multiple of 32.
  __shared__ T tile[kDepth * (kTileThreads + kTileThreads / 2)];
  const int width = job.tiling.width, pitch = width | 1, rows = job.tiling.height * kDepth;
  const int own_row = int(threadIdx.x) / width;
  for (Index band = blockIdx.x; band < job.tiling.bands; band += gridDim.x) {
    const Walk walk = job.walk(band);
    T sums[kDepth] = {}, x[kDepth] = {};
    for (Index j = job.lane(); j < job.batch.features; j += width) {
      const Pair<T> pair = job.pair(j);
      walk.load(job.batch.x + j, job.batch.features, x);
      for (int k = 0; k < kDepth; ++k) sums[k] += pair.value(x[k]);
    }
    for (int k = 0; k < kDepth; ++k) {
      tile[(k * job.tiling.height + own_row) * pitch + job.lane()] = sums[k];
    }
    __syncthreads();
    each(0, rows, [&](int i) {
      T sum = 0;
      for (int lane = 0; lane < width; ++lane) sum += tile[i * pitch + lane];
      if (band * rows + i < job.batch.rows) job.output[band * rows + i] = sum;
    });
  }
}

template <class T>
__global__ void __launch_bounds__(kTileThreads, kSingle<T> ? 3 : 2)
    backward_partial(const Job<T> job) {
  __shared__ PairTerms<double> tile[kTileThreads];
  const Index features = job.batch.features, chunk = blockIdx.x / job.tiling.strips;
  const Index j = blockIdx.x % job.tiling.strips * job.tiling.width + job.lane();
  const bool per_feature = job.batch.per_feature;
  PairTerms<double> total{};
  for (Index band = chunk; j < features && band < job.tiling.bands; band += job.chunks) {
    const Pair<T> pair = job.pair(j);
    const Walk walk = job.walk(band);
    T x[kDepth] = {}, upstream[kDepth] = {};
    walk.load(job.batch.x + j, features, x);
    walk.load(job.upstream + (per_feature ? j : 0), per_feature ? features : 1, upstream);
    PairTerms<T> sum{};
    walk.over(features, [&](int k, Index offset) {
      const PairTerms<T> terms = pair.terms(x[k], upstream[k]);
      sum += terms;
      if (job.gradients.x) job.gradients.x[offset + j] = pair.input_gradient(terms);
    });
    total += sum;
  }
  tile[threadIdx.x] = total;
  __syncthreads();
  if (int(threadIdx.x) >= job.tiling.width || j >= features) return;
  for (int k = 1; k < job.tiling.height; ++k) total += tile[k * job.tiling.width + job.lane()];
  job.partial[j * job.chunks + chunk] = total;
}

// A block for each feature.
template <class T>
__global__ void backward_total(const Job<T> job) {
  const Index j = blockIdx.x;
  PairTerms<double> total{};
  for (Index k = threadIdx.x; k < job.chunks; k += blockDim.x) {
    total += job.partial[j * job.chunks + k];
  }
  total = reduce(total, [](PairTerms<double> a, PairTerms<double> b) { return a += b; });
  if (threadIdx.x > 0) return;
  job.pair(j).finish(total, job.gradients.knots + 2 * j, job.gradients.slopes + 2 * j);
}

template <class T>
Job<T> plan(const Batch<T>& batch, const UseDevice& device) {
  const Tiling tiling(batch.rows, batch.features, device.block_size(kTileThreads));
  const Index chunks = std::min(tiling.bands, most_chunks(batch.rows, batch.features));
  return {batch, tiling, chunks, nullptr, nullptr, {}, nullptr};
}

}  // namespace

Index hinge_scratch(Index rows, Index features) {
  return features == 0 ? 0 : 4 * features * most_chunks(rows, features);
}

template <class T>
void hinge_forward(const Batch<T>& batch, T* output, Stream stream) {
  const UseDevice device(stream.device);
  const auto queue = static_cast<cudaStream_t>(stream.handle);
  if (batch.features == 0) {
    if (batch.per_feature || batch.rows == 0) return;
    return clear(output, batch.rows * sizeof(T), queue);
  }
  Job<T> job = plan(batch, device);
  job.output = output;
  const Tiling& tiling = job.tiling;
  if (batch.per_feature) {
    return launch(forward_per_feature<T>, job.chunks * tiling.strips, tiling.threads(), queue, job);
  }
  launch(forward_summed<T>, std::min(tiling.bands, kMostBlocks), tiling.threads(), queue, job);
}

template <class T>
void hinge_backward(const Batch<T>& batch, const T* upstream, const BatchGradients<T>& gradients,
                    double* scratch, Stream stream) {
  if (batch.features == 0) return;
  const UseDevice device(stream.device);
  const auto queue = static_cast<cudaStream_t>(stream.handle);
  Job<T> job = plan(batch, device);
  job.upstream = upstream;
  job.gradients = gradients;
  job.partial = reinterpret_cast<PairTerms<double>*>(scratch);
  launch(backward_partial<T>, job.chunks * job.tiling.strips, job.tiling.threads(), queue, job);
  launch(backward_total<T>, batch.features, device.block_size(kBlockThreads), queue, job);
}

template void hinge_forward(const Batch<float>&, float*, Stream);
template void hinge_forward(const Batch<double>&, double*, Stream);
template void hinge_backward(const Batch<float>&, const float*, const BatchGradients<float>&,
                             double*, Stream);
template void hinge_backward(const Batch<double>&, const double*, const BatchGradients<double>&,
                             double*, Stream);

}  // namespace ordhinge::cuda
