#include "hinge/batch.hpp"

#include <algorithm>
#include <vector>

#include "hinge/pair.hpp"

namespace ordhinge::hinge {
namespace {

constexpr Index kWide = 12;             // from here a vector holds features; below, it holds rows
constexpr Index kSumRows = 512;         // sums run this far in T, and then go on in double
constexpr Index kTaskValues = 1 << 17;  // less work than this does not repay waking a thread
constexpr Index kMostTasks = 64;
constexpr int kTileRows = 4;  // rows that share each load of the parameters

template <int N>
using Count = std::integral_constant<int, N>;

// The parameters with each kind contiguous, so that a loop over features vectorises.
template <class T>
struct Pairs {
  Pairs(const Batch<T>& batch, std::vector<T>& storage) : size(batch.features) {
    storage.resize(4 * size);
    for (Index j = 0; j < size; ++j) {
      for (Index side : {0, 1}) {
        storage[side * size + j] = batch.knots[2 * j + side];
        storage[(2 + side) * size + j] = batch.slopes[2 * j + side];
      }
    }
    values = storage.data();
  }

  ORDHINGE_INLINE Pair<T> operator[](Index j) const {
    return {values[j], values[size + j], values[2 * size + j], values[3 * size + j]};
  }

  // An `omp simd` loop calls this: GCC does not vectorise one whose own body makes a Pair.
  ORDHINGE_INLINE T value(Index j, T x) const { return (*this)[j].value(x); }

  Index size;
  const T* values;
};

// Cuts the rows into tasks of whole blocks. The cut depends on the shape alone.
struct Tasks {
  Tasks(Index rows, Index features) : rows(rows), blocks(ceil_div(rows, kSumRows)) {
    count = std::max<Index>(1, std::min({rows * features / kTaskValues, blocks, kMostTasks}));
  }

  template <class Body>
  void for_blocks(Index task, Body&& body) const {
    for (Index block = blocks * task / count; block < blocks * (task + 1) / count; ++block) {
      body(block * kSumRows, std::min(rows, (block + 1) * kSumRows));
    }
  }

