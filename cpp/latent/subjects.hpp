// Rows of one subject are alike. Their covariance K is the identity but for a few modes: patterns
// over one subject's rows, each with a variance above 1. Without modes, all of this costs nothing.
#pragma once

#include "latent/columns.hpp"
#include "latent/random.hpp"

namespace ordhinge::latent {

struct Mode {
  Index first, size;     // the subject's rows, which lie together
  const float* pattern;  // of unit length, and orthogonal to the subject's other modes
  float variance;
};

class Subjects {
 public:
  explicit Subjects(std::vector<Mode> modes = {}) : modes_(std::move(modes)) {}

  // x becomes K^(-1/2) x, whose rows are independent.
  void whiten(float* x) const {
    for (const Mode& m : modes_) add(m, (1 / std::sqrt(m.variance) - 1) * along(m, x), x);
  }

  // The reverse.
  void colour(float* x) const {
    for (const Mode& m : modes_) add(m, (std::sqrt(m.variance) - 1) * along(m, x), x);
  }

  // A subject's errors, N(0, sd^2 K), are a shared part plus one that is independent from row to
  // row. Given whitened values and their errors, this draws the shared part, and writes the means
  // that include it.
  void draw_mean(const float* values, const float* errors, Index length, float sd, Random& random,
                 float* mean) const {
    add_scaled(values, -1, errors, length, mean);
    colour(mean);
    for (const Mode& m : modes_) {
      const float root = std::sqrt(m.variance), shared = 1 - 1 / m.variance;
      add(m, shared * root * along(m, errors) + sd * std::sqrt(shared) * float(random.normal()),
          mean);
    }
  }

 private:
  static float along(const Mode& m, const float* x) {
    float sum = 0;
    for (Index i = 0; i < m.size; ++i) sum += m.pattern[i] * x[m.first + i];
    return sum;
  }
  static void add(const Mode& m, float amount, float* x) {
    for (Index i = 0; i < m.size; ++i) x[m.first + i] += amount * m.pattern[i];
  }

  std::vector<Mode> modes_;
};

}  // namespace ordhinge::latent
