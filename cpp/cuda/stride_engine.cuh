// The engine of ordinal::Strider for one block. ordinal/stride_engine.hpp describes the operations,
// and ordinal/tableau.hpp the tableau, which takes the place of the model's factor.
#pragma once

#include "cuda/path_engine.cuh"
#include "ordinal/strides.hpp"

namespace ordhinge::cuda {

// work.saved holds the active members as they were at the stride's start.
class StrideEngine : public PathEngine {
  using Motion = ordinal::Motion;
  using NextEvent = ordinal::NextEvent;
  using Stride = ordinal::Stride;

 public:
  using Strides = StrideEngine;
  using PathEngine::PathEngine;

  ORDHINGE_DEVICE Strides& strides() { return *this; }

  ORDHINGE_DEVICE void hand_over() {
    evaluate();
    for (int k = 0; k < 2; ++k) remember(entry(n_entries() - 1).radius);
  }

  ORDHINGE_CALLED Index begin_stride(const Stride& stride, double floor) {
    drop_candidates();
    add_reaching(floor, [&](int j) {
      return stride.forecast(work.start_gradient[j], work.earlier_gradient[j]);
    });
    return size_ - active_;
  }

  ORDHINGE_CALLED bool build(const Stride& stride) {
    const auto moved = [&](int j) { return work.saved[j].value - work.earlier_thresholds[j]; };
    double lean = stride.lean;
    for (int j = 1; j < thresholds_; ++j) {
      const double width = work.saved[j].value - work.saved[j - 1].value;
      lean = ordinal::ordered_share(width, moved(j) - moved(j - 1), lean);
    }
    each(0, thresholds_,
         [&](int j) { work.members[j].value = work.saved[j].value + lean * moved(j); });
    each(0, rows_, [&](int i) {
      work.score[i] =
          work.start_score[i] + float(lean) * (work.start_score[i] - work.earlier_score[i]);
    });
    freeze_curvature();
    scale_ = total(0, rows_, [&](int i) { return work.curve_upper[i] + work.curve_lower[i]; });
    if (!add_hessian(0)) return false;
    each(0, size_, [&](int m) {
      if (m >= active_)
        return start_candidate(m, stride, work.start_gradient[work.members[m].column]);
      work.first_state[m] = float(work.saved[m].value * scale_);
      work.drift[m] = float(work.saved[m].residual(stride.high));
    });
    settle();
    return true;
  }

  ORDHINGE_DEVICE void begin_trace(const Stride& stride) {
    forget_entries();
    pending_ = 0;
    const auto sign = [&](int m) { return m < active_ ? float(work.saved[m].sign) : 0.0f; };
    each(0, size_,
         [&](int m) { work.solving[m] = work.drift[m] / float(stride.fall()) - sign(m); });
    each(0, size_, [&](int m) {
      float rate = m < active_ ? 0 : -work.solving[m];
      for (int k = 0; k < active_; ++k) rate += cell(m, k) * work.solving[k];
      work.motions[m] = {work.first_state[m], rate, sign(m)};
      work.diagonal[m] = cell(m, m);
    });
  }

  ORDHINGE_DEVICE NextEvent advance(double penalty, double most) {
    NextEvent event{most};
    for (int m = int(threadIdx.x); m < size_; m += int(blockDim.x)) {
      const Motion motion = work.motions[m];
      const bool open = work.diagonal[m] > work.least_diagonal[m];
      const float fall = motion.event(open, float(penalty), float(most));
      if (fall < event.fall) event = {fall, m, open ? motion.side(float(most)) : 0};
    }
    event = first_of(event);
    each(0, size_,
         [&](int m) { work.motions[m].state += float(event.fall) * work.motions[m].rate; });
    return event;
  }

