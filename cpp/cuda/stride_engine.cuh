// The engine of ordinal::Strider for one block. ordinal/stride_engine.hpp describes the operations,
// and ordinal/tableau.hpp the tableau, which takes the place of the model's factor.
#pragma once

#include "cuda/path_engine.cuh"
#include "ordinal/strides.hpp"

namespace ordhinge::cuda {

// w_.saved holds the active members as they were at the stride's start.
class StrideEngine : public PathEngine {
  using Motion = ordinal::Motion;
  using NextEvent = ordinal::NextEvent;
  using Stride = ordinal::Stride;

 public:
  using PathEngine::PathEngine;

  ORDHINGE_DEVICE StrideEngine& hand_over() {
    evaluate();
    for (int k = 0; k < 2; ++k) remember(entry(n_entries() - 1).radius);
    return *this;
  }

  ORDHINGE_DEVICE Index begin_stride(const Stride& stride, double floor) {
    drop_candidates();
    add_reaching(floor, [&](int j) {
      return stride.forecast(w_.start_gradient[j], w_.earlier_gradient[j]);
    });
    return size_ - active_;
  }

  ORDHINGE_CALLED bool build(const Stride& stride) {
    const auto moved = [&](int j) { return w_.saved[j].value - w_.earlier_thresholds[j]; };
    double lean = stride.lean;
    for (int j = 1; j < thresholds_; ++j) {
      const double width = w_.saved[j].value - w_.saved[j - 1].value;
      lean = ordinal::ordered_share(width, moved(j) - moved(j - 1), lean);
    }
    each(0, thresholds_, [&](int j) { w_.members[j].value = w_.saved[j].value + lean * moved(j); });
    each(0, rows_, [&](int i) {
      w_.score[i] = w_.start_score[i] + float(lean) * (w_.start_score[i] - w_.earlier_score[i]);
    });
    freeze_curvature();
    scale_ = total(0, rows_, [&](int i) { return w_.curve_upper[i] + w_.curve_lower[i]; });
    if (!add_hessian(0)) return false;
    each(0, size_, [&](int m) {
      if (m >= active_) return start_candidate(m, stride, w_.start_gradient[w_.members[m].column]);
      w_.first_state[m] = float(w_.saved[m].value * scale_);
      w_.drift[m] = float(w_.saved[m].residual(stride.high));
    });
    settle();
    return true;
  }

  ORDHINGE_DEVICE void begin_trace(const Stride& stride) {
    forget_entries();
    pending_ = 0;
    const auto sign = [&](int m) { return m < active_ ? float(w_.saved[m].sign) : 0.0f; };
    each(0, size_, [&](int m) { w_.solving[m] = w_.drift[m] / float(stride.fall()) - sign(m); });
    each(0, size_, [&](int m) {
      float rate = m < active_ ? 0 : -w_.solving[m];
      for (int k = 0; k < active_; ++k) rate += cell(m, k) * w_.solving[k];
      w_.motions[m] = {w_.first_state[m], rate, sign(m)};
      w_.diagonal[m] = cell(m, m);
    });
  }

  ORDHINGE_DEVICE NextEvent advance(double penalty, double most) {
    NextEvent event{most};
    for (int m = int(threadIdx.x); m < size_; m += int(blockDim.x)) {
      const Motion motion = w_.motions[m];
      const bool open = w_.diagonal[m] > w_.least_diagonal[m];
      const float fall = motion.event(open, float(penalty), float(most));
      if (fall < event.fall) event = {fall, m, open ? motion.side(float(most)) : 0};
    }
    event = first_of(event);
    each(0, size_, [&](int m) { w_.motions[m].state += float(event.fall) * w_.motions[m].rate; });
    return event;
  }

