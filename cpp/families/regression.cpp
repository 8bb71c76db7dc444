#include "families/regression.hpp"

#include "support/products.hpp"

namespace ordhinge::families {
namespace {

auto part(const double* column, Span span) {
  return Eigen::Map<const Eigen::ArrayXd>(column + span.begin, span.size());
}

// The parameters that act at one cut, or at every cut, and their places in a Hessian.
struct Layer {
  std::vector<const double*> columns;
  std::vector<Index> places;  // thresholds first, then the subset

  Index size() const { return Index(columns.size()); }
};

// Adds weighted products of two layers' columns to a Hessian.
class Products {
 public:
  explicit Products(Hessian& out) : out_(out), scaled_(kBlockRows, kStrip) {}

  // weight(rows) gives the weights of some rows of `span`.
  template <class Weight>
  void add(const Layer& left, const Layer& right, Span span, Weight weight) {
    if (!left.size() || !right.size()) return;
    const bool same = &left == &right;
    sums_.assign(left.size() * right.size(), 0);
    const Rows whole{span.begin / kRowMultiple * kRowMultiple, padded(span.end)};
    for_each_block(whole, [&](Rows block) {
      const Span inside = overlap(span, {block.begin, block.end});
      auto weights = weights_.head(block.size());
      weights.setZero();
      weights.segment(inside.begin - block.begin, inside.size()) = weight(inside);
      for (Index first = 0; first < right.size(); first += kStrip) {
        const Index count = std::min(kStrip, right.size() - first);
        const double* scaled[kStrip];
        for (Index k = 0; k < count; ++k) {
          scaled_.col(k).head(block.size()) =
              weights * part(right.columns[first + k], {block.begin, block.end});
          scaled[k] = &scaled_(0, k);
        }
        add_block_dots(left.columns.data(), same ? first + count : left.size(), scaled, count,
                       block, &sums_[first * left.size()], left.size());
      }
    });
    for (Index b = 0; b < right.size(); ++b) {
      for (Index a = 0; a < (same ? b + 1 : left.size()); ++a) {
        store(left.places[a], right.places[b], sums_[a + b * left.size()]);
      }
    }
  }

 private:
  static constexpr Index kStrip = 6;

  void store(Index a, Index b, double value) {
    const Index cuts = out_.band.cols(), low = std::min(a, b), high = std::max(a, b);
    if (high < cuts) {
      out_.band(high - low, low) += value;
    } else if (low < cuts) {
      out_.mixed(high - cuts, low) += value;
    } else {
      out_.inner(low - cuts, high - cuts) += value;
      if (low < high) out_.inner(high - cuts, low - cuts) += value;
    }
  }

