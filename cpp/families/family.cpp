#include "families/family.hpp"

namespace ordhinge::families {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using ordinal::Logit;
using ordinal::with_link;

template <class Link>
constexpr bool kLogit = std::is_same_v<Link, Logit>;

// -log F(x) if `Below`, and otherwise -log(1 - F(x)).
template <bool Below, class Link>
ORDHINGE_INLINE ordinal::Terms<double> tail(Link link, double x) {
  if constexpr (kLogit<Link>) {
    const auto t = link.tail(Below ? x : -x);
    return {t.loss, Below ? t.slope : -t.slope, t.curve};
  } else if constexpr (Below) {
    const auto t = link.row(x, -kInfinity);
    return {t.loss, t.slope_upper, t.curve_upper};
  } else {
    const auto t = link.row(kInfinity, x);
    return {t.loss, t.slope_lower, t.curve_lower};
  }
}

// A row depends on the two cuts around its class, so even cuts share a slot, as do odd ones.
class Cumulative : public Family {
 public:
  Cumulative(LinkName link, std::vector<Index> starts)
      : Family(link, std::move(starts)), labels_(rows()) {
    for (Index k = 0; k <= cuts(); ++k) {
      std::fill(labels_.begin() + starts_[k], labels_.begin() + starts_[k + 1], k);
    }
  }

  Index slots() const override { return 2; }
  Index slot(Index cut) const override { return cut & 1; }
  Span reach(Index cut) const override { return members(cut, cut + 1); }
  Index bandwidth() const override { return 1; }

  double marginal_threshold(Shares s) const override {
    return quantile(s.below / (s.below + s.above));
  }

  void evaluate(const ArrayXXd& eta, RowDerivatives& out) const override {
    const Index n = rows(), last = cuts(), *labels = labels_.data();
    const double* predictor = eta.data();
    double *loss = out.loss.data(), *slope = out.slope.data(), *curve = out.curve.data();
    double *cross = out.left.data(), *shares = out.right.data();
    with_link(link_, [&](auto link) {
#pragma omp simd
      for (Index i = 0; i < n; ++i) {
        const bool odd = labels[i] & 1;
        const double first = predictor[i], second = predictor[n + i];
        const double upper = labels[i] == last ? kInfinity : odd ? second : first;
        const double lower = labels[i] == 0 ? -kInfinity : odd ? first : second;
        const auto t = link.row(upper, lower);
        // Each row has its own width here, so the logit's width term must vectorise too.
        const double share = kLogit<decltype(link)> ? one_minus_exp(upper - lower) : 1;
        const double odds = (1 - share) / share, bend = odds * (1 + odds);
        const double slope_upper = t.slope_upper - odds, slope_lower = t.slope_lower + odds;
        shares[i] = share;
        loss[i] = upper > lower ? t.loss : kInfinity;
        slope[i] = odd ? slope_lower : slope_upper;
        slope[n + i] = odd ? slope_upper : slope_lower;
        curve[i] = bend + (odd ? t.curve_lower : t.curve_upper);
        curve[n + i] = bend + (odd ? t.curve_upper : t.curve_lower);
        cross[i] = cross[n + i] = t.curve_cross - bend;
      }
    });
    if (link_ == LinkName::logit) out.loss -= out.right.col(0).log();
    out.right.setOnes();
  }

  ArrayXXd curve_times(const RowDerivatives& at, const ArrayXXd& changes) const override {
    ArrayXXd moves = at.curve * changes;
    for (const Index slot : {0, 1}) moves.col(slot) += at.left.col(slot) * changes.col(1 - slot);
    return moves;
  }

 private:
  std::vector<Index> labels_;
};

// The likelihood sees only a row's own class, so with coefficients of their own the cuts could
// cross and give the other classes negative probabilities. A steep penalty on crossing stops that.
class Ordered : public Family {
 public:
  Ordered(LinkName link, const std::vector<Index>& starts, double steepness)
      : Family(link, starts), plain_(link, starts), steepness_(steepness) {}

  Span reach(Index) const override { return {0, rows()}; }
  Index bandwidth() const override { return 1; }
  double marginal_threshold(Shares s) const override { return plain_.marginal_threshold(s); }

