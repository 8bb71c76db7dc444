#include "ordinal/sweep.hpp"

#include <list>
#include <optional>

#include "ordinal/event_engine.hpp"
#include "ordinal/stride_engine.hpp"

namespace ordhinge::ordinal {
namespace {

class SweepEngine : public EventEngine<float> {
 public:
  using Strides = StrideEngine;

  SweepEngine(const Problem<float>& problem, Tableau& tableau, Execution& execution)
      : EventEngine(problem, execution), tableau_(tableau) {}

  Index n_entries() const { return Index(entries.size()); }
  const Entry& entry(Index k) const { return entries[k]; }
  void hand_over() { strides_.emplace(set_, screen_, tableau_, entries); }
  Strides& strides() { return *strides_; }

 private:
  Tableau& tableau_;
  std::optional<Strides> strides_;
};

// The paths that are left, and the results so far. All threads share it.
struct PathQueue {
  const Sweep& sweep;
  const EntryOptions& options;
  Execution& execution;
  const std::vector<double> no_ridge = std::vector<double>(sweep.columns(), 0.0);
  std::vector<EntryResult> results = std::vector<EntryResult>(sweep.paths());
  std::atomic<Index> next{0};

  Design<float> design() const { return {sweep.design, sweep.rows, sweep.originals}; }
};

// One path's regression, and its part in a scan.
template <class Scalar>
class PathInput {
 public:
  PathInput(const PathQueue& queue, Index path, Columns<Scalar, float>& columns)
      : sweep_(queue.sweep),
        permutation_(sweep_.permutations + path / sweep_.responses * sweep_.rows),
        likelihood_(
            Response::of(sweep_.labels + path % sweep_.responses * sweep_.rows, sweep_.rows)),
        l1_(sweep_.columns()),
        unpermuted_(Vector<Scalar>::Zero(padded(sweep_.rows))),
        problem_{columns,    likelihood_,
                 l1_.data(), queue.no_ridge.data(),
                 nullptr,    kCovariateRidge / double(sweep_.rows)} {
    const Index response = path % sweep_.responses;
    for (Index j = 0; j < sweep_.columns(); ++j) l1_[j] = sweep_.factor(response, j);
    columns.set_knockoffs(sweep_.covariates, permutation_);
  }

  const Problem<Scalar>& problem() const { return problem_; }

  // Writes the two vectors that a scan multiplies the originals by.
  void offer(const Screen<Scalar>& screen, const Scalar** vectors) {
    const Scalar* slope = screen.slope();
    for (Index i = 0; i < sweep_.rows; ++i) unpermuted_[permutation_[i]] = slope[i];
    vectors[0] = slope, vectors[1] = unpermuted_.data();
  }

  // Takes those two products, one after the other.
  void receive(Screen<Scalar>& screen, const double* products) const {
    double* rest = std::copy_n(products, sweep_.originals, screen.destination());
    std::copy_n(products + sweep_.originals + sweep_.covariates, sweep_.knockoffs(), rest);
  }

 private:
  const Sweep& sweep_;
  const std::int32_t* permutation_;
  Likelihood<Scalar> likelihood_;
  Vector<double> l1_;
  Vector<Scalar> unpermuted_;
  Problem<Scalar> problem_;
};

// For a path that has failed: event by event and in double precision, which can tell columns
// apart that are nearly the same.
EntryResult follow_carefully(const PathQueue& queue, Index path) {
  Columns<double, float> columns(queue.design());
  PathInput<double> input(queue, path, columns);
  EventEngine<double> engine(input.problem(), queue.execution);
  EntryOptions options = queue.options;
  options.accuracy = EntryOptions().accuracy;
  Follower<EventEngine<double>> follower(options);
  Vector<double> products(2 * queue.sweep.originals);
  while (follower.advance(engine)) {
    queue.execution.check();
    const double* vectors[2];
    input.offer(engine.screen(), vectors);
    columns.products(vectors, 2, products.data(), queue.execution);
    input.receive(engine.screen(), products.data());
  }
  return {follower.end, std::move(engine.entries)};
}

// Follows one path after another, and keeps its workspace between them.
class Slot {
 public:
  explicit Slot(PathQueue& queue) : queue_(queue), columns_(queue.design()) {}

  // Runs until a path needs a scan. False if no path is left.
  bool advance() {
    while (engine_ || take_path()) {
      queue_.execution.check();
      if (plan_.advance(*engine_)) return true;
      EntryResult& result = queue_.results[path_];
      result = {plan_.end(), std::move(engine_->entries)};
      engine_.reset();
      if (result.status != Status::converged) result = follow_carefully(queue_, path_);
      queue_.execution.advance();
    }
    return false;
  }

  void offer(const float** vectors) { input_->offer(engine_->screen(), vectors); }
  void receive(const double* products) { input_->receive(engine_->screen(), products); }

 private:
  bool take_path() {
    if ((path_ = queue_.next++) >= queue_.sweep.paths()) return false;
    input_.emplace(queue_, path_, columns_);
    engine_.emplace(input_->problem(), tableau_, queue_.execution);
    plan_ = SweepPlan<SweepEngine>(queue_.options);
    return true;
  }

  PathQueue& queue_;
  Columns<float> columns_;
  Tableau tableau_;
  Index path_ = 0;
  std::optional<PathInput<float>> input_;
  std::optional<SweepEngine> engine_;  // empty between paths
  SweepPlan<SweepEngine> plan_{queue_.options};
};

// The paths that one thread scans together. More of them save passes over the design, but their
// workspaces should not outgrow it. The number changes no result.
Index paths_together(const Sweep& sweep, const EntryOptions& options, Index threads) {
  constexpr Index kMost = 12, kLeastColumns = 640;  // of the design, for each path
  const Index columns = std::max(kLeastColumns, options.takes_strides() ? 2 * sweep.rows : 0);
  return std::clamp<Index>(std::min(sweep.originals / columns, sweep.paths() / threads), 1, kMost);
}

// One thread's work: its slots take turns, and then one product serves all of their scans.
void follow_together(PathQueue& queue, Index count) {
  const Index originals = queue.sweep.originals;
  Columns<float> design(queue.design());
  std::list<Slot> slots;
  for (Index k = 0; k < count; ++k) slots.emplace_back(queue);
  std::vector<const float*> vectors(2 * count);
  Vector<double> products(2 * count * originals);
  for (;;) {
    Index waiting = 0;
    for (auto slot = slots.begin(); slot != slots.end();) {
      if (slot->advance()) {
        (slot++)->offer(&vectors[2 * waiting++]);
      } else {
        slot = slots.erase(slot);
      }
    }
    if (waiting == 0) return;
    design.products(vectors.data(), 2 * waiting, products.data(), queue.execution);
    Index k = 0;
    for (Slot& slot : slots) slot.receive(&products[2 * k++ * originals]);
  }
}

}  // namespace

std::vector<EntryResult> run_sweep(const Sweep& sweep, const EntryOptions& options,
                                   Execution& execution) {
  PathQueue queue{sweep, options, execution};
  const Index threads = execution.threads(), together = paths_together(sweep, options, threads);
  execution.for_each(std::min(threads, sweep.paths()),
                     [&](Index, int) { follow_together(queue, together); });
  return std::move(queue.results);
}

}  // namespace ordhinge::ordinal
