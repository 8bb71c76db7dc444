#include "latent/chain.hpp"

namespace ordhinge::latent {

void Structure::refit(const Columns& latent, Random& random) {
  factors.draw_loadings(latent, graph, random);
  graph.fit(factors.freedom());
}

void Structure::redraw(const Columns& latent, Random& random) {
  factors.draw_scores(graph, random);
  refit(latent, random);
  graph.redraw_edges(random);
}

Chain::Chain(const Problem& problem, const Columns& depths, const Columns& hidden, Random seed)
    : structure{
          Factors(problem.rows, Index(problem.columns.size()), problem.covariates, depths, hidden),
          Graph(problem.rows, Index(problem.columns.size()), problem.graph)},
      random(seed),
      problem_(&problem),
      held_(hidden.count() ? 14 : 0),
      dropouts_(problem.dropouts),
      latent_(problem.rows, structure.graph.size()),
      scratch_(problem.rows, 4) {
  const float* zeros = scratch_[0];
  for (Index j = 0; j < latent_.count(); ++j) {
    Observation& observation = observations_.emplace_back(problem.columns[j], problem.rows);
    observation.fit(zeros, 1, dropouts_[problem.tables[j]]);
    observation.draw(zeros, 1, random, latent_[j]);
    problem.subjects.whiten(latent_[j]);
  }
  smoothed_ = latent_;
  set_factors(structure.factors);
}

void Chain::set_factors(const Factors& factors) {
  structure.factors = factors;
  set_depth_loadings();
  structure.refit(latent_, random);
}

void Chain::restart(const Factors& factors) {
  Columns hidden(problem_->rows, factors.hidden());
  hidden.matrix() = factors.hidden_scores();
  // Each depth starts as twice its table's mean latent value, which owes nothing to any factor.
  Columns depths(problem_->rows, problem_->first_depths.count());
  Eigen::VectorXf counts = Eigen::VectorXf::Zero(depths.count());
  for (Index j = 0; j < latent_.count(); ++j) {
    if (const Index table = problem_->depths[j]; table >= 0) {
      depths.matrix().col(table) += latent_.matrix().col(j), ++counts[table];
    }
  }
  depths.matrix() *= (2 * counts.cwiseInverse()).asDiagonal();
  *this = Chain(*problem_, depths, hidden, random);
}

void Chain::set_depth_loadings() {
  for (Index j = 0; j < latent_.count(); ++j) {
    if (problem_->depths[j] < 0) continue;
    structure.factors.set_depth_loading(problem_->depths[j], j, 1 / observations_[j].spread());
  }
}

// Writes each row's mean given the factors alone, and returns the variance about it, on a scale
// where the column has mean 0 and variance 1.
float Chain::marginal_mean(Index j, float* mean) const {
  const Index n = problem_->rows, length = latent_.length();
  std::copy_n(structure.graph.values[j], length, mean);
  problem_->subjects.colour(mean);
  const float variance = dot(mean, mean, length) / float(n);
  add_scaled(latent_[j], -1, structure.graph.values[j], length, mean);
  problem_->subjects.colour(mean);
  return standardise(mean, n, variance);
}

void Chain::fit_thresholds() {
  for (Index j = 0; j < latent_.count(); ++j) {
    const float variance = marginal_mean(j, scratch_[0]);
    observations_[j].fit(scratch_[0], variance, dropouts_[problem_->tables[j]]);
  }
  set_depth_loadings();
}

Structure Chain::stand_ins(Columns& scores) const {
  const Index n = problem_->rows, length = latent_.length(), p = latent_.count();
  Structure fresh{structure.factors, Graph(n, p, problem_->graph)};
  scores = Columns(n, p);
  Columns mean(n, 1);
  for (Index j = 0; j < p; ++j) {
    const float variance = marginal_mean(j, mean[0]);
    observations_[j].expected_residuals(mean[0], variance, scores[j]);
    // The classes show this share of the residual's variance, and the mean is scaled to match.
    const float spread = std::sqrt(dot(scores[j], scores[j], length) / float(n)) + 1e-6f;
    const float shown = spread * spread / variance;
    add_scaled(scores[j], shown, mean[0], length, scores[j]);
    scores.matrix().col(j) /= spread;
    problem_->subjects.whiten(scores[j]);
    if (const Index depth = problem_->depths[j]; depth >= 0) {
      fresh.factors.set_depth_loading(depth, j, shown / spread / observations_[j].spread());
    }
  }
  return fresh;
}

void Chain::learn_dropout() {
  constexpr float kStep = 0.07f, kMost = 0.6f;
  constexpr Index kMostColumns = 200;  // of a table: more would add nothing
  const Graph& graph = structure.graph;
  const Index n = problem_->rows, length = latent_.length();
  float *mean = scratch_[0], *scaled = scratch_[1];
  // The log likelihood of a table's classes, given all else or given the neighbours alone. The
  // predictions' strength is refitted, as it was learned under the present dropout.
  const auto fit = [&](Index table, float dropout, bool alone) {
    double sums[3] = {};
    for (Index j = 0, used = 0; j < graph.variables() && used < kMostColumns; ++j) {
      if (problem_->tables[j] != table || problem_->depths[j] < 0 ||
          !problem_->columns[j].has_zeros)
        continue;
      ++used;
      add_scaled(alone ? graph.values[j] : latent_[j], -1, graph.residual(j), length, mean);
      problem_->subjects.colour(mean);
      const float explained = std::min(dot(mean, mean, length) / float(n), 0.95f);
      Observation trial = observations_[j];
      trial.fit(mean, 1 - explained, dropout);
      for (int k = 0; k < 3; ++k) {
        const float ratio = std::exp(0.15f * float(k - 1));
        const float total = ratio * ratio * explained + 1 - explained;
        add_scaled(mean, ratio / std::sqrt(total) - 1, mean, length, scaled);
        sums[k] += trial.log_likelihood(scaled, (1 - explained) / total);
      }
    }
    const double slope = (sums[2] - sums[0]) / 2;
    const double bend = std::max(2 * sums[1] - sums[0] - sums[2], 1e-9);
    const double best = std::clamp(slope / bend, -2.0, 2.0);
    return sums[1] + slope * best - bend * best * best / 2;
  };
  bool moved = false;
  for (Index table = 0; table < Index(dropouts_.size()); ++table) {
    float& dropout = dropouts_[table];
    const double now = fit(table, dropout, false);
    for (const float offer : {dropout + kStep, dropout - kStep}) {
      if (offer < -kStep / 2 || offer > kMost) continue;
      // Zeros that depth does not predict may still be true absences, which the neighbours feel.
      // So the whole fit counts only up to a point, and beyond it the neighbours decide.
      const double gain = std::clamp(fit(table, offer, false) - now, -6.0, 6.0);
      if (gain <= 0 && offer > dropout) continue;
      if (gain + fit(table, offer, true) - fit(table, dropout, true) > 1) {
        dropout = offer < kStep / 2 ? 0 : offer;
        moved = true;
        break;
      }
    }
  }
  if (moved) fit_thresholds();
}

// A Metropolis step with the node's own latent values integrated out. They were drawn under the
// present edge, and would hold on to it. On acceptance, `mean` is that of the new edge.
bool Chain::accepts(const Slide& slide, float coefficient, float variance, const float* residual,
                    float* mean) {
  const Graph& graph = structure.graph;
  const Observation& observation = observations_[slide.node];
  const Index length = latent_.length();
  const double needed =
      std::log(random.uniform() / slide.odds) * graph.clumping(slide.node, slide.to);
  float* moved = scratch_[3];
  add_scaled(graph.values[slide.from], -slide.ratio, graph.values[slide.to], length, moved);
  // Where the latent values are well seen, they alone can show that the offer is hopeless.
  const float distance = coefficient * coefficient * dot(moved, moved, length) / (2 * variance);
  const float gain = -distance - coefficient * dot(moved, residual, length) / variance;
  const float hidden = distance * observation.vagueness();
  if (gain + hidden + 4 * std::sqrt(2 * hidden) < needed) return false;
  problem_->subjects.colour(moved);
  add_scaled(mean, -coefficient, moved, length, moved);
  if (observation.log_likelihood(moved, variance) - observation.log_likelihood(mean, variance) <
      needed) {
    return false;
  }
  std::copy_n(moved, length, mean);
  return true;
}

void Chain::draw_latent(Index j) {
  Graph& graph = structure.graph;
  const Regression& node = graph.node(j);
  const Index length = latent_.length();
  float coefficients[kMostPredictors];
  const float variance = graph.draw_node(j, random, coefficients);
  float *residual = scratch_[0], *mean = scratch_[1], *drawn = scratch_[2];
  std::copy_n(graph.values[j], length, residual);
  for (Index k = 0; k < node.size(); ++k) {
    add_scaled(residual, -coefficients[k], graph.values[node.predictors[k]], length, residual);
  }
  problem_->subjects.draw_mean(latent_[j], residual, length, std::sqrt(variance), random, mean);
  std::optional<Slide> slide = graph.offer_slide(j, random);
  if (slide && !accepts(*slide, coefficients[slide->place], variance, residual, mean))
    slide.reset();
  observations_[j].draw(mean, variance, random, drawn);
  problem_->subjects.whiten(drawn);
  float *values = graph.values[j], *latent = latent_[j];
#pragma omp simd
  for (Index i = 0; i < length; ++i) {
    values[i] += drawn[i] - latent[i];
    latent[i] = drawn[i];
  }
  graph.changed(j);
  if (slide) graph.accept(*slide);
}

void Chain::sweep(bool warming) {
  if (sweeps_++ % (warming ? 8 : 40) == 2) fit_thresholds(), structure.graph.weigh_rows();
  for (Index j = 0; j < latent_.count(); ++j) draw_latent(j);
  if (warming) smoothed_.matrix() += 0.15f * (latent_.matrix() - smoothed_.matrix());
  if (sweeps_ > held_) structure.factors.draw_scores(structure.graph, random);
  structure.refit(latent_, random);
  if (!(warming && structure.graph.fixed())) structure.graph.redraw_edges(random);
}

void Chain::warm_up(Index sweeps, Execution& execution) {
  for (Index k = 0; k < sweeps; ++k) {
    sweep(true);
    execution.check();
  }
}

}  // namespace ordhinge::latent
