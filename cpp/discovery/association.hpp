// Tests of the partial correlation of two columns given a set of others, as normal deviates.
// docs/false-discoveries.md derives each correction.
#pragma once

#include "ordinal/design.hpp"
#include "ordinal/inverse_factor.hpp"

namespace ordhinge::discovery {

// Standardised columns, and what is known of how they vary. Each pointer may be null.
struct Scores {
  ordinal::Design<double> design;
  Index adjusted = 0;                // covariates that were projected out
  const float* variances = nullptr;  // laid out like the design: each value's relative variance
  const double* leaks = nullptr;     // the most by which a column may understate its latent value
  const double* shared = nullptr;    // shared[i] * shared[j] restores a pair's correlation
  const std::int32_t* groups = nullptr;  // of each row, from 0
};

struct Association {
  double z, correlation;
};

// A partial correlation on `freedom` degrees of freedom, as a normal deviate.
inline double to_deviate(double correlation, double freedom) {
  const double squared = std::min(correlation * correlation, 1 - 1e-12);
  return std::copysign(std::sqrt(-std::max(freedom - 0.5, 0.0) * std::log1p(-squared)),
                       correlation);
}

class PartialTest {
 public:
  // A standardised vector, regressed on the conditioning set.
  struct Side {
    const double* values;
    Index column;  // -1 if it is not one of the design's
    std::vector<double> correlations, coefficients;
    double variance;  // left over
  };

  explicit PartialTest(const Scores& scores);

  void condition_on(const std::vector<Index>& columns);
  void regress(const double* values, Index column, Side& side);
  void regress(Index column, Side& side) { regress(scores_.design.column(column), column, side); }
  Association test(const Side& x, const Side& y);

  double correlation(Index i, Index j) const;

 private:
  double shared(Index column) const {
    return scores_.shared && column >= 0 ? scores_.shared[column] : 0;
  }
  double dot(const double* a, const double* b) const;
  void correlate(const double* values, Index column, Index count, std::vector<double>& out) const;
  double limit_by_groups(const Side& x, const Side& y, double covariance, double z);

  const Scores& scores_;
  const double rows_;
  std::vector<Index> given_;
  std::vector<const double*> given_values_;
  ordinal::InverseFactor<double> factor_;
  std::vector<double> column_;
  Vector<double> group_sizes_;
};

// Each left vector, with its rows permuted, against every column of `right`.
struct KnockoffPairs {
  std::vector<std::int32_t> left, right;
  std::vector<double> z;
};

struct KnockoffTests {
  ordinal::Design<double> left, right;
  const std::int32_t* permutations;  // draws x rows
  Index draws;
  double floor;  // only pairs with |z| above it are returned
};

KnockoffPairs test_knockoffs(const KnockoffTests& tests, Execution& execution);

}  // namespace ordhinge::discovery
