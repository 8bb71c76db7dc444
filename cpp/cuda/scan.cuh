// The scans of many paths, as one product of the design with their vectors.
//
// A block multiplies 128 columns by the 64 vectors of 32 paths, 16 rows at a time, through shared
// memory. Each thread keeps 8 x 8 of the sums in registers. Every sum is added in the order of the
// rows, so a path's gradient does not depend on which paths are scanned with it.
#pragma once

#include "cuda/block.cuh"
#include "ordinal/sweep.hpp"

namespace ordhinge::cuda {

// How a block's threads share its part of the product.
struct ScanTile {
  static constexpr int kSide = 8;                  // of a thread's square of sums
  static constexpr int kDepth = kRowMultiple / 4;  // quads of rows, taken at a time

  ORDHINGE_INLINE constexpr explicit ScanTile(int threads)
      : down(threads < 16 ? 2 : 8), across(threads / down) {}

  ORDHINGE_INLINE constexpr int vectors() const { return down * kSide; }
  ORDHINGE_INLINE constexpr int columns() const { return across * kSide; }

  int down, across;  // the threads along the vectors, and along the columns
};

struct Scan {
  ordinal::Sweep sweep;
  Index paths;
  float* vectors;     // two for each path: its rows' slopes, and those unpermuted
  float** gradients;  // where each path's result goes

  ORDHINGE_INLINE float* vector(Index k) const { return vectors + k * padded(sweep.rows); }

  // The blocks that share one strip of columns. They are numbered side by side, so that they run
  // together and the strip comes from the cache.
  ORDHINGE_INLINE Index blocks_a_strip(ScanTile tile) const {
    return ceil_div(2 * paths, tile.vectors());
  }

  Index blocks(ScanTile tile) const {
    return blocks_a_strip(tile) * ceil_div(sweep.originals, tile.columns());
  }
};

// Some rows of up to Width padded columns, in shared memory.
template <int Width>
struct Panel {
  // Eight threads store four quads of two columns together. The two extra put those in other banks.
  Quad quads[ScanTile::kDepth][Width + 2];

  // Takes `width` columns of `length` quads each, from quad `first` on. Only `available` columns
  // exist, and the last one stands in for the rest.
  ORDHINGE_DEVICE void load(const float* columns, Index available, int width, Index length,
                            Index first) {
    const Quad* from =
        reinterpret_cast<const Quad*>(columns) + first + threadIdx.x % ScanTile::kDepth;
    const int step = block_threads() / ScanTile::kDepth;
    ORDHINGE_UNROLL
    for (int k = 0; k < width / step; ++k) {
      const int j = k * step + int(threadIdx.x) / ScanTile::kDepth;
      quads[threadIdx.x % ScanTile::kDepth][j] = from[(j < available ? j : available - 1) * length];
    }
  }
};

__global__ void __launch_bounds__(kBlockThreads, 3) scan_paths(const Scan scan) {
  constexpr int kSide = ScanTile::kSide;
  __shared__ Panel<ScanTile(kBlockThreads).columns()> columns;
  __shared__ Panel<ScanTile(kBlockThreads).vectors()> vectors;
  const ordinal::Sweep& sweep = scan.sweep;
  const ScanTile tile(block_threads());
  const Index first_column = blockIdx.x / scan.blocks_a_strip(tile) * tile.columns();
  const Index first_vector = blockIdx.x % scan.blocks_a_strip(tile) * tile.vectors();
  // This thread's columns are a stride apart, so that neighbouring threads read neighbouring ones.
  const int own_column = int(threadIdx.x) % tile.across;
  const int own_vector = int(threadIdx.x) / tile.across * kSide;

  float sums[kSide][kSide] = {};
  const Index length = padded(sweep.rows) / 4;
  for (Index first = 0; first < length; first += ScanTile::kDepth) {
    columns.load(sweep.design + first_column * 4 * length, sweep.originals - first_column,
                 tile.columns(), length, first);
    vectors.load(scan.vector(first_vector), 2 * scan.paths - first_vector, tile.vectors(), length,
                 first);
    __syncthreads();
    ORDHINGE_UNROLL
    for (int q = 0; q < ScanTile::kDepth; ++q) {
      Quad x[kSide];
      ORDHINGE_UNROLL
      for (int c = 0; c < kSide; ++c) x[c] = columns.quads[q][own_column + c * tile.across];
      ORDHINGE_UNROLL
      for (int v = 0; v < kSide; ++v) {
        const Quad y = vectors.quads[q][own_vector + v];
        ORDHINGE_UNROLL
        for (int c = 0; c < kSide; ++c) sums[v][c] = x[c].dot(y, sums[v][c]);
      }
    }
    __syncthreads();
  }

  ORDHINGE_UNROLL
  for (int v = 0; v < kSide; v += 2) {
    const Index path = (first_vector + own_vector + v) / 2;
    if (path >= scan.paths) break;
    float* gradient = scan.gradients[path];
    ORDHINGE_UNROLL
    for (int c = 0; c < kSide; ++c) {
      const Index j = first_column + own_column + c * tile.across;
      if (j >= sweep.originals) break;
      gradient[j] = sums[v][c];
      if (j >= sweep.covariates) gradient[j + sweep.knockoffs()] = sums[v + 1][c];
    }
  }
}

}  // namespace ordhinge::cuda
