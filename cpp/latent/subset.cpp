#include "latent/subset.hpp"

#include "support/products.hpp"

namespace ordhinge::latent {

Subset::Subset(const Columns& terms)
    : terms_(&terms),
      residual_(terms.length(), 1),
      inside_(terms.count()),
      squares_(terms.count()) {
  for (Index j = 0; j < terms.count(); ++j) {
    pointers_.push_back(terms[j]);
    squares_[j] = dot(terms[j], terms[j], terms.length());
  }
  left_ = squares_;
}

void Subset::multiply(const float* column, Eigen::ArrayXf& products) const {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(terms_->count());
  add_dots(pointers_.data(), sums.size(), &column, 1, Rows{0, terms_->length()}, sums.data(), 0);
  products = sums.cast<float>();
}

const Eigen::ArrayXf& Subset::products_with(Index term) {
  Eigen::ArrayXf& products = cache_[term];
  if (products.size() == 0) multiply((*terms_)[term], products);
  return products;
}

void Subset::refit() {
  fit_.fit(*terms_, squares_.data(), response_, dot(response_, response_, terms_->length()),
           residual_[0]);
}

void Subset::set_response(const float* response) {
  constexpr Index kMostCached = 1 << 23;  // values
  if (Index(cache_.size()) > fit_.size() + kMostCached / terms_->count()) {
    for (auto entry = cache_.begin(); entry != cache_.end();) {
      entry = has(entry->first) ? std::next(entry) : cache_.erase(entry);
    }
  }
  response_ = response;
  refit();
  multiply(residual_[0], products_);
}

void Subset::add(Index term) {
  // `change_` is each term's product with what the subset leaves of the new one.
  const Eigen::ArrayXf& own = products_with(term);
  change_ = own;
  for (Index k = 0; k < fit_.size(); ++k) {
    double weight = 0;
    for (Index l = 0; l < fit_.size(); ++l) weight += fit_.inverse(k, l) * own[fit_.predictors[l]];
    change_ -= float(weight) * products_with(fit_.predictors[k]);
  }
  fit_.predictors.push_back(std::int32_t(term));
  inside_[term] = true;
  refit();
  const Index place = fit_.size() - 1;
  products_ -= fit_.coefficient(place) * change_;
  left_ -= float(fit_.inverse(place, place)) * change_.square();
}

void Subset::remove(Index term) {
  const Index place = fit_.place_of(term);
  const double inverse = fit_.inverse(place, place);
  change_.setZero(terms_->count());
  for (Index k = 0; k < fit_.size(); ++k) {
    change_ += float(fit_.inverse(k, place) / inverse) * products_with(fit_.predictors[k]);
  }
  products_ += fit_.coefficient(place) * change_;
  left_ += float(inverse) * change_.square();
  fit_.predictors.erase(fit_.predictors.begin() + place);
  inside_[term] = false;
  refit();
}

void Subset::refresh() {
  const std::vector<std::int32_t> held = std::exchange(fit_.predictors, {});
  left_ = squares_;
  set_response(response_);
  for (const Index term : held) add(term);
}

void Subset::find_exceeding(float square, std::vector<std::int32_t>& found) const {
  const float level = square * fit_.residual_squares();
  found.resize(terms_->count());
  Index count = 0;
  for (Index term = 0; term < terms_->count(); ++term) {  // with no branch, as few pass
    found[count] = std::int32_t(term);
    count += (products_[term] * products_[term] > level * left_[term]) & !inside_[term];
  }
  found.resize(count);
  for (Index place = 0; place < fit_.size(); ++place) {
    const Partial own = fit_.inside(place);
    if (own.product * own.product > square * own.response * own.predictor) {
      found.push_back(fit_.predictors[place]);
    }
  }
}

Partial Subset::partial(Index term) const {
  if (has(term)) return fit_.inside(fit_.place_of(term));
  const float product = products_[term], left = left_[term];
  if (left <= 5e-4f * squares_[term]) return {0, 1, 0};
  return {product, std::max(fit_.residual_squares(), product * product / left), left};
}

}  // namespace ordhinge::latent
