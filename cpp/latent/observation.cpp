#include "latent/observation.hpp"

namespace ordhinge::latent {
namespace {

constexpr float kFar = 1e3f;  // stands for an infinite threshold
// This share of the cells is taken to be unrelated to the latent value, which bounds the pull of a
// cell that the model cannot explain.
constexpr float kStrayShare = 0.005f;
// The logarithm of a count is skewed. The normal curve that fits it best has about this share of
// its variance.
constexpr float kCounting = 0.75f;

// A Poisson count is at most c if the log rate is below the log of a gamma variable of shape c + 1.
// These are that logarithm's mean and variance, to about 0.01.
float log_count(float count) { return std::log(count + 0.5f + 0.06f / (count + 1)); }
float log_count_variance(float count) { return 1 / (count + 0.5f + 0.108f / (count + 1)); }

// The rows' means, gathered into a few points so that a mixture over them is cheap.
struct Histogram {
  static constexpr int kBins = 12;
  float share[kBins] = {}, mean[kBins] = {}, lost_variance = 0;

  Histogram(const float* values, const std::uint8_t* classes, Index rows, Index seen) {
    const Eigen::Map<const Eigen::ArrayXf> all(values, rows);
    const float low = all.minCoeff(), scale = (kBins - 0.01f) / (all.maxCoeff() - low + 1e-3f);
    float squares = 0;
    for (Index i = 0; i < rows; ++i) {
      if (classes[i] == kBlank) continue;
      const int bin = std::clamp(int((values[i] - low) * scale), 0, kBins - 1);
      share[bin] += 1, mean[bin] += values[i], squares += values[i] * values[i];
    }
    for (int b = 0; b < kBins; ++b) {
      mean[b] /= std::max(share[b], 1.f);
      squares -= share[b] * mean[b] * mean[b];
      share[b] /= float(seen);
    }
    lost_variance = std::max(squares / float(seen), 0.f);
  }
};

// A cell's interval in units of its own spread, mirrored if it lies above the mean, since the
// lower tail keeps its precision.
struct Interval {
  float low, high, side, from, mass, inverse_sd;

  ORDHINGE_INLINE Interval(float lower, float upper, float lower_scale, float upper_scale) {
    const float a = lower * lower_scale, b = upper * upper_scale;
    const bool mirrored = a + b > 0;
    side = mirrored ? -1.f : 1.f;
    low = mirrored ? -b : a, high = mirrored ? -a : b;
    from = normal_cdf(low);
    const float width = normal_cdf(high) - from;
    mass = width > 0 ? width : 0.f;
    inverse_sd = 0.5f * (lower_scale + upper_scale);
  }
};

// The work on one cell. These are not lambdas, as a loop vectorises only if they are inlined.
struct Draw {
  const float* mean;
  float sd;
  Lanes place, blur;
  float* latent;

  ORDHINGE_INLINE float operator()(int i, const Interval& cell, float stray, bool counted) const {
    // A standard normal, either within the interval or, for a stray cell, anywhere.
    const float u = place.uniform(i) * (cell.mass + stray) - stray;
    float x = cell.side * normal_quantile(u < 0 ? -u / stray : cell.from + u);
    if (counted) {  // that was the latent value plus the noise
      const float share = sd * cell.inverse_sd;
      x = share * x + std::sqrt(std::fabs(1 - share * share)) * blur.normal(i);
    }
    latent[i] = mean[i] + sd * x;
    return 0;
  }
};

struct Expect {
  float variance;
  float* residuals;

  ORDHINGE_INLINE float operator()(int i, const Interval& cell, float stray, bool) const {
    const float pull = (normal_density(cell.low) - normal_density(cell.high)) / (cell.mass + stray);
    residuals[i] = cell.mass > 0 ? variance * cell.inverse_sd * cell.side * pull : 0.f;
    return 0;
  }
};

struct LogChance {
  float kept;