  ORDHINGE_DEVICE void enter(Index who, double penalty) {
    const double reached = radius();
    record_each(active_, size_, [&](int m, ordinal::Entry& found) {
      const float state = work.motions[m].state;
      found = {work.members[m].column, penalty, reached, state > 0 ? 1.0 : -1.0};
      const bool ties = std::fabs(std::fabs(state) - penalty) <= Noise::tie * penalty;
      return !is_active(m) && (m == who || ties);
    });
  }

  ORDHINGE_DEVICE bool turn(const NextEvent& event, double penalty) {
    if (pending_ == work.capacity || full_) return false;
    const int who = int(event.who);
    Motion turned = work.motions[who];
    const float force = turned.turn(float(event.sign), pivot(who), float(penalty));
    each(0, size_, [&](int m) {
      work.motions[m].rate -= force * work.solving[m];
      if (m == who) work.motions[m] = turned;
    });
    return true;
  }

  ORDHINGE_CALLED double correct_drift(const Stride& stride) {
    each(0, size_,
         [&](int m) { work.members[m].value = is_active(m) ? work.motions[m].state / scale_ : 0; });
    const auto crossed = [&](int j) {
      return !(work.members[j].value > work.members[j - 1].value);
    };
    if (total(1, thresholds_, crossed) > 0) return kInfinity;
    evaluate_first(size_);
    const double squares = total(0, size_, [&](int m) {
      const Motion motion = work.motions[m];
      const double mismatch =
          work.members[m].gradient + (is_active(m) ? stride.low * motion.sign : motion.state);
      work.drift[m] += float(ordinal::kDriftGain * mismatch);
      return mismatch * mismatch;
    });
    return std::sqrt(squares / size_);
  }

  ORDHINGE_CALLED bool widen(const Stride& stride, double floor) {
    const int begin = size_;
    add_reaching(floor, [&](int j) { return work.gradient[j]; });
    if (size_ == begin) return true;
    if (!add_hessian(begin)) return false;
    each(begin, size_, [&](int m) {
      double gradient = work.gradient[work.members[m].column];
      for (int k = 0; k < begin; ++k) {
        const double start = k < active_ ? work.saved[k].value : 0;
        gradient -= cell(m, k) * (work.members[k].value - start) * scale_;
      }
      start_candidate(m, stride, gradient);
    });
    for (int j = begin; j < size_; ++j) settle_late(j);
    return true;
  }

  ORDHINGE_DEVICE Index end_stride(const Stride& stride) {
    const double reached = radius();
    record_each(int(work.sweep.covariates), columns(), [&](int j, ordinal::Entry& found) {
      if (!(std::fabs(work.gradient[j]) > stride.low) || work.sweep.factor(response_, j) != 1) {
        return false;
      }
      found = stride.interpolate(j, work.start_gradient[j], work.gradient[j], radius_, reached);
      return true;
    });
    active_ = size_ = int(once([&] {
      Index kept = thresholds_;
      for (int m = thresholds_; m < size_; ++m) {
        work.members[m].sign = work.motions[m].sign;
        work.held[work.members[m].column] = is_active(m);
        if (is_active(m)) work.members[kept++] = work.members[m];
      }
      return kept;
    }));
    remember(reached);
    return n_entries();
  }

 private:
  static constexpr int kBatch = 32;  // pivots whose outer products are subtracted together

  ORDHINGE_DEVICE float& cell(int row, int column) const {
    return work.factor[column * work.capacity + row];
  }

  ORDHINGE_DEVICE bool is_active(int m) const {
    return work.motions[m].sign != 0 || work.members[m].l1 == 0;
  }

  ORDHINGE_DEVICE double radius() const {
    return total(0, size_, [&](int m) { return work.motions[m].state * work.motions[m].sign; }) /
           scale_;
  }

