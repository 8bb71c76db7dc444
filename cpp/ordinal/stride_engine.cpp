#include "ordinal/stride_engine.hpp"

namespace ordhinge::ordinal {

StrideEngine::StrideEngine(WorkingSet<float>& set, Screen<float>& screen, Tableau& tableau,
                           std::vector<Entry>& entries)
    : set_(set),
      screen_(screen),
      tableau_(tableau),
      entries_(entries),
      kept_(entries.size()),
      entered_(set.problem.columns.size(), false),
      curvature_(set.problem.likelihood.make_curvature()) {
  for (const Entry& entry : entries) entered_[entry.column] = true;
  set_.evaluate(set_.active);
  remember(entries.back().radius);
  earlier_ = start_;
}

void StrideEngine::remember(double radius) {
  start_.thresholds = Vector<double>::Map(set_.threshold_values(), set_.thresholds);
  start_.gradient = Vector<double>::Map(screen_.gradient(0), set_.problem.columns.size());
  start_.score = set_.score;
  start_.radius = radius;
  for (Index i = 0; i < set_.active; ++i) {
    set_[i].start = set_[i].value, set_[i].start_residual = set_[i].gradient;
  }
}

template <class Gradient>
void StrideEngine::add_candidates(double floor, Gradient&& gradient) {
  const double* l1 = set_.problem.l1;
  for (Index j = 0, size = start_.gradient.size(); j < size; ++j) {
    if (std::fabs(gradient(j)) >= floor * l1[j] && !set_.holds(j)) set_.add_candidate(j, 0);
  }
}

Index StrideEngine::begin_stride(const Stride& stride, double floor) {
  set_.drop_candidates();
  add_candidates(
      floor, [&](Index j) { return stride.forecast(start_.gradient[j], earlier_.gradient[j]); });
  return set_.size() - set_.active;
}

// Sets the weights and couplings, and returns the thresholds' band.
const double* StrideEngine::find_curvature(double lean) {
  const Index cuts = set_.thresholds, rows = set_.score.size();
  const Vector<double> moved = start_.thresholds - earlier_.thresholds;
  for (Index j = 1; j < cuts; ++j) {
    const double width = start_.thresholds[j] - start_.thresholds[j - 1];
    lean = ordered_share(width, moved[j] - moved[j - 1], lean);
  }
  for (Index j = 0; j < cuts; ++j) set_[j].value = start_.thresholds[j] + lean * moved[j];
  set_.score = start_.score + float(lean) * (start_.score - earlier_.score);
  const double* band = set_.find_curvature(curvature_);

  weights_ = curvature_.upper + 1e-20f;
  if (cuts > 1) weights_ += curvature_.lower;
  couplings_.setZero(rows * cuts);
  std::vector<double> unit(cuts, 0.0);
  for (Index j = 0; j < cuts; ++j) {
    unit[j] = 1;
    for_each_block({0, rows}, [&](Rows block) {
      set_.problem.likelihood.slope_change(curvature_, unit.data(), block, &couplings_[j * rows]);
    });
    unit[j] = 0;
    couplings_.segment(j * rows, rows) /= weights_;
  }
  scale_ = weights_.sum();
  weights_ /= float(scale_);
  return band;
}

const float* StrideEngine::data(Index position) const {
  const Index rows = set_.score.size();
  if (position < set_.thresholds) return &couplings_[position * rows];
  return set_.problem.columns.read(set_[position].column, {0, rows}, nullptr);
}

bool StrideEngine::build(const Stride& stride) {
  const Index cuts = set_.thresholds, size = set_.size();
  const double* band = find_curvature(stride.lean);
  data_.clear();
  for (Index i = 0; i < size; ++i) data_.push_back(data(i));
  tableau_.reset(data_.data(), size, weights_, set_.execution);
  for (Index j = 0; j < cuts; ++j) {
    for (Index i = 0; i < cuts; ++i) {
      const double cell = i == j ? band[j] : std::abs(i - j) == 1 ? band[cuts + std::min(i, j)] : 0;
      tableau_.cell(i, j) = float(cell / scale_);
    }
  }

  const Index length = size + tableau_.room();
  first_state_.setZero(length), drift_.setZero(length);
  least_diagonal_.setConstant(length, HUGE_VALF);
  for (Index i = 0; i < size; ++i) {
    const Member& member = set_[i];
    float& curve = tableau_.cell(i, i);
    if (i >= cuts && member.l1 == 0) curve += float(set_.problem.free_ridge / scale_);
    curve += float(damping<float>(curve));
    least_diagonal_[i] = kLeastUnexplained * curve;
    if (i < set_.active) {
      first_state_[i] = float(member.start * scale_);
      drift_[i] = float(member.start_residual + stride.high * member.sign);
    } else {
      first_state_[i] = float(-stride.inside(start_.gradient[member.column]));
      drift_[i] = float(start_.gradient[member.column]) + first_state_[i];
    }
  }
  tableau_.settle(set_.active, set_.execution);
  return true;
}

void StrideEngine::begin_trace(const Stride& stride) {
  for (; entries_.size() > kept_; entries_.pop_back()) entered_[entries_.back().column] = false;
  tableau_.rewind();
  const Index length = padded(set_.size()), active = set_.active;
  state_ = first_state_.head(length);
  sign_.setZero(length);
  for (Index i = 0; i < active; ++i) sign_[i] = float(set_[i].sign);
  // What each member's optimality condition gains for a unit of fall, if nothing moves.
  scratch_ = drift_.head(length) / float(stride.fall()) - sign_;
  rate_ = -scratch_;
  rate_.head(active).setZero();
  tableau_.add_settled(scratch_.data(), rate_.data());
}

NextEvent StrideEngine::advance(double penalty, double most) {
  const float *state = state_.data(), *rate = rate_.data(), *sign = sign_.data();
  const float *diagonal = tableau_.diagonal(), *least = least_diagonal_.data();
  float* falls = scratch_.data();
  const Index length = state_.size();
#pragma omp simd
  for (Index i = 0; i < length; ++i) {
    falls[i] = Motion{state[i], rate[i], sign[i]}.event(diagonal[i] > least[i], float(penalty),
                                                        float(most));
  }
  NextEvent event{most};
  if (const float fall = scratch_.minCoeff(); fall < most) {
    const Index who = std::find(falls, falls + length, fall) - falls;
    event = {fall, who, sign[who] != 0 ? 0 : motion(who).side(float(most))};
  }
  state_ += float(event.fall) * rate_;
  return event;
}

void StrideEngine::enter(Index who, double penalty) {
  if (entered_[set_[who].column]) return;
  const double reached = radius();
  const auto record = [&](Index i) {
    if (is_active(i) || entered_[set_[i].column]) return;
    entered_[set_[i].column] = true;
    entries_.push_back({set_[i].column, penalty, reached, state_[i] > 0 ? 1.0 : -1.0});
  };
  record(who);
  const float tie = float(NoiseLevels<float>::tie * penalty);
  scratch_ = (state_.abs() - float(penalty)).abs();
  scratch_[who] = HUGE_VALF;
  if (scratch_.minCoeff() > tie) return;
  for (Index i = set_.active; i < set_.size(); ++i) {
    if (scratch_[i] <= tie) record(i);
  }
}

bool StrideEngine::turn(const NextEvent& event, double penalty) {
  if (tableau_.full()) return false;
  const Index who = event.who;
  const auto column = Vector<float>::Map(tableau_.pivot(who), rate_.size());
  Motion turned = motion(who);
  rate_ -= turned.turn(float(event.sign), column[who], float(penalty)) * column;
  state_[who] = turned.state, rate_[who] = turned.rate, sign_[who] = turned.sign;
  return true;
}

double StrideEngine::correct_drift(const Stride& stride) {
  const Index size = set_.size();
  for (Index i = 0; i < size; ++i) set_[i].value = is_active(i) ? state_[i] / scale_ : 0;
  for (Index j = 1; j < set_.thresholds; ++j) {
    if (!(set_[j].value > set_[j - 1].value)) return kInfinity;
  }
  set_.evaluate(size);
  double squares = 0;
  for (Index i = 0; i < size; ++i) {
    const double mismatch = set_[i].gradient + (is_active(i) ? stride.low * sign_[i] : state_[i]);
    drift_[i] += float(kDriftGain * mismatch);
    squares += mismatch * mismatch;
  }
  return std::sqrt(squares / double(size));
}

bool StrideEngine::widen(const Stride& stride, double floor) {
  const Index begin = set_.size(), rows = set_.score.size();
  const double* gradient = screen_.gradient(0);
  add_candidates(floor, [&](Index j) { return gradient[j]; });
  const Index end = set_.size(), count = end - begin;
  if (count > tableau_.room()) return false;
  if (count == 0) return true;

  Vector<float> weighted(rows * count);
  std::vector<const float*> right;
  for (Index k = 0; k < count; ++k) {
    data_.push_back(data(begin + k));
    weighted.segment(k * rows, rows) = weights_ * Vector<float>::Map(data_.back(), rows);
    right.push_back(&weighted[k * rows]);
  }
  Vector<double> hessian = Vector<double>::Zero(end * count), change(begin);
  add_dots(data_.data(), end, right.data(), count, {0, rows}, hessian.data(), end);
  for (Index i = 0; i < begin; ++i) change[i] = (set_[i].value - set_[i].start) * scale_;
  for (Index i = begin; i < end; ++i) {
    const auto column = hessian.segment((i - begin) * end, end);
    const Index j = set_[i].column;
    tableau_.append(column.data());
    least_diagonal_[i] = kLeastUnexplained * float(column[i]);
    first_state_[i] = float(-stride.inside(start_.gradient[j]));
    drift_[i] = float(gradient[j] + first_state_[i] - (column.head(begin) * change).sum());
  }
  return true;
}

Index StrideEngine::end_stride(const Stride& stride) {
  const double reached = radius(), *gradient = screen_.gradient(0);
  for (Index j = 0; j < start_.gradient.size(); ++j) {
    if (entered_[j] || !(std::fabs(gradient[j]) > stride.low) || set_.problem.l1[j] != 1) continue;
    entered_[j] = true;
    entries_.push_back(
        stride.interpolate(j, start_.gradient[j], gradient[j], start_.radius, reached));
  }
  kept_ = entries_.size();
  for (Index i = 0; i < set_.size(); ++i) set_[i].sign = sign_[i];
  set_.retain([](const Member& member) { return member.sign != 0 || member.l1 == 0; });
  std::swap(start_, earlier_);
  remember(reached);
  return Index(kept_);
}

}  // namespace ordhinge::ordinal
