#include "latent/network.hpp"

#include <Eigen/Eigenvalues>
#include <map>

#include "latent/choice.hpp"
#include "latent/scan.hpp"

namespace ordhinge::latent {
namespace {

constexpr Index kRound = 40;       // sweeps between two looks at the chains' agreement
constexpr Index kRecordEvery = 8;  // for the factors

// A chain, and the sums over its sweeps.
struct Recorded {
  Chain chain;
  std::vector<PairSummary> pairs;  // in the order of the chain's candidates
  Eigen::MatrixXf factors, loadings;
  std::vector<std::int16_t> degrees;

  void record_pairs() {
    const Graph& graph = chain.structure.graph;
    pairs.resize(graph.pairs().size());
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      const Pair& pair = graph.pairs()[k];
      PairSummary& sum = pairs[k];
      sum.first = pair.first, sum.second = pair.second;
      if (pair.chance == 0) continue;
      const float weight = 0.5f * logarithm((1 + pair.correlation) / (1 - pair.correlation));
      sum.probability += pair.chance;
      sum.z += pair.chance * pair.z;
      sum.weight += pair.chance * weight;
      // Rubin's rule: the variance among the draws, plus that of a table seen in full.
      sum.variance += pair.chance * (weight * weight + 1 / graph.rows(pair.first, pair.second));
    }
  }

  void attend(Index sweeps) {
    for (Index k = 0; k < Index(pairs.size()); ++k) {
      chain.structure.graph.attend(k, float(pairs[k].probability) / float(sweeps));
    }
  }

  // The factors turn from sweep to sweep, so they are first turned towards `reference`.
  void record_factors(const Eigen::MatrixXf& reference) {
    const Factors& drawn = chain.structure.factors;
    if (drawn.hidden() == 0) return;
    const Eigen::MatrixXf scores = drawn.hidden_scores(), overlap = scores.transpose() * reference;
    Eigen::MatrixXf square = overlap.transpose() * overlap;
    square.diagonal().array() += 1e-6f;
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> eigen(square);
    const Eigen::MatrixXf turn = overlap * eigen.operatorInverseSqrt();  // the nearest rotation
    const Eigen::RowVectorXf spreads =
        chain.latent().matrix().colwise().norm() / std::sqrt(float(drawn.freedom()));
    factors += scores * turn;
    loadings += turn.transpose() * drawn.hidden_loadings() * spreads.cwiseInverse().asDiagonal();
  }

  void record_degrees() {
    const Graph& graph = chain.structure.graph;
    const auto real = [&](Index k) { return k < graph.variables(); };
    for (Index j = 0; j < graph.variables(); ++j) {
      const auto& neighbours = graph.node(j).predictors;
      degrees.push_back(std::int16_t(std::count_if(neighbours.begin(), neighbours.end(), real)));
    }
  }
};

Chain run_pilot(const Problem& problem, const std::vector<Proposal>& proposals,
                const Schedule& schedule, Execution& execution) {
  Chain pilot(problem, Random(schedule.seed, 1));
  pilot.warm_up(8, execution);
  Graph& graph = pilot.structure.graph;
  for (const Proposal& proposal : proposals) {
    Pair& pair = graph.candidate(proposal.first, proposal.second);
    pair.proposed = true;
    graph.set_link(pair, proposal.linked);
  }
  graph.fit(pilot.structure.factors.freedom());
  graph.redraw_edges(pilot.random);
  for (int round = 0; round < 7; ++round) {
    if (round % 3 == 0 && !graph.fixed()) scan_smoothed(pilot, execution);
    pilot.warm_up(6, execution);
    if (round >= 2 && schedule.drops_factors) drop_false_factors(pilot, execution);
    if (!graph.fixed()) pilot.learn_dropout();
  }
  return pilot;
}

// Means over all chains. `unsettled` is the Monte Carlo variance of the probabilities, per edge.
std::vector<PairSummary> pool(const std::vector<Recorded>& chains, Index sweeps, Index variables,
                              double& unsettled) {
  std::map<std::pair<std::int32_t, std::int32_t>, PairSummary> sums;
  double squares = 0, edges = 10;
  for (const Recorded& recorded : chains) {
    for (const PairSummary& part : recorded.pairs) {
      PairSummary& sum = sums[{part.first, part.second}];
      sum = {part.first,
             part.second,
             sum.probability + part.probability,
             sum.z + part.z,
             sum.weight + part.weight,
             sum.variance + part.variance};
      if (part.second < variables)
        squares += std::pow(part.probability / double(sweeps), 2) / kChains;
    }
  }
  std::vector<PairSummary> pairs;
  for (auto [ends, sum] : sums) {
    const double total = sum.probability;
    if (total == 0) continue;
    sum.z /= total, sum.weight /= total;
    sum.variance = sum.variance / total - sum.weight * sum.weight;
    sum.probability /= double(kChains * sweeps);
    if (sum.second < variables)
      squares -= sum.probability * sum.probability, edges += sum.probability;
    pairs.push_back(sum);
  }
  unsettled = squares / (kChains - 1) / edges;
  return pairs;
}

}  // namespace

NetworkFit fit_network(const Problem& problem, const std::vector<Proposal>& proposals,
                       const Schedule& schedule, Execution& execution) {
  std::vector<Recorded> chains;
  chains.reserve(kChains);
  chains.push_back({run_pilot(problem, proposals, schedule, execution), {}, {}, {}, {}});
  const Factors settled = chains[0].chain.structure.factors;
  const Eigen::MatrixXf reference = settled.hidden_scores() / float(problem.rows);
  chains[0].factors = 0 * reference, chains[0].loadings = 0 * settled.hidden_loadings();
  while (Index(chains.size()) < kChains) chains.push_back(chains[0]);
  execution.for_each(kChains, [&](Index c, int) {
    Chain& chain = chains[c].chain;
    chain.random = Random(schedule.seed, 2 + c);
    chain.warm_up(10, execution);
    if (!problem.graph.fixed) scan_smoothed(chain, execution);
    chain.warm_up(5, execution);
  });

  NetworkFit fit;
  const Index round = std::min(kRound, kRecordEvery * ceil_div(schedule.most_sweeps, kRecordEvery));
  for (double unsettled = kInfinity;
       fit.sweeps < schedule.most_sweeps && !(unsettled < schedule.tolerance);) {
    execution.for_each(kChains, [&](Index c, int) {
      for (Index sweep = 0; sweep < round; ++sweep) {
        chains[c].chain.sweep(false);
        chains[c].record_pairs();
        chains[c].record_degrees();
        if (sweep % kRecordEvery == 0) chains[c].record_factors(reference);
        if ((sweep + 1) % kRecordEvery == 0) chains[c].attend(fit.sweeps + sweep + 1);
        execution.advance();
        execution.check();
      }
    });
    fit.sweeps += round;
    fit.pairs = pool(chains, fit.sweeps, problem.graph.variables, unsettled);
  }
  const float share = float(kRecordEvery) / float(kChains * fit.sweeps);
  fit.factors = 0 * reference, fit.loadings = 0 * chains[0].loadings;
  for (const Recorded& recorded : chains) {
    fit.factors += share * recorded.factors, fit.loadings += share * recorded.loadings;
    fit.degrees.insert(fit.degrees.end(), recorded.degrees.begin(), recorded.degrees.end());
  }
  for (Index f = 0; f < fit.factors.cols(); ++f) problem.subjects.colour(&fit.factors(0, f));
  fit.dropouts = chains[0].chain.dropouts();
  return fit;
}

}  // namespace ordhinge::latent
