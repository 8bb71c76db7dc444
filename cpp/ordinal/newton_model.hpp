// A quadratic model of the objective in the active parameters.
//
// The rows' curvature is frozen at the last refresh, and variables that enter later use the frozen
// values too. So the model is always the exact Hessian of some earlier point, and positive
// definite. Solvers refresh it once the iterations lost to its age have cost as much as a refresh.
#pragma once

#include "ordinal/inverse_factor.hpp"
#include "ordinal/working_set.hpp"

namespace ordhinge::ordinal {

// A copy of the active members, to return to.
using Snapshot = std::vector<Member>;

template <class Scalar>
class NewtonModel {
 public:
  // Unless it must be `exact`, the Hessian is taken as diagonal, once the columns are centred, if
  // they are sparse, very many, or more than the rows.
  NewtonModel(WorkingSet<Scalar>& set, bool exact);

  // Freezes the curvature at the set's scores.
  void refresh(double penalty);

  // Counts `iterations` as lost, and says whether a refresh is now due.
  bool waste(double iterations);

  // Says whether a point that has taken so many `iterations` would have been cheaper with the whole
  // Hessian. If so, the next refresh builds it.
  bool outgrown(int iterations);

  // Has the next refresh build the whole Hessian of the present active members. False if it is
  // whole already, or they are too many.
  bool make_whole();

  // Has a diagonal model solve with the whole Hessian after all, by conjugate gradients, until this
  // share of the residual is left. At 1, it goes back to the diagonal alone.
  void iterate_to(double share) { residual_share_ = share; }

  // Takes in the members that the set has activated since the last call. Each new Hessian column,
  // down to its diagonal, goes to `observe` if given.
  using Observer = std::function<void(const double* column)>;
  void extend(const Observer& observe = {});

  // Whether the others explain the last column taken in, but for about what damping hides.
  bool last_is_twin() const { return unexplained_ < 30 * kDamping<double>; }

  void deactivate(Index position);
  Index size() const { return factor_.size() + Index(diagonal_.size()); }
  bool diagonal() const { return !diagonal_.empty(); }

  // Replaces x[0 .. set.active) with the inverse Hessian times it.
  void solve(double* x);

  // Writes the change of the rows' slopes when the active parameters change by `direction`, and
  // returns the largest change of a score.
  double slope_change(const double* direction, Scalar* out);

  Snapshot snapshot() const { return {&set_[0], &set_[0] + set_.active}; }

  // Makes `point` the active members, and evaluates it.
  void restore(const Snapshot& point);

 private:
  struct Diagonal {
    double curve, centre;  // of the centred column, and its mean, both weighted by the curvature
  };

  double refresh_cost(double factored) const;  // in iterations
  double ridge(Index position) const;
  void extend_dense(Index end, const Observer& observe);
  void extend_diagonal();
  void solve_diagonal(double* x);
  void multiply(const double* x, double* out);  // by the whole Hessian
  Index most_factored() const;

  WorkingSet<Scalar>& set_;
  const Likelihood<Scalar>& likelihood_;
  Index dense_limit_;  // of the active parameters
  double residual_share_ = 1;
  Curvature<Scalar> curvature_;
  std::vector<double> band_;        // the thresholds' Hessian
  InverseFactor<Scalar> factor_;    // of the leading parameters
  std::vector<Diagonal> diagonal_;  // of the rest
  Vector<Scalar> row_curves_;       // for those; empty until they need it
  double total_curve_ = 0;
  std::vector<double> columns_, changes_;
  double penalty_ = 0, wasted_ = 0, unexplained_ = 1;
};

}  // namespace ordhinge::ordinal
