#include "hinge/growth.hpp"

#include "hinge/judge.hpp"

namespace ordhinge::hinge {
namespace {

// A proposal's gain ignores the terms that it resembles, so the exact one may be this much larger.
constexpr double kHope = 3;
constexpr double kKeepShare = 0.7;  // of its bar, which a term must still clear to stay
constexpr Index kMostPairs = 800, kMostLeads = 12;

class Grower {
 public:
  Grower(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
         Quadratic quadratic, Round round, Model& model, Execution& execution)
      : design_(design),
        quadratic_(std::move(quadratic)),
        proposer_{design, cells, quadratic_, penalty.extra_ridge},
        round_(round),
        model_(model),
        working_(model),
        judge_(design, cells, penalty, quadratic_, round.bar, model, working_),
        execution_(execution) {}

  bool run() {
    revise();
    round_.products ? add_products() : add_pieces();
    return changed_;
  }

 private:
  void add_pieces() {
    for (const Index j : design_.numbers) {
      const Feature& feature = design_.features[j];
      if (feature.two_valued || feature.shape.linear) continue;
      const auto is_own = [&](const Extra& e) { return !e.is_product() && e.first.feature == j; };
      while (std::count_if(model_.extras.begin(), model_.extras.end(), is_own) < round_.most) {
        execution_.check();
        const Choice choice = judge_.choose(own_candidates(int(j)));
        if (!(choice.surplus > 0)) break;
        accept(choice);
      }
    }
  }

  std::vector<Extra> own_candidates(int j) const {
    std::vector<Extra> candidates;
    for (const Proposal& proposal : proposer_.propose(j, {})) {
      const Extra term{proposal.piece, {}};
      if (proposal.gain > 0 && proposal.gain * kHope > judge_.bar(term)) candidates.push_back(term);
    }
    return candidates;
  }

  void add_products() {
    const auto is_full = [&] { return model_.product_count() >= round_.most; };
    if (is_full()) return;
    std::vector<Choice> choices;
    for (const Lead& lead : find_leads()) {
      execution_.check();
      Choice choice = judge_.choose(product_candidates(lead.start, lead.other));
      if (choice.surplus > 0) choices.push_back(std::move(choice));
    }
    std::stable_sort(choices.begin(), choices.end(),
                     [](const Choice& a, const Choice& b) { return a.surplus > b.surplus; });
    for (const Choice& earlier : choices) {
      const Choice choice = judge_.choose({earlier.term});  // the others may have taken its gain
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
    for (const Neighbour& own : judge_.neighbours({{Piece::kRise, j}, {}})) {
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
      if (old.is_product() != round_.products || judge_.is_inner_step(old)) {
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
      const Choice choice = judge_.choose(rivals);
      const bool was_changed = changed_;
      changed_ = true;
      if (!(choice.gain > kKeepShare * judge_.bar(choice.term))) continue;
      accept(choice);
      if (choice.term.first == old.first && choice.term.second == old.second) {
        model_.values[model_.slope_count() - 1] = coefficient, changed_ = was_changed;
      }
    }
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
  Quadratic quadratic_;
  Proposer proposer_;
  Round round_;
  Model& model_;
  Model working_;  // the same terms, with the slopes that the quadratic model has reached
  Judge judge_;
  Execution& execution_;
  bool changed_ = false;
};

}  // namespace

bool add_extras(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
                Quadratic quadratic, Round round, Model& model, Execution& execution) {
  return Grower(design, cells, penalty, std::move(quadratic), round, model, execution).run();
}

}  // namespace ordhinge::hinge