  ORDHINGE_DEVICE void remember(double radius) {
    each(0, active_, [&](int m) {
      if (m < thresholds_) work.earlier_thresholds[m] = work.saved[m].value;
      work.saved[m] = work.members[m];
    });
    each(int(work.sweep.covariates), columns(), [&](int j) {
      work.earlier_gradient[j] = work.start_gradient[j], work.start_gradient[j] = work.gradient[j];
    });
    each(0, rows_, [&](int i) {
      work.earlier_score[i] = work.start_score[i], work.start_score[i] = work.score[i];
    });
    radius_ = radius, start_tally_ = tally_;
  }

  template <class Gradient>
  ORDHINGE_DEVICE void add_reaching(double floor, Gradient&& gradient) {
    add_members([&](int j) { return is_outside(j) && std::fabs(gradient(j)) >= floor; }, 1);
  }

  // `unexplained` is its gradient, less what the Hessian accounts for since the stride's start.
  ORDHINGE_DEVICE void start_candidate(int m, const Stride& stride, double unexplained) const {
    work.first_state[m] = float(-stride.inside(work.start_gradient[work.members[m].column]));
    work.drift[m] = float(unexplained) + work.first_state[m];
  }

  // Writes the Hessian's rows and columns from `begin` on, if they fit.
  ORDHINGE_CALLED bool add_hessian(int begin) {
    full_ |= size_ > work.capacity;
    for (int m = begin; m < size_ && !full_; ++m) {
      hessian_column(m, work.steps);
      each(0, m + 1, [&](int k) {
        double value = work.steps[k] / scale_;
        if (k == m) {
          value += ordinal::damping<float>(value);
          work.least_diagonal[m] = ordinal::kLeastUnexplained * float(value);
        }
        cell(k, m) = cell(m, k) = float(value);
      });
    }
    return !full_;
  }

  // Pivots on j. Leaves its column from before that in work.solving, and returns its diagonal
  // entry.
  ORDHINGE_CALLED float pivot(int j) {
    const float value = work.diagonal[j];
    __syncthreads();
    each(0, size_, [&](int m) {
      const float sum = m == j ? value : current(m, j);
      work.solving[m] = sum;
      work.diagonal[m] = m == j ? -1 / value : work.diagonal[m] - sum * sum / value;
      work.products[pending_ * work.capacity + m] = m != j ? sum : value > 0 ? sum - 1 : sum + 1;
      if (m == j) work.inverses[pending_] = 1 / value;
    });
    ++pending_;
    return value;
  }

  // A cell off the diagonal, after the pending pivots.
  ORDHINGE_DEVICE float current(int row, int column) const {
    float sum = cell(row, column);
    for (int k = 0; k < pending_; ++k) {
      const float* product = work.products + k * work.capacity;
      sum -= product[row] * product[column] * work.inverses[k];
    }
    return sum;
  }

  ORDHINGE_DEVICE void settle() {
    each(0, size_, [&](int m) { work.diagonal[m] = cell(m, m); });
    pending_ = 0;
    for (int j = 0; j < active_; ++j) {
      pivot(j);
      if (pending_ < kBatch && j + 1 < active_) continue;
      each(0, size_ * size_, [&](int k) {
        const int row = k % size_, column = k / size_;
        cell(row, column) = row == column ? work.diagonal[row] : current(row, column);
      });
      pending_ = 0;
    }
  }

  // Brings the Hessian's column j, which was added after `settle`, into the tableau.
  ORDHINGE_DEVICE void settle_late(int j) {
    each(0, active_, [&](int k) { work.solving[k] = cell(k, j); });
    each(0, j, [&](int m) {
      float sum = m < active_ ? 0 : cell(m, j);
      for (int k = 0; k < active_; ++k) sum -= cell(m, k) * work.solving[k];
      cell(m, j) = cell(j, m) = sum;
    });
    const double explained = total(0, active_, [&](int k) { return work.solving[k] * cell(k, j); });
    each(0, 1, [&](int) { cell(j, j) -= float(explained); });
  }

  double scale_ = 1, radius_ = 0;
  int pending_ = 0;
};

}  // namespace ordhinge::cuda
