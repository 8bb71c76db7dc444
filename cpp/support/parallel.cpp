#include "support/parallel.hpp"

#include <algorithm>
#include <exception>

#ifdef _OPENMP
#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace ordhinge {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Stopped {};  // unwinds a task after another task has thrown

#ifdef _OPENMP
bool pool_lost = false;
// A forked child inherits the record of a thread pool but not the threads, and would hang.
#if defined(KMP_VERSION_MAJOR) && !defined(_WIN32)
// LLVM's runtime keeps its threads through a pause, and scikit-learn turns off its own remedy.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { pool_lost = true; });
#elif defined(__unix__)
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
int usable_threads(int asked) {
  if (pool_lost) return 1;
  return asked < 1 ? omp_get_max_threads() : std::min(asked, 4 * omp_get_num_procs());
}
#else
int usable_threads(int) { return 1; }
#endif

}  // namespace

Execution::Execution(int threads, Hook hook)
    : threads_(usable_threads(threads)), hook_(std::move(hook)) {}

int Execution::threads() const { return spreading_ ? 1 : threads_; }

void Execution::check() {
  if (stopping_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!hook_ || std::this_thread::get_id() != owner_ || Clock::now() - last_hook_ < 100ms) return;
  hook_(done_);
  last_hook_ = Clock::now();
}

void Execution::spread(Index tasks, const std::function<void(Index, int)>& body) {
  std::atomic<Index> next{0};
  std::atomic<int> joined{0}, working{0};
  std::exception_ptr failure;
  const auto guarded = [&](auto&& work) {
    try {
      work();
    } catch (...) {
      if (!stopping_.exchange(true)) failure = std::current_exception();
    }
  };

  spreading_ = true;
#ifdef _OPENMP
#pragma omp parallel num_threads(int(std::min<Index>(threads_, tasks)))
#endif
  {
    const int worker = joined++;
    ++working;
    guarded([&] {
      for (Index task = next++; task < tasks && !stopping_; task = next++) body(task, worker);
    });
    --working;
    // Only the calling thread can hear Ctrl-C, so it listens until the last task ends.
    if (std::this_thread::get_id() == owner_) {
      guarded([&] {
        for (const auto start = Clock::now(); working > 0; check()) {
          if (Clock::now() - start > 2ms) std::this_thread::sleep_for(100us);
        }
      });
    }
  }
  spreading_ = stopping_ = false;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ordhinge