  Hessian& out_;
  Eigen::Array<double, kBlockRows, 1> weights_;
  Eigen::ArrayXXd scaled_;
  std::vector<double> sums_;
};

}  // namespace

Regression::Regression(const Family& family, std::vector<Coefficient> coefficients,
                       Eigen::ArrayXd weights)
    : family_(family),
      coefficients_(std::move(coefficients)),
      weights_(std::move(weights)),
      minus_one_(Eigen::ArrayXd::Constant(padded(family.rows()), -1)),
      rows_(family.rows(), family.slots()) {}

Eigen::VectorXd Regression::marginal_thresholds() const {
  const auto weight = [&](Index k) { return part(weights_.data(), family_.members(k, k)).sum(); };
  Eigen::VectorXd above(cuts()), thresholds(cuts());
  double sum = 0;
  for (Index j = cuts() - 1; j >= 0; --j) above[j] = sum += weight(j + 1);
  sum = 0;
  for (Index j = 0; j < cuts(); ++j) {
    thresholds[j] =
        family_.marginal_threshold({sum += weight(j), weight(j), weight(j + 1), above[j]});
  }
  return thresholds;
}

Eigen::ArrayXXd Regression::predictors(const Eigen::VectorXd& values) const {
  const Index n = family_.rows();
  Eigen::ArrayXXd eta = Eigen::ArrayXXd::Zero(n, family_.slots());
  std::vector<const double*> columns;
  std::vector<double> factors;
  for (Index k = 0; k < Index(coefficients_.size()); ++k) {
    const auto [column, cut] = coefficients_[k];
    const double value = values[cuts() + k];
    if (value == 0) continue;
    if (cut == kEveryCut) {
      columns.push_back(column), factors.push_back(value);
    } else {
      const Span span = family_.reach(cut);
      eta.col(family_.slot(cut)).segment(span.begin, span.size()) -= value * part(column, span);
    }
  }
  Eigen::ArrayXd score = Eigen::ArrayXd::Zero(padded(n));
  add_combination(columns.data(), factors.data(), Index(columns.size()), Rows{0, padded(n)},
                  score.data());
  for (Index j = 0; j < cuts(); ++j) {
    const Span span = family_.reach(j);
    double* out = &eta(0, family_.slot(j));
    for (Index i = span.begin; i < span.end; ++i) out[i] += values[j] - score[i];
  }
  return eta;
}

double Regression::move_to(const Eigen::VectorXd& values) {
  evaluate(predictors(values));
  return (weights_ * rows_.loss).sum();
}

double Regression::stride(const Eigen::VectorXd& step) const {
  return predictors(step).abs().maxCoeff();
}

Eigen::VectorXd Regression::gradient(const Subset& subset) {
  const Eigen::ArrayXXd slopes = rows_.slope.colwise() * weights_;
  const Eigen::ArrayXd total = slopes.rowwise().sum();
  const auto at = [&](Index cut) {
    return part(&slopes(0, family_.slot(cut)), family_.reach(cut));
  };
  Eigen::VectorXd out(cuts() + Index(subset.size()));
  for (Index j = 0; j < cuts(); ++j) out[j] = at(j).sum();
  Index place = cuts();
  for (const Index k : subset) {
    const auto [column, cut] = coefficients_[k];
    out[place++] = cut == kEveryCut ? -(total * part(column, {0, total.size()})).sum()
                                    : -(at(cut) * part(column, family_.reach(cut))).sum();
  }
  return out;
}

Hessian Regression::hessian(const Subset& subset) {
  Hessian out(cuts(), family_.bandwidth(), Index(subset.size()));
  add_hessian(subset, weights_, out);
  return out;
}

void Regression::add_hessian(const Subset& subset, const Eigen::ArrayXd& weights,
                             Hessian& out) const {
  Layer shared;
  std::vector<Layer> own;  // stays empty if every coefficient is shared
  Index place = cuts();
  for (const Index k : subset) {
    const auto [column, cut] = coefficients_[k];
    if (cut != kEveryCut) own.resize(cuts());
    Layer& layer = cut == kEveryCut ? shared : own[cut];
    layer.columns.push_back(column), layer.places.push_back(place++);
  }
  const auto at = [&](const Eigen::ArrayXXd& values, Index cut, Span span) {
    return part(&values(0, family_.slot(cut)), span);
  };
  const auto weight = [&](Span span) { return part(weights.data(), span); };
  const Eigen::ArrayXXd total = family_.total_curve(rows_).colwise() * weights;
  const Eigen::ArrayXd all = total.rowwise().sum();

  Products products(out);
  products.add(shared, shared, {0, family_.rows()}, [&](Span s) { return part(all.data(), s); });
  for (Index j = 0; j < Index(own.size()); ++j) {
    own[j].columns.push_back(minus_one_.data()), own[j].places.push_back(j);
  }
  Layer threshold{{minus_one_.data()}, {0}};
  for (Index j = 0; j < cuts(); ++j) {
    threshold.places[0] = j;
    products.add(shared, own.empty() ? threshold : own[j], family_.reach(j),
                 [&](Span s) { return at(total, j, s); });
    const auto add = [&](Index k, auto second_derivative) {
      const Span span = overlap(family_.reach(j), family_.reach(k));
      if (own.empty()) {
        out.band(k - j, j) += second_derivative(span).sum();
      } else {
        products.add(own[j], own[k], span, second_derivative);
      }
    };
    add(j, [&](Span s) { return weight(s) * at(rows_.curve, j, s); });
    for (Index k = j + 1; k <= j + family_.bandwidth() && k < cuts(); ++k) {
      add(k, [&](Span s) { return weight(s) * at(rows_.left, j, s) * at(rows_.right, k, s); });
    }
  }
}

Eigen::MatrixXd Regression::group_gradients(const Subset& subset, Groups groups,
                                            const Eigen::MatrixXd* basis) const {
  const Eigen::ArrayXXd slopes = rows_.slope.colwise() * weights_;
  const Eigen::ArrayXd total = slopes.rowwise().sum();
  Index place = basis ? basis->rows() : cuts();
  Eigen::MatrixXd out = Eigen::MatrixXd::Zero(place + Index(subset.size()), groups.count);
  for (Index j = 0; j < cuts(); ++j) {
    const Span span = family_.reach(j);
    const double* slope = &slopes(0, family_.slot(j));
    for (Index i = span.begin; i < span.end; ++i) {
      if (basis) {
        out.col(groups.of_row[i]).head(place) += slope[i] * basis->col(j);
      } else {
        out(j, groups.of_row[i]) += slope[i];
      }
    }
  }
  for (const Index k : subset) {
    const auto [column, cut] = coefficients_[k];
    const Span span = cut == kEveryCut ? Span{0, total.size()} : family_.reach(cut);
    const double* slope = cut == kEveryCut ? total.data() : &slopes(0, family_.slot(cut));
    for (Index i = span.begin; i < span.end; ++i)
      out(place, groups.of_row[i]) -= slope[i] * column[i];
    ++place;
  }
  return out;
}

}  // namespace ordhinge::families
