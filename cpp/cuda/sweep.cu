// Each block follows one path after another in a workspace of its own, over the shared design.
#include "cuda/kernels.hpp"
#include "cuda/runtime.cuh"
#include "cuda/stride_engine.cuh"

namespace ordhinge::cuda {
namespace {

using ordinal::Entry, ordinal::EntryOptions, ordinal::EntryResult, ordinal::Sweep;
using Counter = unsigned long long;

constexpr int kBlocksPerProcessor = 4;
constexpr Index kPathsPerBlock = 8;  // in one launch; Ctrl-C is heard between launches
constexpr Index kAlignment = 128;

struct Outcome {
  ordinal::PathEnd end;
  Index first, count;  // of its entries in the pool
};

struct Launch {
  Sweep sweep;
  EntryOptions options;
  Workspace layout;  // with no pointers yet
  char* workspaces;
  Index workspace_bytes;
  Index first, count;  // of the paths
  Counter* counters;   // the paths taken, and the entries pooled
  Outcome* outcomes;
  Entry* pool;
};

// Points the arrays into `memory`, unless that is null, and returns the bytes that they take.
ORDHINGE_INLINE Index lay_out(Workspace& workspace, const Sweep& sweep, char* memory) {
  Index bytes = 0;
  workspace.arrange(sweep, [&](auto*& array, Index count) {
    if (memory) array = reinterpret_cast<std::decay_t<decltype(array)>>(memory + bytes);
    bytes += ceil_div(count * Index(sizeof *array), kAlignment) * kAlignment;
  });
  return bytes;
}

// Blocks take paths, and places in the pool, in any order; a path's result depends on neither.
__global__ void __launch_bounds__(kBlockThreads, kBlocksPerProcessor)
    follow_paths(const __grid_constant__ Launch job) {
  __shared__ Workspace workspace;
  each(0, 1, [&](int) {
    workspace = job.layout;
    lay_out(workspace, job.sweep, job.workspaces + blockIdx.x * job.workspace_bytes);
  });
  const auto reserve = [&](int counter, Index count) {
    return once([&] { return Index(atomicAdd(job.counters + counter, Counter(count))); });
  };
  for (Index k = reserve(0, 1); k < job.count; k = reserve(0, 1)) {
    StrideEngine engine(job.sweep, job.first + k, workspace);
    ordinal::PathEnd end = follow_then_stride(engine, job.options);
    if (engine.full()) end = {ordinal::Status::not_converged};
    const Index count = end.status == ordinal::Status::converged ? engine.n_entries() : 0;
    const Index first = reserve(1, count);
    if (threadIdx.x == 0) job.outcomes[k] = {end, first, count};
    each(0, int(count), [&](int i) { job.pool[first + i] = workspace.entries[i]; });
  }
}

Sweep upload(Sweep sweep, Memory& memory) {
  sweep.design = memory.upload(sweep.design, sweep.originals * padded(sweep.rows));
  sweep.scales = memory.upload(sweep.scales, sweep.originals);
  sweep.labels = memory.upload(sweep.labels, sweep.responses * sweep.rows);
  sweep.own_columns = memory.upload(sweep.own_columns, sweep.responses);
  sweep.permutations = memory.upload(sweep.permutations, sweep.draws * sweep.rows);
  return sweep;
}

}  // namespace

std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options, int device,
                                   int capacity, Execution& execution) {
  const UseDevice in_use(device);
  Memory memory;
  Launch job{};
  job.sweep = upload(sweep, memory);
  job.options = options;
  job.layout.capacity = capacity;
  job.layout.room = 2 * capacity + 64 + 4 * int(std::sqrt(double(sweep.columns())));
  job.workspace_bytes = lay_out(job.layout, sweep, nullptr);

  std::size_t free = 0, all = 0;
  check(cudaMemGetInfo(&free, &all), "measure the free memory");
  const Index path_bytes = Index(job.layout.room * sizeof(Entry) + sizeof(Outcome));
  const Index fitting = Index(free / 2) / (job.workspace_bytes + kPathsPerBlock * path_bytes);
  const Index resident = kBlocksPerProcessor * in_use.attribute(cudaDevAttrMultiProcessorCount);
  const Index blocks = std::max<Index>(1, std::min({resident, fitting, sweep.paths()}));
  const Index batch = blocks * kPathsPerBlock;
  job.workspaces = memory.allocate<char>(blocks * job.workspace_bytes);
  job.counters = memory.allocate<Counter>(2);
  job.outcomes = memory.allocate<Outcome>(batch);
  job.pool = memory.allocate<Entry>(batch * job.layout.room);

  std::vector<EntryResult> results;
  for (; job.first < sweep.paths(); job.first += batch) {
    job.count = std::min(batch, sweep.paths() - job.first);
    check(cudaMemsetAsync(job.counters, 0, 2 * sizeof(Counter), nullptr), "clear the counters");
    launch(follow_paths, blocks, in_use.block_size(kBlockThreads), nullptr, job);
    const std::vector<Entry> pool = download(job.pool, Index(download(job.counters, 2)[1]));
    for (const Outcome& outcome : download(job.outcomes, job.count)) {
      const auto entries = pool.begin() + outcome.first;
      results.push_back({outcome.end, {entries, entries + outcome.count}});
    }
    execution.advance(job.count);
    execution.check();
  }
  return results;
}

}  // namespace ordhinge::cuda
