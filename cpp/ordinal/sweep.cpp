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
};

// Follows one path after another, and keeps its workspace between them.
class Slot {
 public:
  explicit Slot(PathQueue& queue)
      : queue_(queue),
        sweep_(queue.sweep),
        columns_({sweep_.design, sweep_.rows, sweep_.originals}),
        l1_(sweep_.columns()),
        unpermuted_(Vector<float>::Zero(padded(sweep_.rows))) {}

  // Runs until a path needs a scan. False if no path is left.
  bool advance() {
    while (engine_ || take_path()) {
      queue_.execution.check();
      if (plan_.advance(*engine_)) return true;
      if (plan_.end().status != Status::converged && plan_.took_strides()) {
        EntryOptions exactly = queue_.options;
        exactly.exact_entries = 0;
        begin(exactly);
      } else {
        queue_.results[path_] = {plan_.end(), std::move(engine_->entries)};
        queue_.execution.advance();
        engine_.reset();
      }
    }
    return false;
  }

  // Appends the two vectors that this path's scan multiplies the originals by.
  void offer(std::vector<const float*>& vectors) {
    const float* slope = engine_->screen().slope();
    for (Index i = 0; i < sweep_.rows; ++i) unpermuted_[permutation_[i]] = slope[i];
    vectors.insert(vectors.end(), {slope, unpermuted_.data()});
  }

  // Takes those two products, one after the other.
  void receive(const double* products) {
    double* rest = std::copy_n(products, sweep_.originals, engine_->screen().destination());
    std::copy_n(products + sweep_.originals + sweep_.covariates, sweep_.knockoffs(), rest);
  }

 private:
  bool take_path() {
    if ((path_ = queue_.next++) >= sweep_.paths()) return false;
    const Index response = path_ % sweep_.responses, rows = sweep_.rows;
    likelihood_.emplace(Response::of(sweep_.labels + response * rows, rows));
    for (Index j = 0; j < sweep_.columns(); ++j) l1_[j] = sweep_.factor(response, j);
    permutation_ = sweep_.permutations + path_ / sweep_.responses * rows;
    columns_.set_knockoffs(sweep_.covariates, permutation_);
    begin(queue_.options);
    return true;
  }

  void begin(const EntryOptions& options) {
    const Problem<float> problem{columns_,   *likelihood_,
                                 l1_.data(), queue_.no_ridge.data(),
                                 nullptr,    kCovariateRidge / double(sweep_.rows)};
    engine_.emplace(problem, tableau_, queue_.execution);
    plan_ = SweepPlan<SweepEngine>(options);
  }

  PathQueue& queue_;
  const Sweep& sweep_;
  Columns<float> columns_;
  Tableau tableau_;
  std::vector<double> l1_;
  Vector<float> unpermuted_;
  Index path_ = 0;
  const std::int32_t* permutation_ = nullptr;
  std::optional<Likelihood<float>> likelihood_;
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
  const Sweep& sweep = queue.sweep;
  Columns<float> design({sweep.design, sweep.rows, sweep.originals});
  std::list<Slot> slots;
  for (Index k = 0; k < count; ++k) slots.emplace_back(queue);
  std::vector<const float*> vectors;
  Vector<double> products(2 * count * sweep.originals);
  for (;; vectors.clear()) {
    for (auto slot = slots.begin(); slot != slots.end();) {
      slot = slot->advance() ? std::next(slot) : slots.erase(slot);
    }
    if (slots.empty()) return;
    for (Slot& slot : slots) slot.offer(vectors);
    design.products(vectors.data(), Index(vectors.size()), products.data(), queue.execution);
    Index k = 0;
    for (Slot& slot : slots) slot.receive(&products[2 * k++ * sweep.originals]);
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
