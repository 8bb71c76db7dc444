// The parameters that a solver is working on, and the loss's gradient in them.
#pragma once

#include <vector>

#include "ordinal/design.hpp"
#include "ordinal/likelihood.hpp"
#include "ordinal/steps.hpp"

namespace ordhinge::ordinal {

template <class Scalar>
struct Problem {
  Matrix<Scalar>& columns;
  const Likelihood<Scalar>& likelihood;
  const double* l1;  // a value a column; infinite for one that is left out
  const double* l2;
  const Scalar* offset = nullptr;  // padded
  double free_ridge = 0;           // keeps unpenalised coefficients finite under separation
};

struct Member : Parameter {
  Index column = -1;                               // -1 for a threshold
  double start = 0, start_residual = 0, step = 0;  // of the move that a solver is making
  double anchor = 0, anchor_gradient = 0;          // where the solver began its last point
};

// Members are ordered: thresholds, active variables, then candidates, whose value is 0.
template <class Scalar>
class WorkingSet {
 public:
  // Starts from the thresholds that fit a zero score.
  WorkingSet(const Problem<Scalar>& problem, Execution& execution);

  Member& operator[](Index position) { return members_[position]; }
  const Member& operator[](Index position) const { return members_[position]; }
  Index size() const { return Index(members_.size()); }
  bool holds(Index column) const { return held_[column]; }
  Index find(Index column) const;

  void add_candidate(Index column, double gradient);
  void drop_candidates();
  void activate(Index position);    // it becomes the last active member
  void deactivate(Index position);  // it becomes the first candidate

  // Keeps the thresholds and the variables that pass test(member), all as active members.
  template <class Test>
  void retain(Test&& test) {
    active = thresholds;
    for (Index i = thresholds; i < size(); ++i) {
      if (test(members_[i])) activate(i);
    }
    drop_candidates();
  }

  // Recomputes `score`, `slope` and the gradient of the first `count` members, from their values.
  // Returns the largest change of a score.
  double evaluate(Index count);

  // The gradient of the candidates, from `slope`.
  void update_candidates();

  // out[k] = candidate k's column . vector
  void candidate_products(const Scalar* vector, double* out);

  // Fills `curvature` at `score`, and returns the thresholds' Hessian as Likelihood::curves does.
  const double* find_curvature(Curvature<Scalar>& curvature);

  // Adds the Hessian's columns for the variables at positions [begin, end), each at least down to
  // its diagonal, to out[(position - begin) * end ...].
  void add_hessian_columns(const Curvature<Scalar>& curvature, Index begin, Index end, double* out);

  double loss();  // at `score`
  const double* threshold_values();

  // The columns of the variables at positions [begin, end).
  ColumnList columns(Index begin, Index end) const {
    return {columns_.data() + begin, end - begin};
  }

  // Calls body(panel, sums) for each panel of rows, on the threads if `width` columns are worth
  // it, and returns the total of the `count` sums, added in an order that no thread count changes.
  template <class Body>
  double* sum_panels(Index width, Index count, Body&& body) {
    const Matrix<Scalar>& matrix = problem.columns;
    const Index rows = score.size(), panel = matrix.panel_rows();
    const Index chunk = panel * ceil_div(std::max(2 * kBlockRows, ceil_div(rows, 64)), panel);
    const Index chunks = ceil_div(rows, chunk), stride = padded(count);
    sums_.assign(chunks * stride, 0.0);
    const auto task = [&](Index k, int) {
      matrix.for_each_panel({k * chunk, std::min(rows, (k + 1) * chunk)},
                            [&](Rows part) { body(part, sums_.data() + k * stride); });
    };
    const double work = double(width) * matrix.column_cost() + double(32 * rows);
    execution.for_each(chunks, task, work > kTaskProducts / 2);
    for (Index k = 1; k < chunks; ++k) {
      for (Index i = 0; i < count; ++i) sums_[i] += sums_[k * stride + i];
    }
    return sums_.data();
  }

  const Problem<Scalar> problem;
  Execution& execution;
  const Index thresholds;
  Index active;                 // members, thresholds included
  Vector<Scalar> score, slope;  // each row's score, and the loss's derivative in it

 private:
  std::vector<Member> members_;
  std::vector<Index> columns_;  // each member's column
  std::vector<char> held_;
  std::vector<double> values_, sums_, changes_;
};

}  // namespace ordhinge::ordinal
