#include "hinge/growth.hpp"

#include <Eigen/Cholesky>
#include <numeric>
#include <optional>

namespace ordhinge::hinge {
namespace {

constexpr double kFormCosts[kForms] = {2.5, 4, 2};
constexpr double kProductCost = 6.5, kSecondKnotCost = 1;
// A proposal's gain ignores the terms that it resembles, so the exact one may be this much larger.
constexpr double kHope = 3;
constexpr double kKeepShare = 0.7;  // of its bar, which a term must still clear to stay
constexpr Index kMostNeighbours = 24;
constexpr Index kMostPairs = 800, kMostLeads = 12;

// Whether a piece rises (1) or falls (-1) with its feature. A step is at one end, if it matters.
int trend(const Feature& feature, const Piece& piece) {
  if (piece.kind == Piece::kAt) return piece.low == feature.minimum() ? -1 : 1;
  return piece.kind == Piece::kRise ? 1 : -1;
}

class Grower {
 public:
  Grower(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
         Quadratic quadratic, Round round, Model& model, Execution& execution)
      : design_(design),
        penalty_(penalty),
        quadratic_(std::move(quadratic)),
        proposer_{design, cells, quadratic_, penalty.extra_ridge},
        round_(round),
        model_(model),
        working_(model),
        execution_(execution) {}

  bool run() {
    revise();
    round_.products ? add_products() : add_pieces();
    return changed_;
  }

 private:
  // A column that is refitted along with a new term. `slope` is its place in the model, or -1.
  struct Neighbour {
    Extra term;
    Index slope;
    double ridge;
  };

  // The best of some candidates, and the joint step that it and its neighbours would take.
  struct Choice {
    Extra term;
    double gain = -kInfinity, surplus = -kInfinity;  // the latter is beyond the bar
    std::vector<Neighbour> neighbours;
    Eigen::VectorXd steps;
    double coefficient = 0;
  };

  void add_pieces() {
    for (const Index j : design_.numbers) {
      const Feature& feature = design_.features[j];
      if (feature.two_valued || feature.shape.linear) continue;
      const auto is_own = [&](const Extra& e) { return !e.is_product() && e.first.feature == j; };
      while (std::count_if(model_.extras.begin(), model_.extras.end(), is_own) < round_.most) {
        execution_.check();
        const Choice choice = choose(own_candidates(int(j)));
        if (!(choice.surplus > 0)) break;
        accept(choice);
      }
    }
  }

  std::vector<Extra> own_candidates(int j) const {
    std::vector<Extra> candidates;
    for (const Proposal& proposal : proposer_.propose(j, {})) {
      const Extra term{proposal.piece, {}};
      if (proposal.gain > 0 && proposal.gain * kHope > bar(term)) candidates.push_back(term);
    }
    return candidates;
  }

  void add_products() {
    const auto is_full = [&] { return model_.product_count() >= round_.most; };
    if (is_full()) return;
    std::vector<Choice> choices;
    for (const Lead& lead : find_leads()) {
      execution_.check();
      Choice choice = choose(product_candidates(lead.start, lead.other));
      if (choice.surplus > 0) choices.push_back(std::move(choice));
    }
    std::stable_sort(choices.begin(), choices.end(),
                     [](const Choice& a, const Choice& b) { return a.surplus > b.surplus; });
    for (const Choice& earlier : choices) {
      const Choice choice = choose({earlier.term});  // the others may have taken its gain
      if (choice.surplus > 0 && !is_full()) accept(choice);
    }
  }

