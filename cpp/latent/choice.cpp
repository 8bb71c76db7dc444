#include "latent/choice.hpp"

#include "latent/evidence.hpp"
#include "latent/scan.hpp"

namespace ordhinge::latent {
namespace {

using Eigen::VectorXf;

// The leading principal component of the graph's values or, if `unexplained`, of what its edges
// leave of them.
VectorXf leading_component(const Graph& graph, bool unexplained, Random& random) {
  const Index length = graph.values.length();
  VectorXf scores = VectorXf::Zero(length), next(length);
  for (Index j = 0; j < graph.variables(); ++j) {
    add_scaled(scores.data(), float(random.normal()), graph.values[j], length, scores.data());
  }
  for (int step = 0; step < 25; ++step) {
    next.setZero();
    for (Index j = 0; j < graph.variables(); ++j) {
      const float loading = unexplained
                                ? dot(graph.residual(j), scores.data(), length) / graph.variance(j)
                                : dot(graph.values[j], scores.data(), length) / graph.squares()[j];
      add_scaled(next.data(), loading, graph.values[j], length, next.data());
    }
    scores = next.normalized();
  }
  return scores;
}

// How a component stands out among the values of an empty graph.
struct Prominence {
  double height;   // its eigenvalue over the largest of pure noise, by Marchenko and Pastur's law
  double breadth;  // the effective number of variables that it moves
};

Prominence prominence(const Graph& graph, const VectorXf& component, double freedom) {
  double squares = 0, fourths = 0;
  for (Index j = 0; j < graph.variables(); ++j) {
    const float product = dot(graph.values[j], component.data(), graph.values.length());
    const double square = product * product / graph.squares()[j];
    squares += square, fourths += square * square;
  }
  const double edge = std::pow(1 + std::sqrt(double(graph.variables()) / freedom), 2);
  return {squares / edge, squares * squares / fourths};
}

// Whether the weakest factor gives the usual pair no correlation that the samples could show, and
// clearly moves only a handful of variables, which edges can link.
bool weakest_is_faint(const Factors& factors, const Graph& graph) {
  const Index p = graph.variables(), last = factors.hidden() - 1;
  const float n = float(factors.freedom());
  // For each variable, the z of the correlation that the factor gives it with another like it.
  const Eigen::ArrayXf z =
      factors.hidden_loadings().row(last).head(p).transpose().array().square() * n * std::sqrt(n) /
      Eigen::Map<const Eigen::ArrayXf>(graph.squares(), p);
  // A strong cause does not act quite linearly, and the rest shows as faint factors. So beside one,
  // more is asked.
  const bool dwarfed = 5 * factors.strengths()[last] < factors.strengths()[0];
  return z.mean() < (dwarfed ? 1.05f : 0.6f) && double((z > 5).count()) < std::sqrt(double(p));
}

class Trials {
 public:
  Trials(Chain& chain, Execution& execution)
      : random_(chain.random),
        execution_(execution),
        best_(chain.stand_ins(scores_)),
        effort_(int(std::clamp<Index>(300 / scores_.count(), 1, 6))) {
    best_.refit(scores_, random_);
  }

  Index count() const { return best_.factors.hidden(); }

  // Tries more and more principal components, from `least` to `most` of them. Each trial starts
  // with no edges, since a graph that has taken up a factor is slow to give it back.
  void climb(Index least, Index most) {
    constexpr Prominence kSure{2.5, 80};  // too much for any sparse graph
    Structure bare = best_;
    for (Index misses = 0, next = 0; misses < 2 + effort_ / 3;) {
      const Index k = bare.factors.hidden();
      const VectorXf component = leading_component(bare.graph, false, random_);
      const auto [height, breadth] =
          prominence(bare.graph, component, bare.factors.freedom() - double(k));
      if (k == least && k < most && height > kSure.height && breadth > kSure.breadth) ++least;
      const bool last = k >= most || (k >= least && height < 1);
      if (k >= least && (k >= next || last)) {
        Structure trial = bare;
        grow_edges(trial);
        misses = wins(trial) ? 0 : misses + 1;
        next = k + 1 + k / 3;
      }
      if (last) break;
      bare.factors.add(component.data());
      bare.refit(scores_, random_);
    }
    least_ = least;
  }

  bool adds() {
    Structure trial = best_;
    trial.factors.add(leading_component(best_.graph, true, random_).data());
    return wins(trial);
  }

