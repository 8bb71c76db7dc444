#include "ordinal/gram.hpp"

#include "support/registers.hpp"

namespace ordhinge::ordinal {
namespace {

#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
#define ORDHINGE_X86(name) _mm512_##name
#define ORDHINGE_AS_INTEGERS _mm512_castps_si512
#elif defined(EIGEN_VECTORIZE_AVX2) && !defined(EIGEN_VECTORIZE_AVX512)
#define ORDHINGE_X86(name) _mm256_##name
#define ORDHINGE_AS_INTEGERS _mm256_castps_si256
#elif defined(EIGEN_VECTORIZE_SSE2) && !defined(EIGEN_VECTORIZE_AVX)
#define ORDHINGE_X86(name) _mm_##name
#define ORDHINGE_AS_INTEGERS _mm_castps_si128
#endif

// A register of 32-bit words, which hold either packed rows or sums of their products. In memory a
// word is moved about as a float. On x86 it packs two rows as integers, and elsewhere one as it is.
#ifdef ORDHINGE_X86

struct Words {
  static constexpr Index kRows = 2;  // in a word
  decltype(ORDHINGE_X86(set1_epi32)(0)) bits{};
  static_assert(sizeof bits == sizeof(Floats));

  static ORDHINGE_INLINE Words load(const float* from) {
    return {ORDHINGE_AS_INTEGERS(ORDHINGE_X86(loadu_ps)(from))};
  }

  static ORDHINGE_INLINE Words repeat(const float* word) {
    return {ORDHINGE_AS_INTEGERS(ORDHINGE_X86(set1_ps)(*word))};
  }

  static ORDHINGE_INLINE Floats pack(const float* rows, float factor) {
    const auto rounded = [&](const float* from) {
      const Floats values = factor * Floats::Map(from);
      return ORDHINGE_X86(cvtps_epi32)(ORDHINGE_X86(loadu_ps)(values.data()));
    };
    const auto pairs = ORDHINGE_X86(packs_epi32)(rounded(rows), rounded(rows + kFloats));
    Floats words;
    std::memcpy(words.data(), &pairs, sizeof pairs);
    return words;
  }

  ORDHINGE_INLINE void add_product(Words a, Words b) {
    bits = ORDHINGE_X86(add_epi32)(bits, ORDHINGE_X86(madd_epi16)(a.bits, b.bits));
  }

  ORDHINGE_INLINE Floats sums() const {
    Floats values;
    ORDHINGE_X86(storeu_ps)(values.data(), ORDHINGE_X86(cvtepi32_ps)(bits));
    return values;
  }
};

#undef ORDHINGE_X86
#undef ORDHINGE_AS_INTEGERS
#else

struct Words {
  static constexpr Index kRows = 1;
  Floats values = Floats::Zero();

  static Words load(const float* from) { return {Floats::Map(from)}; }
  static Words repeat(const float* word) { return {Floats::Constant(*word)}; }
  static Floats pack(const float* rows, float factor) { return factor * Floats::Map(rows); }
  void add_product(const Words& a, const Words& b) { values += a.values * b.values; }
  Floats sums() const { return values; }
};

#endif

// Some rows of the weighted columns, packed in panels that are one register wide.
class PackedRows {
 public:
  static constexpr Index kMostRows = 256;

  explicit PackedRows(Index size)
      : size_(size), words_(padded(size) * kMostDepth), units_(padded(size)) {}

  // Takes the rows from `first` on, times `roots`, which has a value for each.
  void pack(const float* const* columns, Index first, const Vector<float>& roots) {
    // Each column gets this length. So every value fits 16 bits, and every sum of products 32.
    constexpr float kLength = 32000;
    const Index rows = roots.size();
    depth_ = ceil_div(rows, Words::kRows * kFloats) * kFloats;
    Eigen::Array<float, kMostRows, kFloats> weighted = decltype(weighted)::Zero();
    for (Index j = 0; j < size_; j += kFloats) {
      Floats factors = Floats::Zero();
      for (Index c = 0; c < kFloats && j + c < size_; ++c) {
        weighted.col(c).head(rows) = roots * Vector<float>::Map(columns[j + c] + first, rows);
        const float length = std::sqrt(weighted.col(c).square().sum());
        factors[c] = length > 1e-15f ? kLength / length : 0;
      }
      units_.segment<kFloats>(j) = (factors > 0).select(factors.inverse(), 0);
      for (Index k = 0; k < depth_; k += kFloats) {
        const auto column = [&](int c) {
          return Words::pack(&weighted(k * Words::kRows, c), factors[c]);
        };
        transpose_square(column, &words_[j * kMostDepth + k * kFloats], kFloats);
      }
    }
  }

  void add_products(float* out, Index stride) const {
    for (Index j = 0; j < size_; j += kFloats) {
      Index i = j;
      for (; i + kFloats < size_; i += 2 * kFloats) add_panels<2>(i, j, out, stride);
      if (i < size_) add_panels<1>(i, j, out, stride);
    }
  }

 private:
  static constexpr Index kMostDepth = kMostRows / Words::kRows;
  static constexpr int kTile = kFloats == 16 ? 8 : 4;  // columns whose sums fit the registers

  // Adds the products of `Count` panels from column i on with the panel at column j.
  template <int Count>
  void add_panels(Index i, Index j, float* out, Index stride) const {
    for (Index first = 0; first < kFloats && j + first < size_; first += kTile) {
      const float *left = &words_[i * kMostDepth], *right = &words_[j * kMostDepth + first];
      Words sums[kTile][Count];
      for (Index k = 0; k < depth_; ++k, left += kFloats, right += kFloats) {
        for (int c = 0; c < kTile; ++c) {
          for (int r = 0; r < Count; ++r) {
            sums[c][r].add_product(Words::load(left + r * kFloats * kMostDepth),
                                   Words::repeat(right + c));
          }
        }
      }
      Floats totals[kTile][Count];  // copied out first, or the compiler keeps `sums` in memory
      for (int c = 0; c < kTile; ++c) {
        for (int r = 0; r < Count; ++r) totals[c][r] = sums[c][r].sums();
      }
      for (int c = 0; c < kTile; ++c) {
        for (int r = 0; r < Count; ++r) {
          const Index row = i + r * kFloats, column = j + first + c;
          Floats::Map(out + row + column * stride) +=
              totals[c][r] * (units_.segment<kFloats>(row) * units_[column]);
        }
      }
    }
  }

  Index size_, depth_ = 0;  // the columns, and the words in each
  Vector<float> words_, units_;
};

}  // namespace

void add_gram(const float* const* columns, Index size, const Vector<float>& weights, float* out,
              Index stride, Execution& execution) {
  PackedRows packed(size);
  for (Index first = 0; first < weights.size(); first += PackedRows::kMostRows) {
    execution.check();
    const Index rows = std::min(PackedRows::kMostRows, weights.size() - first);
    packed.pack(columns, first, weights.segment(first, rows).sqrt());
    packed.add_products(out, stride);
  }
}

}  // namespace ordhinge::ordinal
