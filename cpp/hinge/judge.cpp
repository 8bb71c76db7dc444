#include "hinge/judge.hpp"

#include <Eigen/Cholesky>

namespace ordhinge::hinge {
namespace {

constexpr double kFormCosts[kForms] = {2.5, 4, 2};
constexpr Index kMostNeighbours = 24;

// Whether a piece rises (1) or falls (-1) with its feature. A step is at one end, if it matters.
int trend(const Feature& feature, const Piece& piece) {
  if (piece.kind == Piece::kAt) return piece.low == feature.minimum() ? -1 : 1;
  return piece.kind == Piece::kRise ? 1 : -1;
}

}  // namespace

double Judge::bar(const Extra& term) const {
  const auto form = [&](const Piece& piece) {
    const Feature& feature = design_.features[piece.feature];
    if (piece.kind == Piece::kAt) return kStep;
    // A hinge is 0 from its knot to one end of the range, and levels off only at the other.
    if (term.is_product())
      return feature.inner(piece.kind == Piece::kRise ? piece.high : piece.low) ? kRamp : kHinge;
    return feature.inner(piece.low) && feature.inner(piece.high) ? kRamp : kHinge;
  };
  if (is_inner_step(term)) {
    const double rivals = double(cells_[term.first.feature].shared.size());
    return bar_ * (kFormCosts[kStep] + std::log(rivals));
  }
  if (!term.is_product()) return bar_ * kFormCosts[form(term.first)];
  const int ramps = (form(term.first) == kRamp) + (form(term.second) == kRamp);
  return bar_ * (kProductCost + ramps * kSecondKnotCost);
}

// The sign that keeps a term's features monotone (0: either), or none if they disagree.
std::optional<int> Judge::needed_sign(const Extra& term) const {
  int sign = 0;
  for (const Piece& piece : {term.first, term.second}) {
    if (piece.kind == Piece::kOne) continue;
    const Feature& feature = design_.features[piece.feature];
    if (feature.is_factor() && design_.levels[feature.first_level].signed_factor) return {};
    const int needed = feature.shape.direction * trend(feature, piece);
    if (needed * sign < 0) return {};
    if (needed != 0) sign = needed;
  }
  return sign;
}

// The columns that are most like a term: the shift, and those of its own features.
std::vector<Neighbour> Judge::neighbours(const Extra& term) const {
  std::vector<Neighbour> found{{{}, -1, 1e-6}};
  const auto add_pair = [&](int j) {
    const Feature& feature = design_.features[j];
    const Knots knots = model_.knots[j];
    const bool read = j == term.first.feature || j == term.second.feature;
    const double ridge =
        term.is_product() && read ? penalty_.extra_ridge : model_.ridge(j, penalty_);
    for (int slot = 0; slot < kSlots; ++slot) {
      if (!feature.is_free(knots, slot)) continue;
      found.push_back({{feature.piece(j, knots, slot), {}}, kSlots * j + slot, ridge});
    }
  };
  for (const Piece& piece : {term.first, term.second}) {
    if (piece.kind == Piece::kOne) continue;
    const Feature& feature = design_.features[piece.feature];
    add_pair(piece.feature);
    if (feature.marker >= 0) add_pair(int(feature.marker));
    if (!feature.is_factor() || piece.kind != Piece::kAt) continue;
    const Index level = feature.first_level + Index(piece.low);
    found.push_back({{piece, {}},
                     model_.first_level() + level,
                     penalty_.ridge * design_.levels[level].ridge_share});
  }
  const auto is_read = [&](const Piece& piece) {
    return piece.kind == Piece::kOne || piece.feature == term.first.feature ||
           (term.is_product() && piece.feature == term.second.feature);
  };
  for (Index k = 0; k < Index(model_.extras.size()); ++k) {
    const Extra& extra = model_.extras[k];
    if (is_inner_step(extra) || !is_read(extra.first) || !is_read(extra.second)) continue;
    if (Index(found.size()) < kMostNeighbours)
      found.push_back({extra, model_.first_extra() + k, penalty_.extra_ridge});
  }
  return found;
}

// The columns' products under the curvature and, in a last column, with the residuals.
Eigen::MatrixXd Judge::products(const std::vector<Extra>& terms) const {
  const Index count = Index(terms.size());
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(count, count + 1);
  Eigen::MatrixXf plain(kBlockRows, count), weighted(kBlockRows, count + 1);
  std::vector<const float*> left, right;
  for (Index k = 0; k < count; ++k) left.push_back(&plain(0, k));
  for (Index k = 0; k <= count; ++k) right.push_back(&weighted(0, k));
  for_each_block(quadratic_.rows(), [&](Rows block) {
    const float* curvatures = &quadratic_.curvatures[block.begin];
    for (Index k = 0; k < count; ++k) {
      float *column = &plain(0, k), *out = &weighted(0, k);
      std::fill_n(column, block.size(), 1.0f);
      design_.multiply(terms[k], block, column);
      for (Index i = 0; i < block.size(); ++i) out[i] = column[i] * curvatures[i];
    }
    std::copy_n(&quadratic_.residuals[block.begin], block.size(), &weighted(0, count));
    for (Index k = 0; k < count; k += 4) {  // the upper triangle is enough
      add_dots(&left[k], std::min<Index>(4, count - k), &right[k], count + 1 - k, {0, block.size()},
               &sums(k, k), count);
    }
  });
  sums.leftCols(count) = Eigen::MatrixXd(sums.leftCols(count).selfadjointView<Eigen::Upper>());
  return sums;
}

// The candidates read the same features. Each one's gain is exact for the quadratic model, with
// its neighbours refitted. A product counts only for what its two pieces could not do apart, or
// a curve that is short of knots would pass for an interaction.
Choice Judge::choose(const std::vector<Extra>& candidates) const {
  Choice best;
  if (candidates.empty()) return best;
  best.neighbours = neighbours(candidates[0]);
  std::vector<Extra> terms;
  for (const Neighbour& neighbour : best.neighbours) terms.push_back(neighbour.term);
  const Index near = Index(terms.size());
  for (const Extra& term : candidates) terms.push_back(term);
  const Index margins = Index(terms.size());
  std::vector<std::array<Index, 2>> margins_of;
  for (const Extra& term : candidates) {
    if (!term.is_product()) break;
    const auto place = [&](const Piece& piece) {
      const auto found = std::find_if(terms.begin() + margins, terms.end(), [&](const Extra& e) {
        return e.first.feature == piece.feature && e.first.low == piece.low &&
               e.first.high == piece.high;
      });
      const Index at = found - terms.begin();
      if (found == terms.end()) terms.push_back({piece, {}});
      return at;
    };
    margins_of.push_back({place(term.first), place(term.second)});
  }

  Eigen::MatrixXd sums = products(terms);
  const Index count = Index(terms.size());
  for (Index k = 0; k < count; ++k) {
    const double ridge = k < near ? best.neighbours[k].ridge : penalty_.extra_ridge;
    if (k < near && best.neighbours[k].slope >= 0)
      sums(k, count) -= ridge * working_.values[best.neighbours[k].slope];
    sums(k, k) += ridge + 1e-5 * sums(k, k);  // sums in single precision
  }
  // Eliminates the neighbours: `rest` is then the system in the other columns alone.
  const Eigen::MatrixXd solved =
      sums.topLeftCorner(near, near).ldlt().solve(sums.topRightCorner(near, count + 1 - near));
  Eigen::MatrixXd rest = sums;
  rest.bottomRightCorner(count - near, count + 1 - near) -=
      sums.bottomLeftCorner(count - near, near) * solved;
  best.steps = solved.col(count - near);

  for (Index k = near; k < margins; ++k) {
    Extra term = terms[k];
    const std::optional<int> sign = needed_sign(term);
    const double coefficient = rest(k, count) / rest(k, k);
    if (!sign || coefficient * *sign < 0 || is_in_model(term)) continue;
    term.sign = *sign;
    const double full = coefficient * rest(k, count) / 2;
    double gain = full;
    if (term.is_product()) {
      const auto apart = margins_of[k - near];
      const Eigen::Vector2d shared = rest(apart, k);
      const Eigen::Vector2d parts = Eigen::Matrix2d(rest(apart, apart)).ldlt().solve(shared);
      const double score = rest(k, count) - parts.dot(Eigen::Vector2d(rest(apart, count)));
      gain = std::min(gain, score * score / (rest(k, k) - parts.dot(shared)) / 2);
    }
    // Among products that differ only by their margins, the one that fits best as it stands.
    const double surplus = gain - bar(term) + 1e-3 * (full - gain);
    if (!(surplus > best.surplus)) continue;
    best.term = term, best.gain = gain, best.surplus = surplus, best.coefficient = coefficient;
    best.steps = solved.col(count - near) - coefficient * solved.col(k - near);
  }
  return best;
}

// It is like no other term, and no other can take over its work.
bool Judge::is_inner_step(const Extra& term) const {
  return term.first.kind == Piece::kAt && !term.is_product() &&
         design_.features[term.first.feature].inner(term.first.low);
}

bool Judge::is_in_model(const Extra& term) const {
  return std::any_of(model_.extras.begin(), model_.extras.end(), [&](const Extra& other) {
    return (other.first == term.first && other.second == term.second) ||
           (other.first == term.second && other.second == term.first);
  });
}

}  // namespace ordhinge::hinge
