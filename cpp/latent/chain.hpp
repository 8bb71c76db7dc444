// One Markov chain over the latent values, the factors and the graph.
#pragma once

#include "latent/factors.hpp"
#include "latent/observation.hpp"
#include "latent/subjects.hpp"
#include "support/parallel.hpp"

namespace ordhinge::latent {

// A table as the model sees it. Its last columns may be decoys.
struct Problem {
  Index rows = 0;
  std::vector<ObservedColumn> columns;
  const std::int32_t* tables = nullptr;  // for each column, the table that it came from
  const std::int32_t* depths = nullptr;  // and the depth that acts on it, or -1
  std::vector<float> dropouts;           // for each table, where a chain starts
  Subjects subjects;
  Columns covariates;                   // whitened and orthonormal; the first is the intercept
  Columns first_depths, first_factors;  // where a chain starts
  GraphOptions graph{};
};

// The part of the model that is Gaussian.
struct Structure {
  Factors factors;
  Graph graph;

  // Draws the loadings for these whitened latent values, and fits the graph to what they leave.
  void refit(const Columns& latent, Random& random);

  // Draws the factors first, and the edges afterwards.
  void redraw(const Columns& latent, Random& random);
};

class Chain {
 public:
  Chain(const Problem& problem, Random seed)
      : Chain(problem, problem.first_depths, problem.first_factors, seed) {}

  // Redraws everything once. The thresholds follow now and then, and more often while `warming`.
  void sweep(bool warming);
  void warm_up(Index sweeps, Execution& execution);

  // Moves each table's share of chance zeros a step towards what the table shows. They show only
  // against a depth, so other tables have none.
  void learn_dropout();

  // Writes stand-ins for the latent values that owe nothing to a draw or to an edge, and returns
  // the chain's factors, with an empty graph, on their scale.
  Structure stand_ins(Columns& scores) const;

  void set_factors(const Factors& factors);

  // Starts again, with no edges and with the hidden ones of these factors.
  void restart(const Factors& factors);

  const Columns& latent() const { return latent_; }      // whitened
  const Columns& smoothed() const { return smoothed_; }  // its running mean, while warming
  const std::vector<float>& dropouts() const { return dropouts_; }

  Structure structure;
  Random random;

 private:
  Chain(const Problem& problem, const Columns& depths, const Columns& hidden, Random seed);
  float marginal_mean(Index j, float* mean) const;
  void fit_thresholds();
  void set_depth_loadings();
  void draw_latent(Index j);
  bool accepts(const Slide& slide, float coefficient, float variance, const float* residual,
               float* mean);

  const Problem* problem_;
  // The first factors stay for this many sweeps, until there is a graph. Without one they would
  // turn into the principal components.
  Index held_;
  std::vector<float> dropouts_;
  std::vector<Observation> observations_;
  Columns latent_, smoothed_, scratch_;
  Index sweeps_ = 0;
};

}  // namespace ordhinge::latent
