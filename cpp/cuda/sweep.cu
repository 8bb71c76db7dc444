// A sweep in rounds of two launches, with many paths under way at once.
//
// Each of those paths has a slot: a workspace, and the state of its plan. In the first launch, a
// block for each slot runs its path up to the next scan. The second launch does all of these scans
// as one product. A slot whose path has ended takes a new one in the next round.
#include <cstddef>
#include <new>

#include "cuda/kernels.hpp"
#include "cuda/runtime.cuh"
#include "cuda/scan.cuh"
#include "cuda/stride_engine.cuh"

namespace ordhinge::cuda {
namespace {

using ordinal::Entry, ordinal::EntryOptions, ordinal::EntryResult, ordinal::Sweep;
using Counter = unsigned long long;

constexpr int kBlocksPerProcessor = 4;
// Slots for each block that the card runs at once. A round lasts until its slowest block ends, and
// these keep the card busy meanwhile.
constexpr Index kSlotsPerBlock = 8;

// What a path remembers between rounds, besides its workspace. Every thread works on a copy.
struct PathState {
  ORDHINGE_DEVICE PathState(Index number, const EntryOptions& options)
      : path(number), engine(number), plan(options) {}

  Index path;
  StrideEngine engine;
  ordinal::SweepPlan<StrideEngine> plan;
};

struct Outcome {
  Index path;
  ordinal::PathEnd end;
  Index first, count;  // of its entries in the pool
};

struct Counters {
  Counter waiting, ended, pooled;  // in this round: paths that need a scan, outcomes, and entries
  Counter taken;                   // paths, since the sweep began
};

struct Round {
  EntryOptions options;
  Workspace layout;  // with no pointers yet
  char* workspaces;
  Index workspace_bytes;
  PathState* states;
  bool* busy;  // whether each slot has a path
  Counters* counters;
  Outcome* outcomes;
  Entry* pool;
  Scan scan;
};

ORDHINGE_DEVICE Index reserve(Counter& counter, Index count) {
  return once([&] { return Index(atomicAdd(&counter, Counter(count))); });
}

ORDHINGE_DEVICE void request_scan(const Round& round, const PathState& state) {
  const Index place = reserve(round.counters->waiting, 1);
  state.engine.offer(round.scan.vector(2 * place), round.scan.vector(2 * place + 1));
  if (threadIdx.x > 0) return;
  round.scan.gradients[place] = work.gradient;
  new (round.states + blockIdx.x) PathState(state);
}

ORDHINGE_DEVICE void report(const Round& round, const PathState& state) {
  ordinal::PathEnd end = state.plan.end();
  if (state.engine.full()) end = {ordinal::Status::not_converged};
  const Index count = end.status == ordinal::Status::converged ? state.engine.n_entries() : 0;
  const Index place = reserve(round.counters->ended, 1);
  const Index first = reserve(round.counters->pooled, count);
  if (threadIdx.x == 0) round.outcomes[place] = {state.path, end, first, count};
  each(0, int(count), [&](int i) { round.pool[first + i] = work.entries[i]; });
}

// Blocks take paths, and places in the lists, in any order; a path's result depends on neither.
__global__ void __launch_bounds__(kBlockThreads, kBlocksPerProcessor)
    advance_paths(const __grid_constant__ Round round) {
  const bool busy = round.busy[blockIdx.x];
  const Index fresh = busy ? 0 : reserve(round.counters->taken, 1);
  if (fresh >= round.layout.sweep.paths()) return;
  each(0, 1, [&](int) {
    work = round.layout;
    work.lay_out(round.workspaces + blockIdx.x * round.workspace_bytes);
  });
  PathState state = busy ? round.states[blockIdx.x] : PathState(fresh, round.options);
  const bool waits = state.plan.advance(state.engine);
  waits ? request_scan(round, state) : report(round, state);
  if (threadIdx.x == 0) round.busy[blockIdx.x] = waits;
}

// The active parameters that a path can come to need, if that is below `capacity`.
int needed_capacity(const Sweep& sweep, const EntryOptions& options, int capacity) {
  if (sweep.responses == 0) return capacity;
  const Index thresholds =
      *std::max_element(sweep.labels, sweep.labels + sweep.responses * sweep.rows);
  const bool short_paths = options.max_entries > 0 && !options.takes_strides();
  const Index variables = short_paths ? sweep.covariates + options.max_entries : sweep.columns();
  return int(std::min<Index>(capacity, thresholds + variables + 1));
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
  Round round{};
  round.options = options;
  Workspace& layout = round.layout;
  round.scan.sweep = layout.sweep = upload(sweep, memory);
  layout.capacity = needed_capacity(sweep, options, capacity);
  layout.room = 2 * capacity + 64 + 4 * int(std::sqrt(double(sweep.columns())));
  round.workspace_bytes = layout.lay_out(nullptr);

  std::size_t free = 0, all = 0;
  check(cudaMemGetInfo(&free, &all), "measure the free memory");
  const Index slot_bytes = round.workspace_bytes + layout.room * Index(sizeof(Entry)) +
                           2 * padded(sweep.rows) * Index(sizeof(float));
  const Index resident = kBlocksPerProcessor * in_use.attribute(cudaDevAttrMultiProcessorCount);
  const Index slots = std::max<Index>(
      1, std::min({resident * kSlotsPerBlock, Index(free / 2) / slot_bytes, sweep.paths()}));
  round.workspaces = memory.allocate<char>(slots * round.workspace_bytes);
  round.states = memory.allocate<PathState>(slots);
  round.busy = memory.allocate<bool>(slots);
  round.counters = memory.allocate<Counters>(1);
  round.outcomes = memory.allocate<Outcome>(slots);
  round.pool = memory.allocate<Entry>(slots * layout.room);
  round.scan.vectors = memory.allocate<float>(2 * slots * padded(sweep.rows));
  round.scan.gradients = memory.allocate<float*>(slots);
  clear(round.busy, slots * sizeof(bool));
  clear(round.counters, sizeof(Counters));

  const int threads = in_use.block_size(kBlockThreads);
  std::vector<EntryResult> results(sweep.paths());
  for (Index left = sweep.paths(); left > 0; execution.check()) {
    clear(round.counters, offsetof(Counters, taken));
    launch(advance_paths, slots, threads, nullptr, round);
    const Counters counted = download(round.counters, 1)[0];
    const std::vector<Entry> pool = download(round.pool, Index(counted.pooled));
    const std::vector<Outcome> outcomes = download(round.outcomes, Index(counted.ended));
    round.scan.paths = Index(counted.waiting);
    launch(scan_paths, round.scan.blocks(ScanTile(threads)), threads, nullptr, round.scan);
    for (const Outcome& outcome : outcomes) {
      const auto entries = pool.begin() + outcome.first;
      results[outcome.path] = {outcome.end, {entries, entries + outcome.count}};
    }
    left -= Index(outcomes.size());
    execution.advance(Index(outcomes.size()));
  }
  return results;
}

}  // namespace ordhinge::cuda
