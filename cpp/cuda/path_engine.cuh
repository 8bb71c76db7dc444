// The engine of ordinal::Follower for one block. ordinal/event_engine.hpp describes the operations.
//
// Every thread of the block runs the follower on the same numbers, so all take the same branches.
#pragma once

#include "cuda/path_model.cuh"

namespace ordhinge::cuda {

class PathEngine : public PathModel {
  using NextEvent = ordinal::NextEvent;
  using Status = ordinal::Status;

 public:
  ORDHINGE_DEVICE explicit PathEngine(Index path) : PathModel(path) {}

  ORDHINGE_DEVICE int columns() const { return int(work.sweep.columns()); }
  ORDHINGE_DEVICE bool full() const { return full_; }
  ORDHINGE_DEVICE bool model_is_stale() const { return false; }
  ORDHINGE_DEVICE Index n_entries() const { return tally_.entries; }
  ORDHINGE_DEVICE const ordinal::Entry& entry(Index k) const { return work.entries[k]; }

  ORDHINGE_DEVICE Status fit_null() {
    thresholds_ = size_ = int(largest(0, rows_, [&](int i) { return labels_[i]; }));
    if (thresholds_ == 0 || thresholds_ + work.sweep.covariates >= work.capacity) {
      return Status::not_converged;
    }
    const auto in_class = [&](int k) { return [=](int i) { return float(labels_[i] == k); }; };
    sums(0, thresholds_ + 1, rows_, in_class,
         [&](int k, float count) { work.shares[k] = count / float(rows_); });
    each(0, thresholds_, [&](int j) {
      double below = 0;
      for (int k = 0; k <= j; ++k) below += work.shares[k];
      work.members[j] = {};
      work.members[j].value = ordinal::Logit::quantile(below);
    });
    each(0, columns(), [&](int j) { work.held[j] = work.entered[j] = false; });
    add_members([&](int j) { return work.sweep.factor(response_, j) == 0; }, 0);
    active_ = size_;
    double residual = kInfinity;
    for (int iteration = 0; iteration < 100; ++iteration) {
      evaluate();
      refresh(0);
      if (residual < 10 * Noise::gradient) return Status::converged;
      residual = correct(0);
    }
    return Status::not_converged;
  }

  ORDHINGE_CALLED double outside_entry() const {
    return largest(0, columns(), [&](int j) { return nearness(j); });
  }

  ORDHINGE_DEVICE void begin_batch(Index most) {
    drop_candidates();
    add_candidates(0, most);
    start_active_ = active_, start_tally_ = tally_;
    each(0, size_, [&](int m) { work.saved[m] = work.members[m]; });
  }

  ORDHINGE_DEVICE void repeat_batch(double floor, Index most) {
    forget_entries();
    active_ = start_active_;
    each(0, size_, [&](int m) { work.members[m] = work.saved[m]; });
    const int before = size_;
    add_candidates(floor, most);
    each(before, size_, [&](int m) { work.saved[m] = work.members[m]; });
    evaluate();
    refresh(0);
    update_candidates();
  }

  ORDHINGE_DEVICE ordinal::Tally record(Index who, double penalty) {
    const double radius =
        total(thresholds_, active_, [&](int m) { return work.members[m].radius(); });
    record_each(active_, size_, [&](int m, ordinal::Entry& found) {
      const Member& member = work.members[m];
      found = {member.column, penalty, radius, member.vertex_sign()};
      return m == who || member.ties(penalty, Noise::tie);
    });
    return tally_;
  }

  ORDHINGE_DEVICE void admit(Index who, double sign) {
    full_ |= active_ == work.capacity;
    if (full_) return;
    each(0, 1, [&](int) {
      work.members[who].sign = sign;
      swap_members(int(who), active_);
    });
    append(active_++);
  }

  // Variables seldom leave, so the model is simply built again.
  ORDHINGE_DEVICE void drop(Index who, double penalty) {
    each(0, 1, [&](int) {
      work.members[who].leave(penalty);
      swap_members(int(who), active_ - 1);
    });
    --active_;
    refresh(penalty);
  }

  ORDHINGE_CALLED double find_tangent(double most) {
    each(0, active_, [&](int m) { work.rates[m] = work.members[m].penalty_slope(); });
    solve(work.rates, active_);
    const double score_rate = slope_change(work.rates, work.slope_rate);
    const double reach =
        ordinal::safe_share(work.members, thresholds_, work.rates, score_rate, most);
    member_products(work.slope_rate, active_, size_,
                    [&](int m, float sum) { work.rates[m] = sum; });
    return reach;
  }

