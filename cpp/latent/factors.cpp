#include "latent/factors.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace ordhinge::latent {
namespace {

using Eigen::MatrixXf, Eigen::VectorXf;

constexpr float kDepthSpread = 2;       // in standard deviations of a typical latent value
constexpr float kWellExplained = 0.3f;  // a node's share of variance that its neighbours leave

// Each row of `rows` times the precision matrix, over the variables that are not decoys. The
// nodes' regressions need not agree on a positive definite matrix where a dense graph has taken up
// a factor, so their coefficients are shrunk by about the share that they owe to chance.
MatrixXf times_precision(const MatrixXf& rows, const Graph& graph) {
  MatrixXf product(rows.rows(), graph.variables());
  for (Index j = 0; j < graph.variables(); ++j) {
    const Regression& node = graph.node(j);
    const float precision = 1 / graph.variance(j);
    // Where the neighbours explain most of a node, little is owed to chance. Shrinking a
    // near-copy's coefficient would make it seem to measure the depth and the factors, which would
    // then follow it.
    const float unexplained = node.residual_squares() / graph.squares()[j];
    const double chance = 2 * double(node.size()) * std::min(unexplained / kWellExplained, 1.f);
    const float kept = float(graph.freedom(j) / (graph.freedom(j) + chance));
    for (Index f = 0; f < rows.rows(); ++f) {
      float sum = 0;
      for (Index k = 0; k < node.size(); ++k)
        sum += node.coefficient(k) * rows(f, node.predictors[k]);
      product(f, j) = (rows(f, j) - kept * sum) * precision;
    }
  }
  return product;
}

MatrixXf symmetric(const MatrixXf& square) { return 0.5f * (square + square.transpose()); }

}  // namespace

Factors::Factors(Index rows, Index nodes, const Columns& covariates, const Columns& depths,
                 const Columns& hidden)
    : rows_(rows),
      fixed_(covariates.count()),
      depths_(depths.count()),
      scores_(padded(rows), fixed_ + depths_ + hidden.count()),
      loadings_(MatrixXf::Zero(scores_.cols(), nodes)),
      noise_(loadings_),
      strengths_(VectorXf::Zero(hidden.count())) {
  scores_.leftCols(fixed_) = covariates.matrix();
  scores_.middleCols(fixed_, depths_) = depths.matrix();
  scores_.rightCols(hidden.count()) = hidden.matrix();
  orthonormalise();
}

// The factors' scale and their part along the covariates can be traded against the loadings. Fixing
// them spares the chain a slow walk in those directions.
void Factors::orthonormalise() {
  const Index length = scores_.rows();
  const auto column = [&](Index f) { return scores_.col(f).data(); };
  for (Index f = fixed_; f < scores_.cols(); ++f) {
    const bool depth = f < fixed_ + depths_;
    for (Index e = 0; e < (depth ? 1 : f); ++e) {
      if (e >= fixed_ && e < fixed_ + depths_) continue;
      const float along = dot(column(f), column(e), length) / float(rows_);
      add_scaled(column(f), -along, column(e), length, column(f));
    }
    if (!depth) scores_.col(f) *= std::sqrt(rows_ / (dot(column(f), column(f), length) + 1e-20f));
  }
}

void Factors::draw_loadings(const Columns& latent, Graph& graph, Random& random) {
  const Index length = scores_.rows(), all = scores_.cols(), k = hidden(), p = graph.variables();
  const float n = float(rows_);
  const auto learned = [&](Index f) { return f < fixed_ || f >= fixed_ + depths_; };
  for (Index j = 0; j < graph.size(); ++j) {
    float* values = graph.values[j];
    std::copy_n(latent[j], length, values);
    for (Index f = fixed_; f < fixed_ + depths_; ++f) {
      if (loadings_(f, j) != 0)
        add_scaled(values, -loadings_(f, j), &scores_(0, f), length, values);
    }
    for (Index f = 0; f < all; ++f) {
      if (learned(f)) loadings_(f, j) = dot(values, &scores_(0, f), length) / n;
    }
  }
  VectorXf kept = VectorXf::Ones(all);
  const bool fitted = graph.node(0).residual_squares() > 0;
  if (k && fitted) {
    // Turn the factors so that their loadings are independent, the strongest first.
    const MatrixXf estimates = loadings_.bottomRows(k);
    const Eigen::SelfAdjointEigenSolver<MatrixXf> eigen(
        -symmetric(times_precision(estimates, graph) * estimates.leftCols(p).transpose()));
    scores_.rightCols(k) = scores_.rightCols(k) * eigen.eigenvectors();
    loadings_.bottomRows(k) = eigen.eigenvectors().transpose() * estimates;
    strengths_ = (-eigen.eigenvalues().array() - float(p) / n).max(1e-3f * float(p) / n);
    kept.tail(k) = strengths_.array() / (strengths_.array() + float(p) / n);
  }
  // The loadings' error has the residuals' covariance. Gibbs steps along the graph keep a draw of
  // it.
  const VectorXf spreads = (kept / n).cwiseSqrt();
  for (Index j = 0; j < graph.size(); ++j) {
    const Regression& node = graph.node(j);
    const float sd = fitted ? std::sqrt(graph.variance(j)) : 0;
    for (Index f = 0; f < all; ++f) {
      if (!learned(f)) continue;
      float noise = sd * float(random.normal());
      for (Index a = 0; fitted && a < node.size(); ++a) {
        noise += node.coefficient(a) * noise_(f, node.predictors[a]);
      }
      noise_(f, j) = std::clamp(noise, -4.f, 4.f);
      loadings_(f, j) = kept[f] * loadings_(f, j) + spreads[f] * noise_(f, j);
      add_scaled(graph.values[j], -loadings_(f, j), &scores_(0, f), length, graph.values[j]);
    }
  }
}

