// The engine of Strider on the CPU. Every l1 factor must be 0, 1 or infinite, as in a sweep.
#pragma once

#include "ordinal/screen.hpp"
#include "ordinal/strides.hpp"
#include "ordinal/tableau.hpp"

namespace ordhinge::ordinal {

// Members keep their places during a stride, so the set's active ones are those of its start.
class StrideEngine {
 public:
  // Takes over at the last of `entries`, where the screen holds every column's gradient.
  StrideEngine(WorkingSet<float>& set, Screen<float>& screen, Tableau& tableau,
               std::vector<Entry>& entries);

  bool full() const { return false; }  // whether the workspace has run out

  // Takes as candidates the columns whose gradient is forecast to reach `floor`, and counts them.
  Index begin_stride(const Stride& stride, double floor);

  // Builds the model: the members' Hessian, pivoted on the active ones. False if it does not fit.
  bool build(const Stride& stride);

  // Returns to the stride's start, and forgets the entries of the last trace.
  void begin_trace(const Stride& stride);

  // Moves to the next event, or by a fall of `most` if there is none before that.
  NextEvent advance(double penalty, double most);

  // Records the candidate that enters, and all that tie with it.
  void enter(Index who, double penalty);

  // Makes the event happen. False if there is no room for more events.
  bool turn(const NextEvent& event, double penalty);

  // Evaluates the end of the trace, and moves the drift towards the true gradient there. Returns
  // the root mean square of the mismatch.
  double correct_drift(const Stride& stride);

  // After a scan there: the penalty below which a column outside the set should be active.
  double outside_entry() { return screen_.outside_entry(0); }

  // Adds to the model the columns whose gradient there reaches `floor`. False if they do not fit.
  bool widen(const Stride& stride, double floor);

  // Makes the end of the trace the next stride's start, and returns the number of entries.
  Index end_stride(const Stride& stride);

 private:
  struct Point {
    Vector<double> thresholds, gradient;  // the gradient is that of every column
    Vector<float> score;
    double radius;
  };

  void remember(double radius);
  template <class Gradient>
  void add_candidates(double floor, Gradient&& gradient);
  const double* find_curvature(double lean);
  const float* data(Index position) const;
  Motion motion(Index position) const {
    return {state_[position], rate_[position], sign_[position]};
  }
  double radius() const { return (state_ * sign_).sum() / scale_; }
  bool is_active(Index position) const { return sign_[position] != 0 || set_[position].l1 == 0; }

  WorkingSet<float>& set_;
  Screen<float>& screen_;
  Tableau& tableau_;
  std::vector<Entry>& entries_;
  std::size_t kept_;  // the entries from before this stride
  std::vector<char> entered_;
  Point start_, earlier_;  // of this stride and the last

  // The Hessian is X' W X / scale_ outside the thresholds' block, which keeps its diagonal near 1.
  // Values in the model are multiplied by scale_ to match.
  Curvature<float> curvature_;
  Vector<float> weights_, couplings_;  // W / scale_, and a column of X for each threshold
  std::vector<const float*> data_;     // each member's column of X
  double scale_ = 1;

  Vector<float> first_state_, drift_, least_diagonal_;  // these and the next have a value a member
  Vector<float> state_, rate_, sign_, scratch_;
};

}  // namespace ordhinge::ordinal
