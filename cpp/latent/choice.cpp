#include "latent/choice.hpp"

#include <Eigen/Eigenvalues>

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

// The combination of factors that moves the variables least, if it gives the usual pair no
// correlation that the samples could show, and clearly moves only a handful, which edges can link.
std::optional<VectorXf> faint_factor(const Factors& factors, Index variables) {
  const Eigen::MatrixXf loadings = factors.hidden_loadings().leftCols(variables);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> eigen(
      Eigen::MatrixXf(loadings * loadings.transpose()));
  const VectorXf weakest = eigen.eigenvectors().col(0);
  const Eigen::ArrayXf z =
      (loadings.transpose() * weakest).array().square() * float(std::sqrt(factors.freedom()));
  if (z.mean() < 0.75f && double((z > 2.5f).count()) < std::sqrt(double(variables))) return weakest;
  return {};
}

class Trials {
 public:
  Trials(Chain& chain, Execution& execution)
      : random_(chain.random), execution_(execution), best_(chain.stand_ins(scores_)) {
    best_.refit(scores_, random_);
  }

  Index count() const { return best_.factors.hidden(); }

  // Tries more and more principal components, from `least` to `most` of them. Each trial starts
  // with no edges, since a graph that has taken up a factor is slow to give it back.
  void climb(Index least, Index most) {
    constexpr Prominence kSure{2.5, 80};  // too much for any sparse graph
    Structure bare = best_;
    for (Index misses = 0, next = 0; misses < 2;) {
      const Index k = bare.factors.hidden();
      const VectorXf component = leading_component(bare.graph, false, random_);
      const auto [height, breadth] =
          prominence(bare.graph, component, bare.factors.freedom() - double(k));
      if (k == least && k < most && height > kSure.height && breadth > kSure.breadth) ++least;
      const bool last = k >= most || (k >= least && height < 1);
      if (k >= least && (k >= next || last)) {
        Structure trial = bare;
        misses = wins(trial, 12) ? 0 : misses + 1;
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
    return wins(trial, 8);
  }

  // The factor that is most like a single variable, or else the weakest.
  bool removes() {
    const Index k = count();
    for (Index weakest = 0; weakest < 2 && k > std::max<Index>(least_, 1); ++weakest) {
      Structure trial = best_;
      trial.factors.remove(weakest ? VectorXf(VectorXf::Unit(k, k - 1))
                                   : best_.factors.most_local(best_.graph).combination);
      if (wins(trial, 8)) return true;
    }
    return false;
  }

  // Adds principal components with no trial.
  void force(Index count) {
    for (Index k = 0; k < count; ++k) {
      best_.factors.add(leading_component(best_.graph, false, random_).data());
      best_.refit(scores_, random_);
    }
  }

  Choice result() const {
    const Factors& factors = best_.factors;
    return {factors.depth_scores(), factors.hidden_scores(), best_.graph.values.matrix()};
  }

 private:
  // Gives the trial some sweeps to adapt, and keeps it if its evidence is then the best.
  bool wins(Structure& trial, int adapting) {
    constexpr int kScored = 4;
    trial.refit(scores_, random_);
    double evidence = 0;
    for (int sweep = 0; sweep < adapting + kScored; ++sweep) {
      if (sweep < adapting && sweep % 4 == 0) scan_pairs(trial.graph, trial.graph, execution_);
      trial.redraw(scores_, random_);
      if (sweep >= adapting) evidence += log_evidence(trial.factors, trial.graph) / kScored;
      execution_.check();
    }
    if (!(evidence > evidence_)) return false;
    best_ = std::move(trial), evidence_ = evidence;
    return true;
  }

  Random& random_;
  Execution& execution_;
  Columns scores_;
  Structure best_;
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
  constexpr float kMostShare = 0.55f;  // of what is known of a factor, from one variable
  while (chain.structure.factors.hidden() > 0) {
    Factors factors = chain.structure.factors;
    const Factors::Local local = factors.most_local(chain.structure.graph);
    if (local.share > kMostShare) {
      factors.remove(local.combination);
    } else if (const auto faint = faint_factor(factors, chain.structure.graph.variables())) {
      factors.remove(*faint);
    } else {
      return;
    }
    chain.set_factors(factors);
    for (int round = 0; round < 3; ++round) {
      scan_smoothed(chain, execution);
      chain.warm_up(7, execution);
    }
  }
}

}  // namespace ordhinge::latent