  Index rows, blocks, count;
};

// A stride known at compile time turns scalar loads into shuffles.
template <class Body>
void with_stride(Index features, Body&& body) {
  if (features == 1) return body(Count<1>{});
  if (features == 2) return body(Count<2>{});
  body(features);
}

template <class Body>
void for_tiles(Index begin, Index end, Body&& body) {
  for (; begin + kTileRows <= end; begin += kTileRows) body(begin, Count<kTileRows>{});
  for (; begin < end; ++begin) body(begin, Count<1>{});
}

// The hardware's prefetcher loses track when several short rows are read side by side.
template <class T>
ORDHINGE_INLINE void prefetch_tile([[maybe_unused]] const Batch<T>& batch,
                                   [[maybe_unused]] Index row) {
#ifdef __GNUC__
  const Index size = kTileRows * batch.features, ahead = std::max<Index>(size, 4096 / sizeof(T));
  const Index begin = row * batch.features + ahead;
  if (size * sizeof(T) > 8192 || begin + size > batch.rows * batch.features) return;
  for (Index i = 0; i < size; i += 64 / sizeof(T)) __builtin_prefetch(batch.x + begin + i);
#endif
}

template <class T>
void forward_narrow(const Batch<T>& batch, const Pairs<T> pairs, Index begin, Index end,
                    T* output) {
  if (!batch.per_feature) std::fill(output + begin, output + end, T(0));
  with_stride(batch.features, [&](auto stride) {
    for (Index j = 0; j < stride; ++j) {
      const Pair<T> pair = pairs[j];
      const T* x = batch.x + j;
      if (batch.per_feature) {
#pragma omp simd
        for (Index i = begin; i < end; ++i) output[i * stride + j] = pair.value(x[i * stride]);
      } else {
#pragma omp simd
        for (Index i = begin; i < end; ++i) output[i] += pair.value(x[i * stride]);
      }
    }
  });
}

template <class T>
void forward_wide(const Batch<T>& batch, const Pairs<T> pairs, Index begin, Index end, T* output) {
  const Index width = batch.features;
  if (batch.per_feature) {
    for (Index i = begin; i < end; ++i) {
      const T* x = batch.x + i * width;
#pragma omp simd
      for (Index j = 0; j < width; ++j) output[i * width + j] = pairs.value(j, x[j]);
    }
    return;
  }
  constexpr Index lanes = 32 / sizeof(T);
  for_tiles(begin, end, [&](Index row, auto height) {
    prefetch_tile(batch, row);
    const T* x = batch.x + row * width;
    T sums[height()][lanes] = {};
    const auto add = [&](Index first, auto count) {
#pragma omp simd
      for (Index lane = 0; lane < count; ++lane) {
        const Index j = first + lane;
        for (int i = 0; i < height; ++i) sums[i][lane] += pairs.value(j, x[i * width + j]);
      }
    };
    Index j = 0;
    for (; j + lanes <= width; j += lanes) add(j, Count<lanes>{});
    add(j, width - j);
    for (int i = 0; i < height; ++i) {
      for (Index half = lanes / 2; half > 0; half /= 2) {
        for (Index lane = 0; lane < half; ++lane) sums[i][lane] += sums[i][lane + half];
      }
      output[row + i] = sums[i][0];
    }
  });
}

// Adds rows [begin, end) to `sums`, which holds the four members of PairTerms, each contiguous.
template <bool PerFeature, bool Inputs, class T>
void backward_block(const Batch<T>& batch, const Pairs<T> pairs, const T* upstream, Index begin,
                    Index end, T* x_gradient, T* sums) {
  const Index width = batch.features;
  const T* x = batch.x;
  const auto add = [=](const Pair<T>& pair, Index row, Index at, T& a, T& b, T& c, T& d) {
    const PairTerms<T> terms = pair.terms(x[at], upstream[PerFeature ? at : row]);
    if constexpr (Inputs) x_gradient[at] = pair.input_gradient(terms);
    a += terms.left_slope, b += terms.right_slope, c += terms.left_open, d += terms.right_open;
  };
  const auto store = [=](Index j, T a, T b, T c, T d) {
    sums[j] += a, sums[width + j] += b, sums[2 * width + j] += c, sums[3 * width + j] += d;
  };
  if (width < kWide) {
    return with_stride(width, [&](auto stride) {
      for (Index j = 0; j < width; ++j) {
        const Pair<T> pair = pairs[j];
        T a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
        for (Index i = begin; i < end; ++i) add(pair, i, i * stride + j, a, b, c, d);
        store(j, a, b, c, d);
      }
    });
  }
  for_tiles(begin, end, [&](Index row, auto height) {
    const auto add_feature = [&](Index j) {
      const Pair<T> pair = pairs[j];
      T a = 0, b = 0, c = 0, d = 0;
      for (int i = 0; i < height; ++i) add(pair, row + i, (row + i) * width + j, a, b, c, d);
      store(j, a, b, c, d);
    };
    prefetch_tile(batch, row);
#pragma omp simd
    for (Index j = 0; j < width; ++j) add_feature(j);
  });
}

}  // namespace

template <class T>
void forward(const Batch<T>& batch, T* output, Execution& execution) {
  std::vector<T> storage;
  const Pairs<T> pairs(batch, storage);
  const Tasks tasks(batch.rows, batch.features);
  const auto kernel = batch.features < kWide ? forward_narrow<T> : forward_wide<T>;
  execution.for_each(tasks.count, [&](Index task, int) {
    tasks.for_blocks(task,
                     [&](Index begin, Index end) { kernel(batch, pairs, begin, end, output); });
  });
}

template <class T>
void backward(const Batch<T>& batch, const T* upstream, const BatchGradients<T>& gradients,
              Execution& execution) {
  std::vector<T> storage;
  const Pairs<T> pairs(batch, storage);
  const Tasks tasks(batch.rows, batch.features);
  const Index width = batch.features, size = 4 * width;
  const auto kernel =
      batch.per_feature
          ? (gradients.x ? backward_block<true, true, T> : backward_block<true, false, T>)
          : (gradients.x ? backward_block<false, true, T> : backward_block<false, false, T>);
  std::vector<double> totals(tasks.count * size);
  execution.for_each(tasks.count, [&](Index task, int) {
    std::vector<T> sums(size);
    tasks.for_blocks(task, [&](Index begin, Index end) {
      kernel(batch, pairs, upstream, begin, end, gradients.x, sums.data());
      for (Index k = 0; k < size; ++k) totals[task * size + k] += sums[k], sums[k] = 0;
    });
  });
  for (Index task = 1; task < tasks.count; ++task) {
    for (Index k = 0; k < size; ++k) totals[k] += totals[task * size + k];
  }
  for (Index j = 0; j < width; ++j) {
    const double* sums = &totals[j];
    pairs[j].finish({sums[0], sums[width], sums[2 * width], sums[3 * width]},
                    gradients.knots + 2 * j, gradients.slopes + 2 * j);
  }
}

template void forward(const Batch<float>&, float*, Execution&);
template void forward(const Batch<double>&, double*, Execution&);
template void backward(const Batch<float>&, const float*, const BatchGradients<float>&, Execution&);
template void backward(const Batch<double>&, const double*, const BatchGradients<double>&,
                       Execution&);

}  // namespace ordhinge::hinge
