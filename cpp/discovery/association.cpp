#include "discovery/association.hpp"

namespace ordhinge::discovery {
namespace {

using Column = Eigen::Map<const Vector<double>>;

constexpr double kNothingLeft = 1e-8;  // of a column's variance, once the others are known

}  // namespace

PartialTest::PartialTest(const Scores& scores)
    : scores_(scores), rows_(double(scores.design.rows)) {
  if (!scores.groups) return;
  const Index n = scores.design.rows;
  group_sizes_.setZero(*std::max_element(scores.groups, scores.groups + n) + 1);
  for (Index i = 0; i < n; ++i) ++group_sizes_[scores.groups[i]];
}

double PartialTest::dot(const double* a, const double* b) const {
  return (Column(a, scores_.design.rows) * Column(b, scores_.design.rows)).sum() / rows_;
}

double PartialTest::correlation(Index i, Index j) const {
  return dot(scores_.design.column(i), scores_.design.column(j)) + shared(i) * shared(j);
}

// With the first `count` of the conditioning set.
void PartialTest::correlate(const double* values, Index column, Index count,
                            std::vector<double>& out) const {
  out.assign(count, 0.0);
  add_dots(given_values_.data(), count, &values, 1, {0, padded(scores_.design.rows)}, out.data(),
           0);
  for (Index k = 0; k < count; ++k) out[k] = out[k] / rows_ + shared(given_[k]) * shared(column);
}

void PartialTest::condition_on(const std::vector<Index>& columns) {
  given_ = columns;
  given_values_.clear();
  factor_.clear();
  for (const Index column : columns) {
    given_values_.push_back(scores_.design.column(column));
    correlate(given_values_.back(), column, Index(given_values_.size()), column_);
    factor_.append(column_.data());
  }
}

void PartialTest::regress(const double* values, Index column, Side& side) {
  side.values = values;
  side.column = column;
  correlate(values, column, Index(given_.size()), side.correlations);
  side.coefficients = side.correlations;
  side.variance = dot(values, values) + shared(column) * shared(column);
  if (!given_.empty()) side.variance -= factor_.solve(side.coefficients.data());
}

Association PartialTest::test(const Side& x, const Side& y) {
  if (std::min(x.variance, y.variance) < kNothingLeft) return {0, 0};
  double covariance = dot(x.values, y.values) + shared(x.column) * shared(y.column), leak = 0;
  for (std::size_t k = 0; k < given_.size(); ++k) {
    covariance -= x.correlations[k] * y.coefficients[k];
    if (scores_.leaks) leak += x.coefficients[k] * scores_.leaks[given_[k]] * y.coefficients[k];
  }
  const double scale = std::sqrt(x.variance * y.variance);
  const double correlation = std::clamp(covariance / scale, -1.0, 1.0);
  // A neighbour seen with error blocks only part of a path. Count what no such leak explains.
  covariance -= std::clamp(covariance, std::min(leak, 0.0), std::max(leak, 0.0));
  const double freedom = rows_ - 2 - double(given_.size()) - double(scores_.adjusted);
  double z = to_deviate(covariance / scale, freedom);
  if (scores_.variances && x.column >= 0 && y.column >= 0) {
    const Index stride = padded(scores_.design.rows);
    const auto of = [&](const Side& side) {
      return Eigen::Map<const Vector<float>>(scores_.variances + side.column * stride, stride);
    };
    z /= std::sqrt(std::max(double((of(x) * of(y)).sum()) / rows_, 1.0));
  }
  if (scores_.groups) z = limit_by_groups(x, y, covariance, z);
  return {z, correlation};
}

// The weaker of two tests: one for rows that are equally correlated within a group, and a t test
// on the groups' totals, which assumes nothing about the rows within.
double PartialTest::limit_by_groups(const Side& x, const Side& y, double covariance, double z) {
  const Index n = scores_.design.rows, count = group_sizes_.size();
  const auto residual = [&](const Side& side) {
    Vector<double> values = -Column(side.values, padded(n));
    add_combination(given_values_.data(), side.coefficients.data(), Index(given_.size()),
                    {0, padded(n)}, values.data());
    return values;
  };
  const auto totals = [&](const Vector<double>& values) {
    Vector<double> sums = Vector<double>::Zero(count);
    for (Index i = 0; i < n; ++i) sums[scores_.groups[i]] += values[i];
    return sums;
  };
  const Vector<double> a = residual(x), b = residual(y);
  const double pairs = (group_sizes_ * (group_sizes_ - 1)).sum();
  if (pairs == 0) return z;
  const auto within = [&](const Vector<double>& values) {
    return (totals(values).square().sum() / values.square().sum() - 1) * rows_ / pairs;
  };
  const double design_effect = std::max(1 + within(a) * within(b) * pairs / rows_, 1.0);

  const Vector<double> products = totals(a * b);
  const double spread = (products - group_sizes_ * products.sum() / rows_).square().sum();
  const double total = rows_ * covariance, explained = total * total / double(count);
  const double robust = to_deviate(std::sqrt(explained / (explained + spread + 1e-300)),
                                   double(count - 1) - double(given_.size()));
  return std::copysign(std::min(std::fabs(z) / std::sqrt(design_effect), robust), z);
}

KnockoffPairs test_knockoffs(const KnockoffTests& tests, Execution& execution) {
  constexpr Index kTaskVectors = 12;
  const Index n = tests.left.rows, p = tests.right.columns;
  const Index vectors = tests.draws * tests.left.columns;
  const double freedom = double(n - 2);
  const double least = double(n) * std::sqrt(-std::expm1(-tests.floor * tests.floor / freedom));
  std::vector<const double*> columns(p);
  for (Index j = 0; j < p; ++j) columns[j] = tests.right.column(j);

  std::vector<KnockoffPairs> found(ceil_div(vectors, kTaskVectors));
  execution.for_each(
      Index(found.size()),
      [&](Index task, int) {
        const Index first = task * kTaskVectors, count = std::min(kTaskVectors, vectors - first);
        Vector<double> storage = Vector<double>::Zero(count * padded(n));
        const double* permuted[kTaskVectors];
        for (Index k = 0; k < count; ++k) {
          const double* from = tests.left.column((first + k) % tests.left.columns);
          const std::int32_t* order = tests.permutations + (first + k) / tests.left.columns * n;
          for (Index i = 0; i < n; ++i) storage[k * padded(n) + order[i]] = from[i];
          permuted[k] = &storage[k * padded(n)];
        }
        std::vector<double> products(count * p, 0.0);
        add_dots(columns.data(), p, permuted, count, {0, padded(n)}, products.data(), p);
        for (Index k = 0; k < count * p; ++k) {
          if (std::fabs(products[k]) <= least) continue;
          found[task].left.push_back(std::int32_t((first + k / p) % tests.left.columns));
          found[task].right.push_back(std::int32_t(k % p));
          found[task].z.push_back(to_deviate(products[k] / double(n), freedom));
        }
        execution.check();
      },
      vectors * p * n > (1 << 22));

  KnockoffPairs all;
  for (const KnockoffPairs& part : found) {
    all.left.insert(all.left.end(), part.left.begin(), part.left.end());
    all.right.insert(all.right.end(), part.right.begin(), part.right.end());
    all.z.insert(all.z.end(), part.z.begin(), part.z.end());
  }
  return all;
}

}  // namespace ordhinge::discovery