  ORDHINGE_DEVICE void enter(Index who, double penalty) {
    const double reached = radius();
    record_each(active_, size_, [&](int m, ordinal::Entry& found) {
      const float state = w_.motions[m].state;
      found = {w_.members[m].column, penalty, reached, state > 0 ? 1.0 : -1.0};
      const bool ties = std::fabs(std::fabs(state) - penalty) <= Noise::tie * penalty;
      return !is_active(m) && (m == who || ties);
    });
  }

  ORDHINGE_DEVICE bool turn(const NextEvent& event, double penalty) {
    if (pending_ == w_.capacity || full_) return false;
    const int who = int(event.who);
    Motion turned = w_.motions[who];
    const float force = turned.turn(float(event.sign), pivot(who), float(penalty));
    each(0, size_, [&](int m) {
      w_.motions[m].rate -= force * w_.solving[m];
      if (m == who) w_.motions[m] = turned;
    });
    return true;
  }

  ORDHINGE_CALLED double correct_drift(const Stride& stride) {
    each(0, size_,
         [&](int m) { w_.members[m].value = is_active(m) ? w_.motions[m].state / scale_ : 0; });
    const auto crossed = [&](int j) { return !(w_.members[j].value > w_.members[j - 1].value); };
    if (total(1, thresholds_, crossed) > 0) return kInfinity;
    evaluate_first(size_);
    const double squares = total(0, size_, [&](int m) {
      const Motion motion = w_.motions[m];
      const double mismatch =
          w_.members[m].gradient + (is_active(m) ? stride.low * motion.sign : motion.state);
      w_.drift[m] += float(ordinal::kDriftGain * mismatch);
      return mismatch * mismatch;
    });
    return std::sqrt(squares / size_);
  }

  ORDHINGE_CALLED bool widen(const Stride& stride, double floor) {
    const int begin = size_;
    add_reaching(floor, [&](int j) { return w_.gradient[j]; });
    if (size_ == begin) return true;
    if (!add_hessian(begin)) return false;
    each(begin, size_, [&](int m) {
      double gradient = w_.gradient[w_.members[m].column];
      for (int k = 0; k < begin; ++k) {
        const double start = k < active_ ? w_.saved[k].value : 0;
        gradient -= cell(m, k) * (w_.members[k].value - start) * scale_;
      }
      start_candidate(m, stride, gradient);
    });
    for (int j = begin; j < size_; ++j) settle_late(j);
    return true;
  }

  ORDHINGE_DEVICE Index end_stride(const Stride& stride) {
    const double reached = radius();
    record_each(int(sweep_.covariates), columns(), [&](int j, ordinal::Entry& found) {
      if (!(std::fabs(w_.gradient[j]) > stride.low) || sweep_.factor(response_, j) != 1) {
        return false;
      }
      found = stride.interpolate(j, w_.start_gradient[j], w_.gradient[j], radius_, reached);
      return true;
    });
    active_ = size_ = int(once([&] {
      Index kept = thresholds_;
      for (int m = thresholds_; m < size_; ++m) {
        w_.members[m].sign = w_.motions[m].sign;
        w_.held[w_.members[m].column] = is_active(m);
        if (is_active(m)) w_.members[kept++] = w_.members[m];
      }
      return kept;
    }));
    remember(reached);
    return n_entries();
  }

 private:
  static constexpr int kBatch = 32;  // pivots whose outer products are subtracted together

  ORDHINGE_DEVICE float& cell(int row, int column) const {
    return w_.factor[column * w_.capacity + row];
  }

  ORDHINGE_DEVICE bool is_active(int m) const {
    return w_.motions[m].sign != 0 || w_.members[m].l1 == 0;
  }

  ORDHINGE_DEVICE double radius() const {
    return total(0, size_, [&](int m) { return w_.motions[m].state * w_.motions[m].sign; }) /
           scale_;
  }