  ORDHINGE_INLINE float operator()(int, const Interval& cell, float stray, bool) const {
    return logarithm(kept * (cell.mass + stray));
  }
};

}  // namespace

Observation::Observation(const ObservedColumn& column, Index rows)
    : column_(column), rows_(rows), cells_(rows, kFields) {
  Index counts[kMostClasses + 1] = {};
  for (Index i = 0; i < rows; ++i) ++counts[column.classes[i]];
  seen_ = rows - counts[kBlank];
  vagueness_ = float(counts[kBlank] + *std::max_element(counts, counts + kBlank)) / float(rows);
  for (Index total = counts[0]; total < seen_; total += counts[++cuts_]) {
    below_[cuts_] = float(total) / float(seen_);
    thresholds_[cuts_] = normal_quantile(below_[cuts_]);
  }
  fit_spread();
}

// The slope of the log count on the thresholds. A column with few cuts leans on a usual slope.
void Observation::fit_spread() {
  if (!column_.tops) return;
  constexpr float kUsual = 2, kUsualWeight = 1;
  float total = 0, t = 0, y = 0, tt = 0, ty = 0;
  for (int c = 0; c < cuts_; ++c) {
    const float above = c + 1 < cuts_ ? below_[c + 1] : 1, under = c ? below_[c - 1] : below_[c];
    const float weight = float(seen_) * (above - under) / 2 * (c + 1 < cuts_ || c == 0 ? 1 : 0.5f);
    const float top = column_.tops[c], cut = thresholds_[c];
    const float level = column_.counted ? log_count(top) : std::log(top);
    total += weight, t += weight * cut, y += weight * level;
    tt += weight * cut * cut, ty += weight * cut * level;
  }
  const float slope =
      (ty - t * y / total + kUsualWeight * kUsual) / (tt - t * t / total + kUsualWeight);
  spread_ = std::clamp(slope, 0.3f, 6.f);
}

void Observation::fit(const float* mean, float variance, float dropout) {
  const Histogram rows(mean, column_.classes, rows_, seen_);
  dropout_ = column_.has_zeros ? std::min(dropout, 0.9f * below_[0]) : 0;
  Table scale, target;
  for (int c = 0; c < kMostClasses; ++c) {
    if (column_.counted && c < cuts_) {
      noise_[c] =
          std::min(kCounting * log_count_variance(column_.tops[c]) / (spread_ * spread_), 1.f);
    }
    scale[c] = 1 / std::sqrt(variance + rows.lost_variance + noise_[c]);
    target[c] = c < cuts_ ? (below_[c] - dropout_) / (1 - dropout_) : 0.5f;
  }
  for (int step = 0; step < 3; ++step) {  // Newton's, on the normal scale
    Table share{}, density{};
    for (int b = 0; b < Histogram::kBins; ++b) {
#pragma omp simd
      for (int c = 0; c < kMostClasses; ++c) {
        const float x = (thresholds_[c] - rows.mean[b]) * scale[c];
        share[c] += rows.share[b] * normal_cdf(x);
        density[c] += rows.share[b] * normal_density(x) * scale[c];
      }
    }
#pragma omp simd
    for (int c = 0; c < kMostClasses; ++c) {
      const float now = normal_quantile(share[c]);
      const float move =
          (normal_quantile(target[c]) - now) * (normal_density(now) + 1e-9f) / (density[c] + 1e-9f);
      thresholds_[c] += move > 0.7f ? 0.7f : move < -0.7f ? -0.7f : move;
    }
  }
  for (int c = 1; c < cuts_; ++c) {
    thresholds_[c] = std::max(thresholds_[c], thresholds_[c - 1] + 1e-3f);
  }
  fit_spread();
  fill_cells();
}

void Observation::fill_cells() {
  float fields[kMostClasses + 1][kFields];
  for (int c = 0; c <= cuts_; ++c) {
    const bool first = c == 0, last = c == cuts_;
    fields[c][kLower] = first ? -kFar : thresholds_[c - 1];
    fields[c][kUpper] = last ? kFar : thresholds_[c];
    fields[c][kLowerNoise] = noise_[first ? c : c - 1];
    fields[c][kUpperNoise] = noise_[last && !first ? c - 1 : c];
    fields[c][kStray] = kStrayShare * ((last ? 1 : below_[c]) - (first ? 0 : below_[c - 1])) +
                        (first ? dropout_ / (1 - dropout_) : 0);
  }
  const float blank[kFields] = {-kFar, kFar, 0, 0, dropout_ / (1 - dropout_)};
  std::copy_n(blank, kFields, fields[kBlank]);
  const Index length = cells_.length();
  float* cells = cells_[0];
  for (Index i = 0; i < length; ++i) {
    const float* from = fields[i < rows_ ? column_.classes[i] : kBlank];
    for (int f = 0; f < kFields; ++f) cells[f * length + i] = from[f];
  }
}

template <class Body>
float Observation::sum_over_cells(const float* mean, float variance, Body body) const {
  const float *lower = cells_[kLower], *upper = cells_[kUpper], *stray = cells_[kStray];
  const float *lower_noise = cells_[kLowerNoise], *upper_noise = cells_[kUpperNoise];
  const int length = int(cells_.length());
  float sum = 0;
  if (column_.counted) {
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; ++i) {
      const Interval cell(lower[i] - mean[i], upper[i] - mean[i],
                          1 / std::sqrt(variance + lower_noise[i]),
                          1 / std::sqrt(variance + upper_noise[i]));
      sum += body(i, cell, stray[i], std::true_type());
    }
  } else {
    const float scale = 1 / std::sqrt(variance);
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; ++i) {
      const Interval cell(lower[i] - mean[i], upper[i] - mean[i], scale, scale);
      sum += body(i, cell, stray[i], std::false_type());
    }
  }
  return sum;
}

void Observation::draw(const float* mean, float variance, Random& random, float* latent) const {
  sum_over_cells(mean, variance,
                 Draw{mean, std::sqrt(variance), random.lanes(), random.lanes(), latent});
  std::fill(latent + rows_, latent + cells_.length(), 0.f);
}

void Observation::expected_residuals(const float* mean, float variance, float* residuals) const {
  sum_over_cells(mean, variance, Expect{variance, residuals});
}

double Observation::log_likelihood(const float* mean, float variance) const {
  return sum_over_cells(mean, variance, LogChance{1 - dropout_});
}

}  // namespace ordhinge::latent
