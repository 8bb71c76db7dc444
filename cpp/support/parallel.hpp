// Threads, interruption and progress. parallel.cpp holds the only OpenMP region.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "support/numerics.hpp"

namespace ordhinge {

// The threads of one call from Python, and its line back to the caller.
class Execution {
 public:
  // Runs on the calling thread a few times a second with the progress so far. It throws to stop.
  using Hook = std::function<void(Index done)>;

  // `threads` below 1 means OpenMP's current limit, so threadpoolctl and joblib apply.
  explicit Execution(int threads = 1, Hook hook = {});

  // The threads that a loop started here may use: 1 inside another loop's task.
  int threads() const;

  // Runs body(task, worker) for each task, in any order; worker < threads() names a workspace.
  // Results must not depend on the worker. The first exception stops the loop and is rethrown.
  // Work that is not `large` stays on this thread.
  template <class Body>
  void for_each(Index tasks, Body&& body, bool large = true) {
    if (large && tasks > 1 && threads() > 1) return spread(tasks, body);
    for (Index task = 0; task < tasks; ++task) body(task, 0);
  }

  // Throws if the call is to stop. Long work calls it now and then, from any thread.
  void check();

  void advance(Index steps = 1) { done_ += steps; }

 private:
  void spread(Index tasks, const std::function<void(Index, int)>& body);

  int threads_;
  Hook hook_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_hook_ = std::chrono::steady_clock::now();
  std::atomic<Index> done_{0};
  std::atomic<bool> stopping_{false}, spreading_{false};
};

}  // namespace ordhinge
