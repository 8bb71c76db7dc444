// What a candidate term would gain under the quadratic model of the loss, and what it must gain.
#pragma once

#include <optional>

#include "hinge/proposals.hpp"

namespace ordhinge::hinge {

constexpr double kProductCost = 6.5, kSecondKnotCost = 1;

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

// It follows the changes to all that it is given.
class Judge {
 public:
  // `working` has the terms of `model`, with the slopes that the quadratic model has reached.
  Judge(const Design& design, const std::vector<Cells>& cells, Penalty penalty,
        const Quadratic& quadratic, double bar, const Model& model, const Model& working)
      : design_(design),
        cells_(cells),
        penalty_(penalty),
        quadratic_(quadratic),
        bar_(bar),
        model_(model),
        working_(working) {}

  // The gain that a term needs.
  double bar(const Extra& term) const;

  Choice choose(const std::vector<Extra>& candidates) const;
  std::vector<Neighbour> neighbours(const Extra& term) const;
  bool is_inner_step(const Extra& term) const;

 private:
  std::optional<int> needed_sign(const Extra& term) const;
  Eigen::MatrixXd products(const std::vector<Extra>& terms) const;
  bool is_in_model(const Extra& term) const;

  const Design& design_;
  const std::vector<Cells>& cells_;
  Penalty penalty_;
  const Quadratic& quadratic_;
  double bar_;
  const Model &model_, &working_;
};

}  // namespace ordhinge::hinge