  ORDHINGE_DEVICE NextEvent predict(double penalty, double most) const {
    NextEvent event{most};
    for (int m = thresholds_ + int(threadIdx.x); m < size_; m += int(blockDim.x)) {
      if (m < active_) {
        event.watch_exit(m, work.members[m], work.rates[m]);
      } else {
        event.watch_entry(m, work.members[m], work.rates[m], penalty, Noise::rate);
      }
    }
    return first_of(event);
  }

  ORDHINGE_DEVICE void slide(double fall) {
    each(0, size_, [&](int m) {
      (m < active_ ? work.members[m].value : work.members[m].gradient) += fall * work.rates[m];
    });
    each(0, rows_, [&](int i) { work.slope[i] += float(fall) * work.slope_rate[i]; });
  }

  ORDHINGE_CALLED double correct(double penalty) {
    const double residual = largest(0, active_, [&](int m) {
      work.steps[m] = -work.members[m].residual(penalty);
      return work.members[m].as_penalty(work.steps[m]);
    });
    solve(work.steps, active_);
    const double score_change = slope_change(work.steps, work.slope_step);
    const double share =
        ordinal::safe_share(work.members, thresholds_, work.steps, score_change, 1);
    each(0, rows_, [&](int i) { work.slope[i] += float(share) * work.slope_step[i]; });
    each(0, active_, [&](int m) { work.members[m].value += share * work.steps[m]; });
    update_candidates();
    return share == 1 && score_change < kInfinity ? residual : kInfinity;
  }

 protected:
  ORDHINGE_DEVICE static NextEvent first_of(NextEvent event) {
    return reduce(event, [](NextEvent a, NextEvent b) { return b.fall < a.fall ? b : a; });
  }

  // Records the entry that find(k, entry) writes, where that returns true and the column is new.
  template <class Find>
  ORDHINGE_DEVICE void record_each(int begin, int end, Find&& find) {
    const int before = int(tally_.entries);
    const auto is_new = [&](int k) {
      ordinal::Entry found;
      return find(begin + k, found) && !work.entered[found.column];
    };
    const int count = gather(end - begin, is_new, [&](int place, int k) {
      if (before + place >= work.room) return;
      find(begin + k, work.entries[before + place]);
      work.entered[work.entries[before + place].column] = true;
    });
    tally_.entries = before + count < work.room ? before + count : work.room;
    tally_.knockoffs += Index(total(before, int(tally_.entries), [&](int k) {
      return work.entries[k].column >= work.sweep.originals;
    }));
    full_ |= tally_.entries == work.room;
  }

  // Of the entries, keeps those from before this batch or stride.
  ORDHINGE_DEVICE void forget_entries() {
    each(int(start_tally_.entries), int(tally_.entries),
         [&](int k) { work.entered[work.entries[k].column] = false; });
    tally_ = start_tally_;
  }

  ORDHINGE_DEVICE void drop_candidates() {
    each(active_, size_, [&](int m) { work.held[work.members[m].column] = false; });
    size_ = active_;
  }

  ORDHINGE_DEVICE bool is_outside(int j) const {
    return !work.held[j] && work.sweep.factor(response_, j) == 1;
  }

  // The penalty at which a column outside the set would enter now; -1 for any other column.
  ORDHINGE_DEVICE double nearness(int j) const {
    return is_outside(j) ? std::fabs(work.gradient[j]) : -1;
  }

  ORDHINGE_CALLED void add_candidates(double floor, Index most) {
    const double cut = ordinal::candidate_cut(floor, outside_entry(), most, [&](double from) {
      return Index(total(0, columns(), [&](int j) { return nearness(j) >= from; }));
    });
    add_members([&](int j) { return nearness(j) >= cut; }, 1);
  }

  template <class Test>
  ORDHINGE_DEVICE void add_members(Test&& test, double l1) {
    size_ += gather(columns(), test, [&](int place, int j) {
      if (size_ + place >= work.room) return;
      Member& member = work.members[size_ + place] = {};
      member.column = j, member.l1 = l1, member.gradient = l1 > 0 ? work.gradient[j] : 0;
      work.held[j] = true;
    });
    if (size_ > work.room) size_ = work.room, full_ = true;
  }

  ORDHINGE_DEVICE void update_candidates() {
    member_products(work.slope, active_, size_,
                    [&](int m, float sum) { work.members[m].gradient = sum; });
  }

  ORDHINGE_DEVICE void swap_members(int a, int b) {
    const Member moved = work.members[a];
    work.members[a] = work.members[b];
    work.members[b] = moved;
  }

  int size_ = 0, start_active_ = 0;
  ordinal::Tally tally_, start_tally_;
  bool full_ = false;
};

}  // namespace ordhinge::cuda
