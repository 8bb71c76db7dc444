#include "latent/evidence.hpp"

#include <Eigen/Cholesky>
#include <queue>

namespace ordhinge::latent {
namespace {

constexpr Index kMostParents = 12;
// No real table follows the model exactly, and what it misses grows with its size. So a factor must
// win by this much for each cell, and by more than the evidence varies from draw to draw.
constexpr double kMarginPerCell = 1e-3, kLeastMargin = 10;
// A dense enough graph can stand in for any factors, so its edges get no cheaper beyond this share
// of the pairs.
constexpr double kMostDensity = 0.125;

// Each variable's place in a maximum cardinality search that starts from the hubs. In that order, a
// tree's likelihood is exactly the product of the regressions on earlier neighbours.
std::vector<Index> search_order(const Graph& graph) {
  const Index p = graph.variables();
  std::vector<Index> place(p, -1), reached(p);
  std::priority_queue<std::array<Index, 3>> next;
  for (Index j = 0; j < p; ++j) next.push({0, graph.node(j).size(), j});
  for (Index done = 0; done < p;) {
    const Index j = next.top()[2];
    next.pop();
    if (place[j] >= 0) continue;
    place[j] = done++;
    for (const Index k : graph.node(j).predictors) {
      if (k < p && place[k] < 0) next.push({++reached[k], graph.node(k).size(), k});
    }
  }
  place.resize(graph.size(), p);
  return place;
}

// The edges' prior, where each node's taste for edges is a gamma variable of the best shape.
double log_prior(const Graph& graph) {
  const double p = double(graph.variables());
  double edges = 0, best = -kInfinity;
  for (Index j = 0; j < graph.variables(); ++j) edges += double(graph.node(j).size()) / 2;
  for (const double shape : {0.3, 1.0, 3.0, 30.0}) {
    double sum = 0;
    for (Index j = 0; j < graph.variables(); ++j) {
      for (Index k = 0; k < graph.node(j).size(); ++k) sum += std::log(shape + double(k));
    }
    best = std::max(best, sum + p * shape * std::log(shape) -
                              (p * shape + 2 * edges) * std::log(shape + 2 * edges / p));
  }
  const double density = std::min((edges + 0.5) / (p * p / 2), kMostDensity);
  return best + edges * (1 + std::log(density)) - graph.price_of_sizes();
}

}  // namespace

double log_evidence(const Factors& factors, const Graph& graph) {
  const Index p = graph.variables(), length = graph.values.length();
  const double n = factors.freedom();
  const std::vector<Index> place = search_order(graph);
  const Eigen::MatrixXf scores = factors.drawn_scores(), loadings = factors.drawn_loadings();
  const Index k = scores.cols();
  Eigen::MatrixXf sums = Eigen::MatrixXf::Zero(length, k), seen = Eigen::MatrixXf::Zero(k, k);
  Eigen::VectorXf residual(length), loading(k);
  Regression earlier;
  double sum = log_prior(graph);
  for (Index j = 0; j < p; ++j) {
    auto& parents = earlier.predictors;
    parents.clear();
    const auto add = [&](Index i) {
      const bool room = earlier.size() < std::min<Index>(kMostParents, Index(n / 4));
      if (room && place[i] < place[j] && !earlier.has(i)) {
        parents.push_back(std::int32_t(i));
      }
    };
    for (const Index i : graph.node(j).predictors) add(i);
    for (const Index i : graph.node(j).predictors) {
      if (place[i] > place[j]) {  // a later neighbour ties its other neighbours to this node
        for (const Index far : graph.node(i).predictors) add(far);
      }
    }
    earlier.fit(graph.values, graph.squares(), graph.values[j], graph.squares()[j],
                residual.data());
    const double variance = earlier.residual_squares() / n;
    sum -= 0.5 * (n * std::log(variance) + double(earlier.size()));
    loading = loadings.col(j);
    for (Index a = 0; a < earlier.size(); ++a)
      loading -= earlier.coefficient(a) * loadings.col(parents[a]);
    seen.noalias() += loading * loading.transpose() / variance;
    sums.noalias() += residual * (loading.transpose() / variance);
  }
  if (k == 0) return sum;
  // The factors are integrated out, row by row.
  const Eigen::MatrixXd f = scores.cast<double>(), information = seen.cast<double>();
  const Eigen::MatrixXd pulls = sums.cast<double>() + f * information;
  const Eigen::VectorXd prior = (f.colwise().squaredNorm().array() / n + 1e-9).inverse();
  const Eigen::LLT<Eigen::MatrixXd> root(information + Eigen::MatrixXd(prior.asDiagonal()));
  sum -= 0.5 * f.cwiseProduct(sums.cast<double>() + pulls).sum();
  sum += 0.5 * root.matrixL().solve(pulls.transpose()).squaredNorm();
  sum -= n * (root.matrixLLT().diagonal().array().log().sum() - 0.5 * prior.array().log().sum());
  const double margin = std::max(kMarginPerCell * n * double(p), kLeastMargin);
  return sum - margin * double(factors.hidden()) -
         0.5 * double(p) * (factors.strengths().array() * n / double(p)).log1p().sum();
}

}  // namespace ordhinge::latent
