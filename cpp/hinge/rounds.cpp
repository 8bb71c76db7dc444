#include "hinge/rounds.hpp"

#include "hinge/growth.hpp"
#include "hinge/knot_search.hpp"

namespace ordhinge::hinge {
namespace {

constexpr double kBars[] = {16, 6, 3, 2, 1.4, 1, 0.7, 0.5, 0.25, 0.1, 0.01};
constexpr double kLeastTestedBar = 0.7, kLeastPlainBar = 1;
constexpr double kSureBar = 3;  // a round that fails above it says nothing of the later ones
constexpr int kMostFailures = 1, kMostRepeats = 3;
// What a round must gain in summed held-out loss. That is a log likelihood ratio, so useless terms
// gain g with a chance below exp(-g). The first pieces, and the first products, need the most.
constexpr double kFirstGains[] = {2, 3.5}, kLaterGain = 0.5;

// Heavier ridges are tried in these steps, each with a round of pieces at that bar.
constexpr double kRidgeFactor = 4, kLeastRaisedRidge = 2, kMostRaisedRidge = 64, kRidgeBar = 2;

// A model of all the rows, and one for each fold. A tested step is first taken in the folds, each
// of which finds terms of its own. Only if their held-out loss gains is it taken on all the rows.
class Ladder {
 public:
  Ladder(const Design& design, const ordinal::Response& response, const std::vector<Split>& splits,
         const std::vector<Cells>& cells, Penalty penalty, Execution& execution)
      : design_(design),
        response_(response),
        splits_(splits),
        cells_(cells),
        penalty_(penalty),
        execution_(execution),
        fit_(design, response, penalty, execution),
        model_(fit_.start()) {}

  const Model& model() const { return model_; }
  Penalty penalty() const { return penalty_; }

  void climb(Allowance pieces, Allowance products, const std::vector<Extra>* like = nullptr) {
    folds_.assign(pieces.tested || products.tested ? splits_.size() : 0, {});
    take(-kInfinity, penalty_, [](Fit<float>& fit, Model& model) {
      return model = fit.start(), place_knots(fit, model), true;
    });
    int failures[2] = {};
    double needed[2] = {kFirstGains[0], kFirstGains[1]};
    for (const double bar : kBars) {
      for (const bool of_products : {false, true}) {
        const Allowance allowance = of_products ? products : pieces;
        // Under the low bars lies noise, which only a set number of products may take in.
        const double lowest = allowance.tested ? kLeastTestedBar : of_products ? 0 : kLeastPlainBar;
        if (allowance.most == 0 || bar < lowest || failures[of_products] > kMostFailures) continue;
        const Round round{of_products, bar, allowance.most, like};
        const double wanted = allowance.tested ? needed[of_products] : -kInfinity;
        const double gain = take(wanted, penalty_, [&](Fit<float>& fit, Model& model) {
          Round own = round;
          if (&fit == &fit_ && of_products && allowance.tested) own.most = products_in_folds();
          return grow(fit, model, own);
        });
        if (gain > wanted) needed[of_products] = kLaterGain;
        failures[of_products] += allowance.tested && gain < 0 && bar < kSureBar;
      }
    }
  }

  void raise_ridge(Index most_pieces) {
    const auto step = [&](Fit<float>& fit, Model& model) {
      settle(fit, model);
      return grow(fit, model, {false, kRidgeBar, most_pieces, nullptr}), true;
    };
    for (;;) {
      const double ridge = std::max(kRidgeFactor * penalty_.ridge, kLeastRaisedRidge);
      if (ridge > kMostRaisedRidge) return;
      if (!(take(kLaterGain, {ridge, penalty_.tail}, step) > kLaterGain)) return;
    }
  }

 private:
  struct Fold {
    Model model;
    double loss = 0, weight = 0;  // sums over its test rows
  };

  // Returns what step(fit, model) gains in summed held-out loss, and takes it if that exceeds
  // `wanted`. The step returns whether it changed the model, which it leaves current.
  template <class Step>
  double take(double wanted, Penalty penalty, Step&& step) {
    std::vector<Fold> next = folds_;
    execution_.for_each(Index(next.size()), [&](Index k, int) {
      Fit<float> fit = fit_to_training_rows(design_, response_, splits_[k], penalty, execution_);
      if (!step(fit, next[k].model)) return;
      const auto test = test_likelihood(response_, splits_[k]);
      next[k].weight = test.total_weight();
      next[k].loss = next[k].weight * fit.loss_under(test, next[k].model);
    });
    double gain = 0, weight = 0;
    for (std::size_t k = 0; k < next.size(); ++k) {
      gain += folds_[k].loss - next[k].loss, weight += next[k].weight;
    }
    gain *= design_.total_weight / std::max(weight, design_.total_weight);  // repeats add no rows
    if (gain > wanted) {
      folds_ = std::move(next), penalty_ = penalty;
      fit_.set_penalty(penalty), step(fit_, model_);
    }
    return gain;
  }

  // The median number, which is as many as the held-out loss has vouched for.
  Index products_in_folds() const {
    std::vector<Index> counts;
    for (const Fold& fold : folds_) counts.push_back(fold.model.product_count());
    std::sort(counts.begin(), counts.end());
    return counts[counts.size() / 2];
  }

  // Repeats a round until it changes nothing.
  bool grow(Fit<float>& fit, Model& model, Round round) const {
    fit.evaluate(model);
    int repeats = 0;
    for (; repeats < kMostRepeats; ++repeats) {
      Quadratic quadratic;
      fit.expand(model, quadratic.residuals, quadratic.curvatures);
      if (!add_extras(design_, cells_, fit.penalty(), std::move(quadratic), round, model,
                      execution_))
        break;
      settle(fit, model);
    }
    return repeats > 0;
  }

  static void settle(Fit<float>& fit, Model& model) {
    move_knots(fit, model, fit.refit(model, fit.evaluate(model), kRoughNewton), 1, 0);
  }

  const Design& design_;
  const ordinal::Response& response_;
  const std::vector<Split>& splits_;
  const std::vector<Cells>& cells_;
  Penalty penalty_;
  Execution& execution_;
  Fit<float> fit_;
  Model model_;
  std::vector<Fold> folds_;
};

}  // namespace

Model grow_model(const Design& design, const ordinal::Response& response,
                 const TrainOptions& options, Penalty& penalty, Execution& execution) {
  const std::vector<Cells> cells = cut_into_cells(design, execution);
  Ladder ladder(design, response, options.splits, cells, penalty, execution);
  const Allowance pieces = options.pieces, products = options.products;
  if (products.tested && !pieces.tested) {
    // A curve that is short of knots makes products look useful. So the columns that interact are
    // first found beside curves that may have many.
    ladder.climb({kMostPieces, true}, products);
    const std::vector<Extra> found = ladder.model().extras;
    const bool any = ladder.model().product_count() > 0;
    ladder.climb(pieces, any ? products : Allowance{}, &found);
  } else {
    ladder.climb(pieces, products);
  }
  if (pieces.tested && options.penalties.size() > 1) ladder.raise_ridge(pieces.most);
  penalty = ladder.penalty();
  return ladder.model();
}

}  // namespace ordhinge::hinge
