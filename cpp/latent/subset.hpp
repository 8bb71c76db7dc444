// A regression on a subset of many terms, which knows at once what each other term would add.
#pragma once

#include <unordered_map>

#include "latent/regression.hpp"

namespace ordhinge::latent {

class Subset {
 public:
  explicit Subset(const Columns& terms);

  // The response is read again at every change, so it must stay in place.
  void set_response(const float* response);

  void add(Index term);
  void remove(Index term);

  // Works out afresh what many changes have left with rounding errors.
  void refresh();

  // What a term shows, given the others in the subset. A term that they explain shows nothing.
  Partial partial(Index term) const;

  // The terms, in the subset or not, for which the square of that partial correlation exceeds this.
  void find_exceeding(float square, std::vector<std::int32_t>& found) const;

  bool has(Index term) const { return inside_[term]; }
  const Regression& fit() const { return fit_; }

 private:
  const Eigen::ArrayXf& products_with(Index term);
  void multiply(const float* column, Eigen::ArrayXf& products) const;
  void refit();

  const Columns* terms_;
  std::vector<const float*> pointers_;
  const float* response_ = nullptr;
  Regression fit_;
  Columns residual_;
  std::vector<char> inside_;
  // For each term: its sum of squares, what the subset leaves of that, and its product with the
  // residuals.
  Eigen::ArrayXf squares_, left_, products_, change_;
  std::unordered_map<Index, Eigen::ArrayXf> cache_;  // a term's products with all terms
};

}  // namespace ordhinge::latent
