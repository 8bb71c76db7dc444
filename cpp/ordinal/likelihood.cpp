#include "ordinal/likelihood.hpp"

#include <stdexcept>

namespace ordhinge::ordinal {
namespace {

template <class Scalar>
struct alignas(64) BlockVector {
  Scalar values[kBlockRows];
  operator Scalar*() { return values; }
};

// Eigen adds up a plain array in an order that depends on its address, but not an expression.
template <class Scalar>
double sum(const Scalar* values, Index count) {
  return (Scalar(1) * Eigen::Map<const Vector<Scalar>>(values, count)).sum();
}

}  // namespace

template <class Scalar>
Likelihood<Scalar>::Likelihood(const Response& response) : link_(response.link) {
  if (response.classes < 2 || response.classes > kMaxClasses) {
    throw std::invalid_argument("A response needs from 2 to 256 classes.");
  }
  labels_.assign(padded(response.rows), 0);
  weights_.setZero(padded(response.rows));
  class_weights_.assign(response.classes, 0);
  const auto weight = [&](Index row) { return response.weights ? response.weights[row] : 1.0; };
  for (Index row = 0; row < response.rows; ++row) {
    const Index label = response.labels[row];
    if (label < 0 || label >= response.classes || !(weight(row) >= 0)) {
      throw std::invalid_argument("A class code is out of range, or a weight is negative.");
    }
    labels_[row] = std::uint8_t(label);
    class_weights_[label] += weight(row);
  }
  for (const double share : class_weights_) total_weight_ += share;
  for (double& share : class_weights_) {
    share /= total_weight_;
    if (!(share > 0)) throw std::invalid_argument("Every class needs a positive, finite weight.");
  }
  for (Index row = 0; row < response.rows; ++row) {
    weights_[row] = Scalar(weight(row) / total_weight_);
  }
}

template <class Scalar>
std::vector<double> Likelihood<Scalar>::marginal_thresholds() const {
  std::vector<double> values(thresholds());
  double below = 0;
  for (Index j = 0; j < thresholds(); ++j) {
    below += class_weights_[j];
    values[j] = with_link(link_, [&](auto link) { return link.quantile(below); });
  }
  return values;
}

template <class Scalar>
Curvature<Scalar> Likelihood<Scalar>::make_curvature() const {
  return {Vector<Scalar>(weights_.size()), Vector<Scalar>(binary() ? 0 : weights_.size())};
}

// The thresholds around each row's class, with -outside and +outside at the two ends.
template <class Scalar>
void Likelihood<Scalar>::gather(const double* values, double outside, Rows block, Scalar* upper,
                                Scalar* lower) const {
  Scalar table[kMaxClasses + 1];
  table[0] = Scalar(-outside);
  std::copy_n(values, thresholds(), table + 1);
  table[thresholds() + 1] = Scalar(outside);
  const std::uint8_t* labels = labels_.data() + block.begin;
  for (Index i = 0; i < block.size(); ++i) {
    const Index label = labels[i];
    lower[i] = table[label];
    upper[i] = table[label + 1];
  }
}

// The transpose of `gather`, times `sign`. With two classes, `upper` holds every row's value.
template <class Scalar>
void Likelihood<Scalar>::scatter(const Scalar* upper, const Scalar* lower, Rows block, double sign,
                                 double* sums) const {
  if (binary()) {
    sums[0] += sign * sum(upper, block.size());
    return;
  }
  // Four sets of sums, so that neighbouring rows of one class do not wait for each other.
  using Pair = Eigen::Array<Scalar, 2, 1>;
  Pair table[kMaxClasses][4];
  for (Index label = 0; label <= thresholds(); ++label) std::fill_n(table[label], 4, Pair::Zero());
  const std::uint8_t* labels = labels_.data() + block.begin;
  for (Index i = 0; i < block.size(); i += 4) {
    for (Index k = 0; k < 4; ++k) table[labels[i + k]][k] += Pair(upper[i + k], lower[i + k]);
  }
  for (Index j = 0; j < thresholds(); ++j) {
    Scalar total = 0;
    for (Index k = 0; k < 4; ++k) total += table[j][k][0] + table[j + 1][k][1];
    sums[j] += sign * total;
  }
}

// Calls visit(i, weight, terms) for row block.begin + i. With two classes, the terms in the only
// threshold are all given as `upper`.
template <class Scalar>
template <class Visit>
void Likelihood<Scalar>::for_each_row(const double* values, const Scalar* score, Rows block,
                                      Visit visit) const {
  const Scalar* weights = weights_.data() + block.begin;
  const Index count = block.size();
  score += block.begin;
  BlockVector<Scalar> upper, lower;
  if (link_ == LinkName::logit && binary()) {
    const Scalar threshold = Scalar(values[0]);
    const std::uint8_t* labels = labels_.data() + block.begin;
    for (Index i = 0; i < count; ++i) upper[i] = Scalar(1 - 2 * labels[i]);
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      const Terms<Scalar> t = Logit::tail(upper[i] * (threshold - score[i]));
      visit(i, weights[i], RowTerms<Scalar>{t.loss, upper[i] * t.slope, 0, t.curve, 0, 0});
    }
    return;
  }
  gather(values, kInfinity, block, upper, lower);
  const Scalar apart = binary() ? 0 : 1;
  with_link(link_, [&](auto link) {
    for (Index i = 0; i < count; ++i) {
      RowTerms<Scalar> t = link.row(upper[i] - score[i], lower[i] - score[i]);
      if constexpr (!std::is_same_v<decltype(link), Logit>) {
        t.slope_upper += (1 - apart) * t.slope_lower, t.slope_lower *= apart;
        t.curve_upper += (1 - apart) * t.curve_lower, t.curve_lower *= apart;
      }
      visit(i, weights[i], t);
    }
  });
}

