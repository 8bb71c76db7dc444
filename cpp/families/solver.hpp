// Proximal Newton steps on a working set (Lee, Sun and Saunders 2014), for any Objective. Without a
// penalty this is Newton's method.
#pragma once

#include <optional>

#include "families/objective.hpp"
#include "support/parallel.hpp"

namespace ordhinge::families {

constexpr Index kMaxWorkingSet = 8000;

enum class Outcome { converged, not_converged, separation };

class Solver {
 public:
  // `blocks` cover the coefficients in order, and give their penalties for a penalty of 1.
  Solver(Objective& objective, std::vector<Block> blocks, Eigen::VectorXd start, double tolerance,
         Execution& execution);

  // Moves to the minimum, from wherever the last call ended. An infinite penalty holds all that is
  // penalised where it is.
  Outcome solve(double penalty);

  // After solve(infinity), the penalty at which the first block leaves zero. Ridge never holds a
  // block there, so it counts as a lasso of a thousandth of its strength.
  double entry_penalty() const;

  const Eigen::VectorXd& values() const { return values_; }
  double loss() const { return loss_; }

 private:
  Block scaled(Block block, double penalty) const;
  bool admit(double penalty, double screen);
  Outcome descend(double penalty);
  void update_hessian(const Subset& subset);

  Objective& objective_;
  std::vector<Block> blocks_;
  std::vector<char> working_;
  Subset movable_;                     // all coefficients that some penalty lets move
  Eigen::VectorXd values_, gradient_;  // the gradient is in the coefficients, as of the last check
  double loss_, tolerance_, last_penalty_ = kInfinity;
  bool separated_ = false;
  std::optional<Profiled> hessian_;  // the last that was worked out, and its coefficients
  Subset hessian_subset_;
  Execution& execution_;
};

}  // namespace ordhinge::families