  // The most promising pairs of features. If they are too many to screen, each pair has one of
  // the features with the strongest effects.
  std::vector<Lead> find_leads() const {
    std::vector<int> order;
    std::vector<double> strengths(design_.features.size());
    for (int j = 0; j < Index(strengths.size()); ++j) {
      const Feature& source = design_.features[design_.features[j].column];
      if (source.marker == j && source.blank_weight < kLeastSharedRows) continue;
      if (proposer_.cells[j].coarse_ends.size() > 1) order.push_back(j), strengths[j] = strength(j);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return strengths[a] > strengths[b]; });
    std::vector<std::pair<int, int>> pairs;
    for (Index a = 0; a < Index(order.size()) && (a < 4 || Index(pairs.size()) < kMostPairs); ++a) {
      for (Index b = a + 1; b < Index(order.size()); ++b) {
        if (may_interact(order[a], order[b])) pairs.emplace_back(order[a], order[b]);
      }
    }
    std::vector<Lead> leads(pairs.size());
    execution_.for_each(Index(pairs.size()), [&](Index k, int) {
      leads[k] = proposer_.screen(pairs[k].first, pairs[k].second);
      execution_.check();
    });
    std::stable_sort(leads.begin(), leads.end(),
                     [](const Lead& a, const Lead& b) { return a.gain > b.gain; });
    const auto hopeless = std::find_if(leads.begin(), leads.end(), [&](const Lead& lead) {
      return lead.gain * kHope < round_.bar * kProductCost;
    });
    leads.resize(std::min<Index>(hopeless - leads.begin(), kMostLeads));
    return leads;
  }

  bool may_interact(int first, int second) const {
    const auto columns = [&](int a, int b) {
      return std::pair<Index, Index>(
          std::minmax(design_.features[a].column, design_.features[b].column));
    };
    const auto wanted = columns(first, second);
    const auto matches = [&](const Extra& e) {
      return e.is_product() && columns(e.first.feature, e.second.feature) == wanted;
    };
    if (wanted.first == wanted.second) return false;
    return !round_.like || std::any_of(round_.like->begin(), round_.like->end(), matches);
  }

  // Roughly, the variance that a feature's terms add to the score.
  double strength(int j) const {
    const Feature& feature = design_.features[j];
    double sum = 0;
    for (int k = 0; feature.is_factor() && k <= feature.shape.levels; ++k) {
      const Index level = feature.first_level + k;
      sum += design_.levels[level].weight / design_.total_weight *
             std::pow(model_.values[model_.first_level() + level], 2);
    }
    for (const Neighbour& own : neighbours({{Piece::kRise, j}, {}})) {
      if (own.slope >= 0) sum += std::pow(model_.values[own.slope], 2) / 4;
    }
    return sum;
  }

  // Each piece in turn is made the best for the other. Either may then rise or fall.
  std::vector<Extra> product_candidates(Piece first, int other) const {
    const auto best = [&](int j, const Piece& parent) {
      Proposals found = proposer_.propose(j, parent);
      found[kRamp].gain -= round_.bar * kSecondKnotCost;
      if (!design_.features[j].is_factor()) found[kStep].gain = 0;
      return std::max_element(found.begin(), found.end(),
                              [](Proposal a, Proposal b) { return a.gain < b.gain; })
          ->piece;
    };
    Piece second = best(other, first);
    if (second.kind == Piece::kOne) return {};
    if (const Piece next = best(first.feature, second); !(next == first)) {
      if (next.kind == Piece::kOne) return {};
      first = next, second = best(other, first);
      if (second.kind == Piece::kOne) return {};
    }
    std::vector<Extra> candidates{{first, second}};
    for (Piece Extra::* side : {&Extra::first, &Extra::second}) {
      for (Index k = 0, count = Index(candidates.size()); k < count; ++k) {
        Extra turned = candidates[k];
        Piece::Kind& kind = (turned.*side).kind;
        if (kind == Piece::kAt) continue;
        kind = kind == Piece::kRise ? Piece::kFall : Piece::kRise;
        candidates.push_back(turned);
      }
    }
    return candidates;
  }

  // Takes out each term of this round's sort, and puts back the best of it and its rivals, unless
  // later terms have taken over its work.
  void revise() {
    for (Index count = Index(model_.extras.size()), at = 0; count > 0; --count) {
      execution_.check();
      const Extra old = model_.extras[at];
      if (old.is_product() != round_.products || is_inner_step(old)) {
        ++at;
        continue;
      }
      const double coefficient = model_.values[model_.first_extra() + at];
      change_scores(old, -working_.values[working_.first_extra() + at]);
      model_.remove(at), working_.remove(at);
      std::vector<Extra> rivals = old.is_product()
                                      ? product_candidates(old.first, old.second.feature)
                                      : own_candidates(old.first.feature);
      rivals.insert(rivals.begin(), old);
      const Choice choice = choose(rivals);
      const bool was_changed = changed_;
      changed_ = true;
      if (!(choice.gain > kKeepShare * bar(choice.term))) continue;
      accept(choice);
      if (choice.term.first == old.first && choice.term.second == old.second) {
        model_.values[model_.slope_count() - 1] = coefficient, changed_ = was_changed;
      }
    }
  }

