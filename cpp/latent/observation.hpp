// How a latent value shows in the table: as one of a column's ordered classes.
//
// P(class <= c | x) = Phi((threshold[c] - x) / noise[c]), where the noise is that of counting, and
// none for other data. A share of the cells may fall to the lowest class whatever x is.
#pragma once

#include <array>

#include "latent/columns.hpp"
#include "latent/random.hpp"

namespace ordhinge::latent {

constexpr int kMostClasses = 32;
constexpr std::uint8_t kBlank = kMostClasses;  // the code of a cell that shows nothing

struct ObservedColumn {
  const std::uint8_t* classes;  // a code for each row, from 0
  const float* tops;            // the largest value in each class, or null
  bool counted;                 // they are counts, with the noise of counting
  bool has_zeros;               // the lowest class is zero
};

// Shifts and scales the rows' means so that the latent values, which have `variance` about them,
// have mean 0 and variance 1. Returns the variance on that scale.
inline float standardise(float* mean, Index rows, float variance) {
  Eigen::Map<Eigen::ArrayXf> values(mean, rows);
  values -= values.mean();
  const float total = values.square().mean() + variance;
  values /= std::sqrt(total);
  return variance / total;
}

class Observation {
 public:
  Observation(const ObservedColumn& column, Index rows);

  // Sets the thresholds so that each class has its observed share, where row i's latent value is
  // normal with mean[i] and this variance, and the share `dropout` of the cells is zero by chance.
  void fit(const float* mean, float variance, float dropout = 0);

  // Draws each latent value, given its class and that it is otherwise N(mean[i], variance).
  void draw(const float* mean, float variance, Random& random, float* latent) const;

  // The log of the probability of the classes, under the same distribution.
  double log_likelihood(const float* mean, float variance) const;

  // The mean of each latent value less mean[i], under the same distribution.
  void expected_residuals(const float* mean, float variance, float* residuals) const;

  // The change in log count for a unit of the latent value.
  float spread() const { return spread_; }

  // The share of the rows that are blank or in the largest class, and so say little.
  float vagueness() const { return vagueness_; }

 private:
  using Table = std::array<float, kMostClasses>;
  enum Field { kLower, kUpper, kLowerNoise, kUpperNoise, kStray, kFields };

  void fit_spread();
  void fill_cells();
  template <class Body>
  float sum_over_cells(const float* mean, float variance, Body body) const;

  ObservedColumn column_;
  Index rows_, seen_ = 0;
  int cuts_ = 0;
  Table below_{}, thresholds_{}, noise_{};  // at each cut: the share below it; a variance
  float spread_ = 2, dropout_ = 0, vagueness_;
  Columns cells_;
};

}  // namespace ordhinge::latent
