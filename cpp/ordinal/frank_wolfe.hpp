// Fully corrective Frank-Wolfe for one penalty, on a working set.
//
// The vertex step activates the candidates with the largest gradients, each with the sign of its
// vertex of the l1 ball. The corrective step is a quasi-Newton step on the active vertices and the
// thresholds, which drops a vertex when its weight reaches zero. The gap certifies the point.
#pragma once

#include "ordinal/newton_model.hpp"
#include "ordinal/secant_memory.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
class FrankWolfe {
 public:
  FrankWolfe(const Problem<Scalar>& problem, Execution& execution, bool exact_model = false);

  // Fits the thresholds and the unpenalised variables. Every other call comes after this one.
  Status fit_null(double tolerance);

  // Moves to the optimum over the working set. The gradient of every member is current before and
  // after. Once the penalty has been 0, it must stay so.
  // Given `forecast`, the gradient expected there for each column, it takes its first vertices
  // from that: the present gradient would bring in many that never enter.
  Status solve(double penalty, double tolerance, const double* forecast = nullptr);

  // Activates, free of any sign, every column that is in the problem and for which test(j) holds.
  template <class Test>
  void release(Test&& test) {
    set.drop_candidates();
    for (Index i = set.thresholds; i < set.active; ++i) {
      if (test(set[i].column)) set[i].sign = 0;
    }
    for (Index j = 0; j < set.problem.columns.size(); ++j) {
      if (set.holds(j) || set.problem.l1[j] == kInfinity || !test(j)) continue;
      set.add_candidate(j, 0);
      set.activate(set.size() - 1);
    }
  }

  // Evaluates the set and rebuilds the model, after `release` or a change of the offset.
  void restart(double penalty);

  void restore(const Snapshot& point);

  // Solves a problem with no l1 term. Under separation the gradient vanishes but the steps do
  // not, so this also waits for a small step.
  Status solve_unpenalised(double tolerance);

  // The larger of the gap and the worst optimality residual, over the first `count` members.
  double error(double penalty, Index count) const;

  WorkingSet<Scalar> set;
  NewtonModel<Scalar> model;

 private:
  void remember_last_point(double penalty);
  bool add_vertices(double penalty, double tolerance);
  bool correct(double penalty);
  Index plan_step(double penalty);
  void extend();
  void refresh(double penalty);

  SecantMemory memory_;
  std::vector<double> direction_, change_;
  std::vector<std::pair<double, Index>> vertices_;
  bool anchored_ = false;   // whether the members' anchors are those of the last point
  double last_change_ = 0;  // of a score or threshold, in the last corrective step
};

}  // namespace ordhinge::ordinal
