#include "families/regression.hpp"

#include "families/layers.hpp"

namespace ordhinge::families {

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
  Eigen::ArrayXd score = Eigen::ArrayXd::Zero(padded(n));
  std::vector<const double*> columns;
  std::vector<double> factors;
  for (Index k = 0; k < Index(coefficients_.size()); ++k) {
    const auto [column, cut] = coefficients_[k];
    const double value = values[cuts() + k];
    if (value == 0) continue;
    if (cut == kEveryCut && column.dense()) {
      columns.push_back(column.values), factors.push_back(value);
    } else if (cut == kEveryCut) {
      column.visit({0, n}, [&](Index i, double x) { score[i] += value * x; });
    } else {
      double* out = &eta(0, family_.slot(cut));
      column.visit(family_.reach(cut), [=](Index i, double x) { out[i] -= value * x; });
    }
  }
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
  const auto at = [&](Index cut) { return &slopes(0, family_.slot(cut)); };
  Eigen::VectorXd out(cuts() + Index(subset.size()));
  for (Index j = 0; j < cuts(); ++j) out[j] = part(at(j), family_.reach(j)).sum();
  Index place = cuts();
  for (const Index k : subset) {
    const auto [column, cut] = coefficients_[k];
    out[place++] = cut == kEveryCut ? -column.dot(total.data(), {0, total.size()})
                                    : -column.dot(at(cut), family_.reach(cut));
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
    (cut == kEveryCut ? shared : own[cut]).add(column, place++);
  }
  const auto at = [&](const Eigen::ArrayXXd& values, Index cut, Span span) {
    return part(&values(0, family_.slot(cut)), span);
  };
  const auto weight = [&](Span span) { return part(weights.data(), span); };
  const Eigen::ArrayXXd total = family_.total_curve(rows_).colwise() * weights;
  const Eigen::ArrayXd all = total.rowwise().sum();

  LayerProducts products(out, family_.rows());
  products.add(shared, shared, {0, family_.rows()}, [&](Span s) { return part(all.data(), s); });
  for (Index j = 0; j < Index(own.size()); ++j) own[j].add({minus_one_.data()}, j);
  Layer threshold;
  threshold.add({minus_one_.data()}, 0);
  for (Index j = 0; j < cuts(); ++j) {
    threshold.dense_places[0] = j;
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

Eigen::MatrixXd Regression::group_gradients(const Eigen::ArrayXXd& row_slopes, const Subset& subset,
                                            Groups groups, const Eigen::MatrixXd* basis) const {
  const Eigen::ArrayXXd slopes = row_slopes.colwise() * weights_;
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
    column.visit(span, [&](Index i, double x) { out(place, groups.of_row[i]) -= slope[i] * x; });
    ++place;
  }
  return out;
}

}  // namespace ordhinge::families