  ORDHINGE_DEVICE void remember(double radius) {
    each(0, active_, [&](int m) {
      if (m < thresholds_) w_.earlier_thresholds[m] = w_.saved[m].value;
      w_.saved[m] = w_.members[m];
    });
    each(int(sweep_.covariates), columns(), [&](int j) {
      w_.earlier_gradient[j] = w_.start_gradient[j], w_.start_gradient[j] = w_.gradient[j];
    });
    each(0, rows_,
         [&](int i) { w_.earlier_score[i] = w_.start_score[i], w_.start_score[i] = w_.score[i]; });
    radius_ = radius, start_tally_ = tally_;
  }

  template <class Gradient>
  ORDHINGE_DEVICE void add_reaching(double floor, Gradient&& gradient) {
    add_members([&](int j) { return is_outside(j) && std::fabs(gradient(j)) >= floor; }, 1);
  }

  // `unexplained` is its gradient, less what the Hessian accounts for since the stride's start.
  ORDHINGE_DEVICE void start_candidate(int m, const Stride& stride, double unexplained) const {
    w_.first_state[m] = float(-stride.inside(w_.start_gradient[w_.members[m].column]));
    w_.drift[m] = float(unexplained) + w_.first_state[m];
  }

  // Writes the Hessian's rows and columns from `begin` on, if they fit.
  ORDHINGE_CALLED bool add_hessian(int begin) {
    full_ |= size_ > w_.capacity;
    for (int m = begin; m < size_ && !full_; ++m) {
      hessian_column(m, w_.steps);
      each(0, m + 1, [&](int k) {
        double value = w_.steps[k] / scale_;
        if (k == m) {
          value += ordinal::damping<float>(value);
          w_.least_diagonal[m] = ordinal::kLeastUnexplained * float(value);
        }
        cell(k, m) = cell(m, k) = float(value);
      });
    }
    return !full_;
  }

  // Pivots on j. Leaves its column from before that in w_.solving, and returns its diagonal entry.
  ORDHINGE_CALLED float pivot(int j) {
    const float value = w_.diagonal[j];
    __syncthreads();
    each(0, size_, [&](int m) {
      const float sum = m == j ? value : current(m, j);
      w_.solving[m] = sum;
      w_.diagonal[m] = m == j ? -1 / value : w_.diagonal[m] - sum * sum / value;
      w_.products[pending_ * w_.capacity + m] = m != j ? sum : value > 0 ? sum - 1 : sum + 1;
      if (m == j) w_.inverses[pending_] = 1 / value;
    });
    ++pending_;
    return value;
  }

  // A cell off the diagonal, after the pending pivots.
  ORDHINGE_DEVICE float current(int row, int column) const {
    float sum = cell(row, column);
    for (int k = 0; k < pending_; ++k) {
      const float* product = w_.products + k * w_.capacity;
      sum -= product[row] * product[column] * w_.inverses[k];
    }
    return sum;
  }

  ORDHINGE_DEVICE void settle() {
    each(0, size_, [&](int m) { w_.diagonal[m] = cell(m, m); });
    pending_ = 0;
    for (int j = 0; j < active_; ++j) {
      pivot(j);
      if (pending_ < kBatch && j + 1 < active_) continue;
      each(0, size_ * size_, [&](int k) {
        const int row = k % size_, column = k / size_;
        cell(row, column) = row == column ? w_.diagonal[row] : current(row, column);
      });
      pending_ = 0;
    }
  }

  // Brings the Hessian's column j, which was added after `settle`, into the tableau.
  ORDHINGE_DEVICE void settle_late(int j) {
    each(0, active_, [&](int k) { w_.solving[k] = cell(k, j); });
    each(0, j, [&](int m) {
      float sum = m < active_ ? 0 : cell(m, j);
      for (int k = 0; k < active_; ++k) sum -= cell(m, k) * w_.solving[k];
      cell(m, j) = cell(j, m) = sum;
    });
    const double explained = total(0, active_, [&](int k) { return w_.solving[k] * cell(k, j); });
    each(0, 1, [&](int) { cell(j, j) -= float(explained); });
  }

  double scale_ = 1, radius_ = 0;
  int pending_ = 0;
};

}  // namespace ordhinge::cuda