void Factors::draw_scores(const Graph& graph, Random& random) {
  const Index k = depths_ + hidden(), p = graph.variables(), length = scores_.rows();
  if (k == 0) return;
  const MatrixXf loadings = drawn_loadings(), pulls = times_precision(loadings, graph);
  const MatrixXf seen = symmetric(pulls * loadings.leftCols(p).transpose());
  VectorXf prior_sd = VectorXf::Ones(k);
  for (Index t = 0; t < depths_; ++t) {
    // Depth includes the total of all taxa, so it is not independent of the commonest ones. Its
    // prior is therefore so wide that only the ratios within a sample count.
    const float moved = float((loadings.row(t).array() != 0).count());
    prior_sd[t] = kDepthSpread * std::sqrt(moved / loadings.row(t).squaredNorm());
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXf> eigen(
      MatrixXf(prior_sd.asDiagonal() * seen * prior_sd.asDiagonal()));
  const VectorXf scales = (1 + eigen.eigenvalues().array().max(0.f)).rsqrt();
  // A row's factors have the covariance root root', and the mean that times its sums.
  const MatrixXf root = prior_sd.asDiagonal() * eigen.eigenvectors() * scales.asDiagonal();
  MatrixXf sums = drawn_scores() * seen;
  for (Index j = 0; j < p; ++j) {
    for (Index f = 0; f < k; ++f) {
      add_scaled(&sums(0, f), pulls(f, j), graph.values[j], length, &sums(0, f));
    }
  }
  MatrixXf standard = sums * root;
  for (Index f = 0; f < k; ++f) add_noise(&standard(0, f), rows_, 1, random.lanes());
  scores_.rightCols(k).noalias() = standard * root.transpose();
  orthonormalise();
}

Factors::Local Factors::most_local(const Graph& graph) const {
  const MatrixXf pulls = times_precision(hidden_loadings(), graph);
  Index best = 0;
  float most = 0;
  for (Index j = 0; j < graph.variables(); ++j) {
    const float share =
        graph.variance(j) * (pulls.col(j).array().square() / (1 + strengths_.array())).sum();
    if (share > most) most = share, best = j;
  }
  return {hidden_loadings().col(best), most};
}

void Factors::add(const float* scores) {
  const Index all = scores_.cols() + 1;
  scores_.conservativeResize(Eigen::NoChange, all);
  std::copy_n(scores, scores_.rows(), &scores_(0, all - 1));
  loadings_.conservativeResizeLike(MatrixXf::Zero(all, loadings_.cols()));
  noise_.conservativeResizeLike(MatrixXf::Zero(all, noise_.cols()));
  strengths_.conservativeResizeLike(VectorXf::Zero(hidden()));
  orthonormalise();
}

void Factors::remove(const VectorXf& combination) {
  const Index k = hidden() - 1, all = scores_.cols() - 1;
  const MatrixXf turn = Eigen::HouseholderQR<MatrixXf>(combination).householderQ();
  const MatrixXf rest = scores_.rightCols(k + 1) * turn.rightCols(k);
  scores_.conservativeResize(Eigen::NoChange, all);
  scores_.rightCols(k) = rest;
  loadings_.conservativeResize(all, Eigen::NoChange);
  noise_.conservativeResize(all, Eigen::NoChange);
  strengths_.conservativeResize(k);
}

}  // namespace ordhinge::latent