template <class Scalar>
double Likelihood<Scalar>::loss(const double* values, const Scalar* score, Rows block) const {
  BlockVector<Scalar> losses;
  for_each_row(values, score, block,
               [&](Index i, Scalar weight, RowTerms<Scalar> t) { losses[i] = weight * t.loss; });
  return sum<Scalar>(losses, block.size());
}

template <class Scalar>
void Likelihood<Scalar>::slopes(const double* values, const Scalar* score, Rows block,
                                Scalar* slope, double* threshold_slope) const {
  BlockVector<Scalar> upper, lower;
  for_each_row(values, score, block, [&](Index i, Scalar weight, RowTerms<Scalar> t) {
    upper[i] = weight * t.slope_upper;
    lower[i] = weight * t.slope_lower;
  });
  for (Index i = 0; i < block.size(); ++i) slope[block.begin + i] = -upper[i] - lower[i];
  scatter(upper, lower, block, 1, threshold_slope);
}

template <class Scalar>
void Likelihood<Scalar>::curves(const double* values, const Scalar* score, Rows block,
                                Curvature<Scalar>& curvature, double* band) const {
  BlockVector<Scalar> upper, lower, cross;
  for_each_row(values, score, block, [&](Index i, Scalar weight, RowTerms<Scalar> t) {
    upper[i] = weight * (t.curve_upper + t.curve_cross);
    lower[i] = weight * (t.curve_lower + t.curve_cross);
    cross[i] = weight * t.curve_cross;
  });
  std::copy_n(upper.values, block.size(), curvature.upper.data() + block.begin);
  if (!binary()) std::copy_n(lower.values, block.size(), curvature.lower.data() + block.begin);
  scatter(upper, lower, block, 1, band);
  if (binary() || link_ == LinkName::logit) return;
  for (Index i = 0; i < block.size(); ++i) {
    const Index label = labels_[block.begin + i];
    if (label == 0 || label == thresholds()) continue;
    band[label - 1] -= cross[i];
    band[label] -= cross[i];
    band[thresholds() + label - 1] += cross[i];
  }
}

template <class Scalar>
double Likelihood<Scalar>::width_loss(const double* values) const {
  double total = 0;
  for (Index j = 1; link_ == LinkName::logit && j < thresholds(); ++j) {
    total += class_weights_[j] * Logit::width(values[j] - values[j - 1]).loss;
  }
  return total;
}

template <class Scalar>
void Likelihood<Scalar>::add_width_slopes(const double* values, double* threshold_slope) const {
  for (Index j = 1; link_ == LinkName::logit && j < thresholds(); ++j) {
    const double slope = class_weights_[j] * Logit::width(values[j] - values[j - 1]).slope;
    threshold_slope[j] += slope;
    threshold_slope[j - 1] -= slope;
  }
}

template <class Scalar>
void Likelihood<Scalar>::add_width_curves(const double* values, double* band) const {
  for (Index j = 1; link_ == LinkName::logit && j < thresholds(); ++j) {
    const double curve = class_weights_[j] * Logit::width(values[j] - values[j - 1]).curve;
    band[j - 1] += curve;
    band[j] += curve;
    band[thresholds() + j - 1] -= curve;
  }
}

template <class Scalar>
void Likelihood<Scalar>::slope_change(const Curvature<Scalar>& curvature,
                                      const double* threshold_change, Rows block,
                                      Scalar* change) const {
  Eigen::Map<Vector<Scalar>> out(change + block.begin, block.size());
  const auto above = curvature.upper.segment(block.begin, block.size());
  if (binary()) {
    out = above * (out - Scalar(threshold_change[0]));
    return;
  }
  BlockVector<Scalar> upper, lower;
  gather(threshold_change, 0, block, upper, lower);
  const Scalar* below = curvature.lower.data() + block.begin;
  for (Index i = 0; i < block.size(); ++i) {
    out[i] = above[i] * (out[i] - upper[i]) + below[i] * (out[i] - lower[i]);
  }
}

template <class Scalar>
void Likelihood<Scalar>::hessian_column(const Curvature<Scalar>& curvature, const Scalar* x,
                                        Rows block, Scalar* weighted, double* mixed) const {
  const Scalar* above = curvature.upper.data() + block.begin;
  x += block.begin;
  if (binary()) {
    for (Index i = 0; i < block.size(); ++i) weighted[i] = above[i] * x[i];
    return scatter(weighted, nullptr, block, -1, mixed);
  }
  const Scalar* below = curvature.lower.data() + block.begin;
  BlockVector<Scalar> upper, lower;
  for (Index i = 0; i < block.size(); ++i) {
    upper[i] = above[i] * x[i];
    lower[i] = below[i] * x[i];
    weighted[i] = upper[i] + lower[i];
  }
  scatter(upper, lower, block, -1, mixed);
}

template class Likelihood<float>;
template class Likelihood<double>;

}  // namespace ordhinge::ordinal
