#include "ordinal/entries.hpp"

#include "ordinal/event_engine.hpp"

namespace ordhinge::ordinal {

EntryResult find_entries(const Problem<double>& problem, const EntryOptions& options,
                         Execution& execution) {
  EventEngine<double> engine(problem, execution);
  Follower<EventEngine<double>> follower(options);
  while (follower.advance(engine)) {
    execution.check();
    engine.screen().compute();
  }
  return {follower.end, std::move(engine.entries)};
}

}  // namespace ordhinge::ordinal