  // The factor that is most like a single variable, or else the weakest.
  bool removes() {
    const Index k = count();
    for (Index weakest = 0; weakest < 2 && k > std::max<Index>(least_, 1); ++weakest) {
      Structure trial = best_;
      trial.factors.remove(weakest ? VectorXf(VectorXf::Unit(k, k - 1))
                                   : best_.factors.most_local(best_.graph).combination);
      if (wins(trial)) return true;
    }
    return false;
  }

  // Adds principal components with no trial.
  void force(Index count) {
    for (Index k = 0; k < count; ++k) {
      best_.factors.add(leading_component(best_.graph, false, random_).data());
      best_.refit(scores_, random_);
    }
    if (count) grow_edges(best_);
  }

  Choice result() const {
    const Factors& factors = best_.factors;
    return {factors.depth_scores(), factors.hidden_scores(), best_.graph.values.matrix()};
  }

 private:
  // Lets the edges in gradually, the strongest first. The factors then turn away from what a few
  // strong edges explain, before many weak edges can take up what the factors should.
  void grow_edges(Structure& trial) {
    constexpr double kFirst = 0.5;
    const double last = 2 / std::sqrt(trial.factors.freedom());
    const int sweeps = 8 * effort_;
    trial.refit(scores_, random_);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      trial.graph.floor = float(kFirst * std::pow(last / kFirst, double(sweep) / sweeps));
      step(trial, sweep % 4 == 0);
    }
    trial.graph.floor = 0;
  }

  void step(Structure& trial, bool scans) {
    if (scans) scan_pairs(trial.graph, trial.graph, execution_);
    trial.redraw(scores_, random_);
    execution_.check();
  }

  // Gives the trial some sweeps to adapt, and keeps it if its evidence is then the best.
  bool wins(Structure& trial) {
    // The evidence drifts from sweep to sweep, so it is averaged over as many as can be afforded.
    const int scored = 4 * effort_, apart = effort_ > 1 ? 3 : 1;
    trial.refit(scores_, random_);
    for (int sweep = 0; sweep < 8; ++sweep) step(trial, sweep % 4 == 0);
    double evidence = 0;
    for (int sweep = 1; sweep <= scored * apart; ++sweep) {
      step(trial, sweep % 8 == 0);
      if (sweep % apart == 0) evidence += log_evidence(trial.factors, trial.graph) / scored;
    }
    if (!(evidence > evidence_)) return false;
    best_ = std::move(trial), evidence_ = evidence;
    return true;
  }

  Random& random_;
  Execution& execution_;
  Columns scores_;
  Structure best_;
  int effort_;  // with few variables, factors are harder to tell from edges, and sweeps are cheap
  double evidence_ = -kInfinity;
  Index least_ = 0;
};

}  // namespace

Choice choose_factors(const Problem& problem, Index least, Index most, Execution& execution) {
  Chain chain(problem, Random(0, 0));
  chain.warm_up(11, execution);
  Trials trials(chain, execution);
  if (most == least) {
    trials.force(least);
  } else {
    trials.climb(least, most);
    while (trials.count() < most && trials.adds()) continue;
    while (trials.removes()) continue;
  }
  return trials.result();
}

void drop_false_factors(Chain& chain, Execution& execution) {
  while (chain.structure.factors.hidden() > 0) {
    Factors factors = chain.structure.factors;
    const Graph& graph = chain.structure.graph;
    const Factors::Local local = factors.most_local(graph);
    // A hub gives most of what is known of a factor. The shares of all variables sum to about the
    // number of factors, so among few variables more is asked.
    const float usual = float(factors.hidden()) / float(graph.variables());
    if (local.share > 0.5f + std::max(1.5f * usual, 0.05f)) {
      factors.remove(local.combination);
      chain.restart(factors);  // the depth and the edges have leant on it, and would not recover
      chain.warm_up(8, execution);
    } else if (weakest_is_faint(factors, graph)) {
      factors.remove(VectorXf::Unit(factors.hidden(), factors.hidden() - 1));
      chain.set_factors(factors);
    } else {
      return;
    }
    for (int round = 0; round < 3; ++round) {
      scan_smoothed(chain, execution);
      chain.warm_up(7, execution);
    }
  }
}

}  // namespace ordhinge::latent