  double bar(const Extra& term) const {
    const auto form = [&](const Piece& piece) {
      const Feature& feature = design_.features[piece.feature];
      if (piece.kind == Piece::kAt) return kStep;
      // A hinge is 0 from its knot to one end of the range, and levels off only at the other.
      if (term.is_product())
        return feature.inner(piece.kind == Piece::kRise ? piece.high : piece.low) ? kRamp : kHinge;
      return feature.inner(piece.low) && feature.inner(piece.high) ? kRamp : kHinge;
    };
    if (is_inner_step(term)) {
      const double rivals = double(proposer_.cells[term.first.feature].shared.size());
      return round_.bar * (kFormCosts[kStep] + std::log(rivals));
    }
    if (!term.is_product()) return round_.bar * kFormCosts[form(term.first)];
    const int ramps = (form(term.first) == kRamp) + (form(term.second) == kRamp);
    return round_.bar * (kProductCost + ramps * kSecondKnotCost);
  }

  // The sign that keeps a term's features monotone (0: either), or none if they disagree.
  std::optional<int> needed_sign(const Extra& term) const {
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
  std::vector<Neighbour> neighbours(const Extra& term) const {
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
  Eigen::MatrixXd products(const std::vector<Extra>& terms) const {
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
        add_dots(&left[k], std::min<Index>(4, count - k), &right[k], count + 1 - k,
                 {0, block.size()}, &sums(k, k), count);
      }
    });
    sums.leftCols(count) = Eigen::MatrixXd(sums.leftCols(count).selfadjointView<Eigen::Upper>());
    return sums;
  }

  // The candidates read the same features. Each one's gain is exact for the quadratic model, with
  // its neighbours refitted. A product counts only for what its two pieces could not do apart, or
  // a curve that is short of knots would pass for an interaction.
  Choice choose(const std::vector<Extra>& candidates) const {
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
  bool is_inner_step(const Extra& term) const {
    return term.first.kind == Piece::kAt && !term.is_product() &&
           design_.features[term.first.feature].inner(term.first.low);
  }

  bool is_in_model(const Extra& term) const {
    return std::any_of(model_.extras.begin(), model_.extras.end(), [&](const Extra& other) {
      return (other.first == term.first && other.second == term.second) ||
             (other.first == term.second && other.second == term.first);
    });
  }

  void accept(const Choice& choice) {
    for (Index k = 0; k < Index(choice.neighbours.size()); ++k) {
      const Neighbour& neighbour = choice.neighbours[k];
      change_scores(neighbour.term, choice.steps[k]);
      if (neighbour.slope >= 0) working_.values[neighbour.slope] += choice.steps[k];
    }
    change_scores(choice.term, choice.coefficient);
    model_.add(choice.term), working_.add(choice.term);
    working_.values[working_.slope_count() - 1] = choice.coefficient;
    changed_ = true;
  }

  // Follows the quadratic model as the scores gain `step` times a term.
  void change_scores(const Extra& term, double step) {
    for_each_block(quadratic_.rows(), [&](Rows block) {
      float change[kBlockRows], *residuals = &quadratic_.residuals[block.begin];
      std::copy_n(&quadratic_.curvatures[block.begin], block.size(), change);
      design_.multiply(term, block, change);
      for (Index i = 0; i < block.size(); ++i) residuals[i] -= float(step) * change[i];
    });
  }

  const Design& design_;
  Penalty penalty_;
  Quadratic quadratic_;
  Proposer proposer_;
  Round round_;
  Model& model_;
  Model working_;  // the same terms, with the slopes that the quadratic model has reached
  Execution& execution_;
  bool changed_ = false;
};

}  // namespace

bool add_extras(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
                Quadratic quadratic, Round round, Model& model, Execution& execution) {
  return Grower(design, cells, penalty, std::move(quadratic), round, model, execution).run();
}

}  // namespace ordhinge::hinge