  void evaluate(const ArrayXXd& eta, RowDerivatives& out) const override {
    const auto part = [](auto& array, Index slot, Span span) {
      return array.col(slot).segment(span.begin, span.size());
    };
    ArrayXXd packed = ArrayXXd::Zero(rows(), 2);
    for (Index j = 0; j < cuts(); ++j) {
      part(packed, plain_.slot(j), plain_.reach(j)) = part(eta, j, plain_.reach(j));
    }
    RowDerivatives own(rows(), 2);
    plain_.evaluate(packed, own);
    out.loss = own.loss;
    out.slope.setZero(), out.curve.setZero(), out.left.setZero(), out.right.setOnes();
    for (Index j = 0; j < cuts(); ++j) {
      const Span span = plain_.reach(j);
      part(out.slope, j, span) = part(own.slope, plain_.slot(j), span);
      part(out.curve, j, span) = part(own.curve, plain_.slot(j), span);
      if (j == 0) continue;
      part(out.left, j - 1, members(j, j)) = part(own.left, 0, members(j, j));
      for (Index i = 0; i < rows(); ++i) {
        const double excess = eta(i, j - 1) - eta(i, j);
        if (excess <= 0) continue;
        out.loss[i] += steepness_ * excess * excess / 2;
        out.slope(i, j - 1) += steepness_ * excess, out.slope(i, j) -= steepness_ * excess;
        out.curve(i, j - 1) += steepness_, out.curve(i, j) += steepness_;
        out.left(i, j - 1) -= steepness_;
      }
    }
  }

  ArrayXXd curve_times(const RowDerivatives& at, const ArrayXXd& changes) const override {
    const Index inner = cuts() - 1;
    ArrayXXd moves = at.curve * changes;
    moves.leftCols(inner) += at.left.leftCols(inner) * changes.rightCols(inner);
    moves.rightCols(inner) += at.left.leftCols(inner) * changes.leftCols(inner);
    return moves;
  }

 private:
  Cumulative plain_;
  double steepness_;
};

// Each cut is a binary choice, to stop or to go on, among the rows that come that far.
template <bool Stopping>
class Sequential : public Family {
 public:
  Sequential(LinkName link, std::vector<Index> starts) : Family(link, std::move(starts)) {}

  Span reach(Index cut) const override { return members(cut, cuts()); }
  Index bandwidth() const override { return 0; }

  double marginal_threshold(Shares s) const override {
    return kSign * quantile((Stopping ? s.lower : s.above) / (s.lower + s.above));
  }

  void evaluate(const ArrayXXd& eta, RowDerivatives& out) const override {
    out.loss.setZero();
    for (Index j = 0; j < cuts(); ++j) {
      add<Stopping>(eta, j, members(j, j), out);
      add<!Stopping>(eta, j, members(j + 1, cuts()), out);
    }
  }

  ArrayXXd curve_times(const RowDerivatives& at, const ArrayXXd& changes) const override {
    return at.curve * changes;
  }

 private:
  static constexpr double kSign = Stopping ? 1 : -1;

  template <bool Below>
  void add(const ArrayXXd& eta, Index cut, Span span, RowDerivatives& out) const {
    const double* predictor = &eta(0, cut);
    double *loss = out.loss.data(), *slope = &out.slope(0, cut), *curve = &out.curve(0, cut);
    with_link(link_, [&](auto link) {
#pragma omp simd
      for (Index i = span.begin; i < span.end; ++i) {
        const auto t = tail<Below>(link, kSign * predictor[i]);
        loss[i] += t.loss, slope[i] = kSign * t.slope, curve[i] = t.curve;
      }
    });
  }
};

// The log-probabilities of neighbouring classes differ by the log-odds of F(-eta).
class Adjacent : public Family {
 public:
  Adjacent(LinkName link, std::vector<Index> starts) : Family(link, std::move(starts)) {}

  Span reach(Index) const override { return {0, rows()}; }
  Index bandwidth() const override { return cuts() - 1; }

  double marginal_threshold(Shares s) const override {
    return -quantile(s.upper / (s.lower + s.upper));
  }

  void evaluate(const ArrayXXd& eta, RowDerivatives& out) const override {
    const Index n = rows();
    ArrayXXd mass(n, cuts() + 1);                             // first in logs
    ArrayXXd& rate = out.curve;                               // of each log-odds in its predictor
    ArrayXXd bend(link_ == LinkName::logit ? 0 : n, cuts());  // its second derivative, over that
    ArrayXXd& odds = out.left;                                // in logs
    for (Index j = 0; j < cuts(); ++j) {
      const double* predictor = &eta(0, j);
      double *step = &odds(0, j), *rates = &rate(0, j), *bends = bend.data() + j * bend.rows();
      with_link(link_, [&](auto link) {
#pragma omp simd
        for (Index i = 0; i < n; ++i) {
          if constexpr (kLogit<decltype(link)>) {
            step[i] = -predictor[i], rates[i] = -1;
          } else {
            const auto up = tail<true>(link, -predictor[i]),
                       stay = tail<false>(link, -predictor[i]);
            step[i] = stay.loss - up.loss, rates[i] = up.slope - stay.slope;
            bends[i] = (stay.curve - up.curve) / rates[i];
          }
        }
      });
    }
    // Summed outwards from each row's own class, so that a huge step elsewhere costs it no digits.
    for (Index k = 0; k <= cuts(); ++k) {
      mass.col(k).segment(starts_[k], members(k, k).size()).setZero();
      if (k) mass.col(k).head(starts_[k]) = (mass.col(k - 1) + odds.col(k - 1)).head(starts_[k]);
    }
    for (Index k = cuts() - 1; k >= 0; --k) {
      const Index higher = n - starts_[k + 1];
      mass.col(k).tail(higher) = (mass.col(k + 1) - odds.col(k)).tail(higher);
    }
    const ArrayXd& top = out.loss = mass.rowwise().maxCoeff();
    ArrayXd total = ArrayXd::Zero(n);
    for (Index k = 0; k <= cuts(); ++k) {
      double* column = &mass(0, k);
#pragma omp simd
      for (Index i = 0; i < n; ++i) column[i] = exp_minus_abs(column[i] - top[i]);
      total += mass.col(k);
    }
    out.loss += total.log();

    // With the logit, the Hessian is the covariance of the events Y > j.
    total = total.inverse();
    ArrayXd below = ArrayXd::Zero(n), above = below;
    for (Index j = 0, k = cuts() - 1; k >= 0; ++j, --k) {
      out.left.col(j) = rate.col(j) * (below += mass.col(j) * total);
      out.right.col(k) = rate.col(k) * (above += mass.col(k + 1) * total);
    }
    for (Index j = 0; j < cuts(); ++j) {
      const Index lower = starts_[j + 1];
      out.slope.col(j).head(lower) = out.right.col(j).head(lower);
      out.slope.col(j).tail(n - lower) = -out.left.col(j).tail(n - lower);
    }
    out.curve = out.left * out.right;
    if (bend.size()) out.curve += bend * out.slope;
  }

  ArrayXXd curve_times(const RowDerivatives& at, const ArrayXXd& changes) const override {
    ArrayXXd moves = at.curve * changes;
    ArrayXd before = ArrayXd::Zero(rows()), after = before;
    for (Index j = 1, k = cuts() - 2; k >= 0; ++j, --k) {
      moves.col(j) += at.right.col(j) * (before += at.left.col(j - 1) * changes.col(j - 1));
      moves.col(k) += at.left.col(k) * (after += at.right.col(k + 1) * changes.col(k + 1));
    }
    return moves;
  }

  bool convex() const override { return link_ == LinkName::logit; }

  // The expected information is positive, and differs from the observed only on the diagonal.
  void make_convex(RowDerivatives& at) const override {
    at.curve = at.curve.max(at.left * at.right);
  }
};

}  // namespace

std::unique_ptr<Family> Family::make(FamilyName name, LinkName link, std::vector<Index> starts) {
  switch (name) {
    case FamilyName::stopping:
      return std::make_unique<Sequential<true>>(link, std::move(starts));
    case FamilyName::continuation:
      return std::make_unique<Sequential<false>>(link, std::move(starts));
    case FamilyName::adjacent:
      return std::make_unique<Adjacent>(link, std::move(starts));
    default:
      return std::make_unique<Cumulative>(link, std::move(starts));
  }
}

std::unique_ptr<Family> Family::ordered(LinkName link, std::vector<Index> starts,
                                        double steepness) {
  return std::make_unique<Ordered>(link, starts, steepness);
}

double Family::quantile(double p) const {
  return with_link(link_, [&](auto link) { return link.quantile(p); });
}

}  // namespace ordhinge::families
