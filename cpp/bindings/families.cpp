// The second solver: other families, unequal odds, random intercepts and thousands of classes.
#include <deque>
#include <numeric>

#include "bindings/ordinal.hpp"
#include "families/mixed.hpp"
#include "families/solver.hpp"

namespace ordhinge::families {
namespace {

using namespace bindings;

// Newton's method finds the rows that a steep penalty on crossing holds only a few at a time, so
// the penalty is raised in stages.
constexpr double kSteepnesses[] = {0.1, 1, 10, 100, 1e3, 1e4};
constexpr int kLastStage = int(std::size(kSteepnesses));

FamilyName family_named(const std::string& name) {
  if (name == "stopping") return FamilyName::stopping;
  if (name == "continuation") return FamilyName::continuation;
  if (name == "adjacent") return FamilyName::adjacent;
  require(name == "cumulative", "The family is not known.");
  return FamilyName::cumulative;
}

Eigen::ArrayXd copy_of(const Array<double>& array) {
  return Eigen::Map<const Eigen::ArrayXd>(array.data(), array.size());
}

// Row-major, so a matrix arrives transposed.
Array<double> transposed(const Eigen::MatrixXd& matrix) {
  return Array<double>({matrix.cols(), matrix.rows()}, matrix.data());
}

// The columns, as `ordinal.design.Design` holds them.
class Design {
 public:
  Design(const py::object& from, Index rows)
      : dense_(from.attr("dense")), places_(from.attr("places")), rows_(rows) {
    const Index width = padded_columns(dense_, rows);
    Index sparse_width = 0;
    if (const py::object given = from.attr("sparse"); !given.is_none()) {
      const auto table = sparse_.emplace(given).view();
      require(table.rows == rows, "The design does not match the response.");
      sparse_width = table.columns;
    }
    const auto inside = [&](Index place) { return place < width && ~place < sparse_width; };
    require(std::all_of(places_.data(), places_.data() + size(), inside),
            "A column is out of range.");
  }

  Index size() const { return places_.size(); }

  Column operator[](Index column) const {
    const Index place = places_.data()[column];
    if (place >= 0) return {dense_.data() + place * padded(rows_)};
    const auto table = sparse_->view();
    const Index begin = table.starts[~place], end = table.starts[~place + 1];
    return {table.data + begin, table.indices + begin, end - begin};
  }

 private:
  Array<double> dense_;
  Array<Index> places_;
  std::optional<SparseArrays<double>> sparse_;
  Index rows_;
};

// One model, as `ordinal.families.FamilyProblem` holds it.
class Model {
 public:
  explicit Model(const py::object& from)
      : design_(from.attr("design"), py::len(from.attr("labels"))) {
    const Array<std::int32_t> labels(from.attr("labels"));
    const Index n = labels.size();
    std::vector<Index> starts{0};
    for (Index i = 0; i < n; ++i) {
      const Index rise = labels.data()[i] - (Index(starts.size()) - 1);
      require(rise == 0 || (rise == 1 && i > 0), "Rows must be sorted by class, with none empty.");
      if (rise) starts.push_back(i);
    }
    starts.push_back(n);
    require(starts.size() > 2, "A response needs two classes.");
    const FamilyName name = family_named(from.attr("family").cast<std::string>());
    const LinkName link = link_named(from.attr("link").cast<std::string>());
    family_ = Family::make(name, link, starts);

    const Array<Index> columns(from.attr("columns")), cuts(from.attr("cuts"));
    require_below(columns, design_.size(), "A column is out of range.");
    const Index* acts_at = vector_of(cuts, columns.size(), "There must be one cut a coefficient.");
    for (Index k = 0; k < columns.size(); ++k) {
      require(acts_at[k] >= kEveryCut && acts_at[k] < family_->cuts(), "A cut is out of range.");
      coefficients_.push_back({design_[columns.data()[k]], acts_at[k]});
      if (name == FamilyName::cumulative && acts_at[k] > 0 && ordered_.empty()) {
        for (const double steepness : kSteepnesses)
          ordered_.push_back(Family::ordered(link, starts, steepness));
      }
    }
    read_blocks(from);

    weights_ = copy_of(Array<double>(from.attr("weights")));
    require(weights_.size() == n && (weights_ > 0).all(), "Each row needs a positive weight.");
    total_weight_ = weights_.sum();
    weights_ /= total_weight_;
    if (const py::object given = from.attr("groups"); !given.is_none()) {
      group_codes_ = Array<std::int32_t>(given);
      require_below(group_codes_, n, "A group is out of range.");
      const auto* codes = vector_of(group_codes_, n, "There must be one group a row.");
      groups = {codes, Index(*std::max_element(codes, codes + n)) + 1};
    }
    if (const py::object given = from.attr("quadrature"); !given.is_none()) {
      const auto [nodes, weights] = given.cast<std::pair<Array<double>, Array<double>>>();
      require(groups.count && nodes.size() && nodes.size() == weights.size(),
              "A random intercept needs groups, and a weight for each node.");
      rule_ = {copy_of(nodes), copy_of(weights)};
      blocks.push_back({Index(coefficients_.size()), 1, 0, 0, 0});
    }
    if (const py::object given = from.attr("values"); !given.is_none()) {
      values = copy_of(Array<double>(given));
    } else {
      values.setZero(family_->cuts() + count());
      values.head(family_->cuts()) = Regression(*family_, {}, weights_).marginal_thresholds();
      if (mixed()) values.tail(1).setOnes();
    }
    require(values.size() == family_->cuts() + count(), "There must be one value a parameter.");
  }

  bool mixed() const { return rule_.nodes.size(); }
  Index count() const { return Index(coefficients_.size()) + mixed(); }

  // Whether some row's cumulative probabilities would fall from one class to the next.
  bool crosses(const Eigen::VectorXd& at) const {
    if (ordered_.empty()) return false;
    const Eigen::ArrayXXd eta = Regression(*ordered_[0], coefficients_, weights_).predictors(at);
    return (eta.leftCols(eta.cols() - 1) > eta.rightCols(eta.cols() - 1)).any();
  }

  // Stage 0 lets cuts cross, and each later one has the next of kSteepnesses.
  std::unique_ptr<Objective> objective(int stage) const {
    const Family& family = stage ? *ordered_[stage - 1] : *family_;
    if (!mixed()) return std::make_unique<Regression>(family, coefficients_, weights_);
    return std::make_unique<Mixed>(family, coefficients_, weights_, total_weight_, groups, rule_);
  }

  std::vector<Block> blocks;
  Groups groups{nullptr, 0};
  Eigen::VectorXd values;

 private:
  // A coefficient that is `joined` shares the block, and so the penalty, of the one before it.
  void read_blocks(const py::object& from) {
    const Index size = Index(coefficients_.size());
    const Array<double> l1(from.attr("l1")), l2(from.attr("l2")), signs(from.attr("signs"));
    const Array<bool> joined(from.attr("joined"));
    require(l1.size() == size && l2.size() == size && signs.size() == size && joined.size() == size,
            "There must be one penalty and sign a coefficient.");
    for (Index k = 0; k < size; ++k) {
      const int sign = (signs.data()[k] > 0) - (signs.data()[k] < 0);
      require(l1.data()[k] >= 0 && l2.data()[k] >= 0, "Penalty factors must not be negative.");
      if (joined.data()[k]) {
        require(k > 0 && !sign && !blocks.back().sign, "A block of several has no sign limit.");
        ++blocks.back().size;
      } else {
        blocks.push_back({k, 1, l1.data()[k], l2.data()[k], sign});
      }
    }
  }

  Design design_;
  Array<std::int32_t> group_codes_;
  std::unique_ptr<Family> family_;
  std::vector<std::unique_ptr<Family>> ordered_;  // only if cuts can cross
  std::vector<Coefficient> coefficients_;
  Eigen::ArrayXd weights_;
  double total_weight_;
  Quadrature rule_;
};

struct Path {
  std::vector<double> penalties, losses;
  std::vector<int> outcomes, crossed;
  Eigen::MatrixXd values;  // a column for each point
};

Path follow_path(const Model& model, const std::vector<double>& penalties, bool relative,
                 double tolerance, Execution& execution) {
  std::unique_ptr<Objective> objective;
  std::optional<Solver> solver;
  int stage = model.crosses(model.values) ? kLastStage : 0;
  const auto start_at = [&](const Eigen::VectorXd& values) {
    objective = model.objective(stage);
    solver.emplace(*objective, model.blocks, values, tolerance, execution);
  };
  // The faster family serves until its answer has cuts that cross.
  const auto solve = [&](double penalty) {
    const Eigen::VectorXd before = solver->values();
    Outcome outcome = solver->solve(penalty);
    if (stage || !model.crosses(solver->values())) return outcome;
    bool separated = false;  // a stage that starts at the limit sees no sign of the way there
    while (stage < kLastStage) {
      const Eigen::VectorXd start = stage++ ? solver->values() : before;
      start_at(start);
      outcome = solver->solve(penalty);
      separated |= outcome == Outcome::separation;
    }
    return separated ? Outcome::separation : outcome;
  };
  start_at(model.values);
  if (penalties[0] > 0) solve(kInfinity);
  const double unit = relative ? std::max(solver->entry_penalty(), 1e-12) : 1;
  Path path{penalties, {}, {}, {}, Eigen::MatrixXd(model.values.size(), penalties.size())};
  for (Index k = 0; k < path.values.cols(); ++k) {
    path.outcomes.push_back(int(solve(path.penalties[k] *= unit)));
    path.crossed.push_back(stage && model.crosses(solver->values()));
    path.losses.push_back(solver->loss());
    path.values.col(k) = solver->values();
    execution.advance();
  }
  return path;
}

py::list solve(const std::vector<py::object>& problems, const std::vector<double>& penalties,
               bool relative, double tolerance, int threads, const py::object& progress) {
  const auto usable = [](double value) { return value >= 0 && value < kInfinity; };
  require(!penalties.empty() && std::all_of(penalties.begin(), penalties.end(), usable) &&
              tolerance > 0,
          "Penalties must be finite and not negative, and tol must be positive.");
  const std::deque<Model> models(problems.begin(), problems.end());
  std::vector<Path> paths(models.size());
  run_released(threads, progress, [&](Execution& execution) {
    execution.for_each(Index(models.size()), [&](Index k, int) {
      paths[k] = follow_path(models[k], penalties, relative, tolerance, execution);
    });
  });
  py::list out;
  for (const Path& path : paths) {
    out.append(py::dict("penalty"_a = to_array(path.penalties), "loss"_a = to_array(path.losses),
                        "status"_a = to_array(path.outcomes),
                        "thresholds_meet"_a = to_array(path.crossed),
                        "values"_a = transposed(path.values)));
  }
  return out;
}

Subset every(Index count) {
  Subset all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// The derivatives at the problem's values, with no barrier against crossing. Groups with no random
// intercept add each one's part of the gradient. If `reduced`, a few combinations of the thresholds
// stand for them all, and are the columns of "basis".
py::dict derivatives(const py::object& problem, bool reduced) {
  const Model model(problem);
  const Subset all = every(model.count());
  std::vector<std::pair<const char*, Eigen::MatrixXd>> found;
  run_released(1, py::none(), [&](Execution&) {
    const auto objective = model.objective(0);
    if (!std::isfinite(objective->move_to(model.values))) return;
    const Hessian whole = objective->hessian(all);
    const Eigen::MatrixXd basis = reduced ? whole.threshold_basis() : Eigen::MatrixXd();
    found.emplace_back("hessian", reduced ? whole.dense(basis) : whole.dense());
    if (model.mixed() || !model.groups.count) return;
    if (reduced) found.emplace_back("basis", basis);
    const auto& regression = static_cast<Regression&>(*objective);
    found.emplace_back("group_gradients",
                       regression.group_gradients(regression.rows().slope, all, model.groups,
                                                  reduced ? &basis : nullptr));
  });
  py::dict out;
  for (const auto& [name, matrix] : found) out[name] = transposed(matrix);
  return out;
}

// With H for a group's part of the Hessian, and d for a row of `directions`: for each group, the
// sum of d' H d or, if `whole`, each H d. Both are in the terms of `derivatives`.
Array<double> group_curvatures(const py::object& problem, const Array<double>& directions,
                               const std::optional<Array<double>>& given, bool whole) {
  const Model model(problem);
  require(model.groups.count && !model.mixed(), "The problem has no clusters.");
  const Index count = model.count(), cuts = model.values.size() - count;
  require(!given || (given->ndim() == 2 && given->shape(0) == cuts), "The basis does not match.");
  const Index size = count + (given ? given->shape(1) : cuts);
  require(directions.ndim() == 2 && directions.shape(1) == size, "The directions do not match.");
  const Index n_directions = directions.shape(0), n_groups = model.groups.count;
  Eigen::MatrixXd basis;
  if (given) basis = Eigen::Map<const Eigen::MatrixXd>(given->data(), size - count, cuts);
  Array<double> out =
      whole ? Array<double>({n_directions, n_groups, size}) : Array<double>(n_groups);
  double* found = out.mutable_data();
  std::fill_n(found, out.size(), 0);
  const Eigen::Map<const Eigen::MatrixXd> steps(directions.data(), size, n_directions);
  run_released(1, py::none(), [&](Execution& execution) {
    const auto objective = model.objective(0);
    auto& regression = static_cast<Regression&>(*objective);
    regression.move_to(model.values);
    for (Index k = 0; k < n_directions; ++k) {
      execution.check();
      Eigen::VectorXd step(cuts + count), own = steps.col(k).head(size - count);
      step << (given ? Eigen::VectorXd(basis.transpose() * own) : own), steps.col(k).tail(count);
      const Eigen::ArrayXXd changes = regression.predictors(step);
      const Eigen::ArrayXXd moves = regression.family().curve_times(regression.rows(), changes);
      if (whole) {
        Eigen::Map<Eigen::MatrixXd>(found + k * n_groups * size, size, n_groups) =
            regression.group_gradients(moves, every(count), model.groups, given ? &basis : nullptr);
        continue;
      }
      const Eigen::ArrayXd bends = regression.weights() * (changes * moves).rowwise().sum();
      for (Index i = 0; i < bends.size(); ++i) found[model.groups.of_row[i]] += bends[i];
    }
  });
  return out;
}

// The loss at the problem's values, and each group's likeliest intercept in SDs.
py::tuple integrate(const py::object& problem) {
  const Model model(problem);
  require(model.mixed(), "The problem has no random intercept.");
  const auto objective = model.objective(model.crosses(model.values) ? kLastStage : 0);
  const double loss =
      run_released(1, py::none(), [&](Execution&) { return objective->move_to(model.values); });
  const Eigen::ArrayXd& modes = static_cast<Mixed&>(*objective).modes();
  return py::make_tuple(loss, Array<double>(modes.size(), modes.data()));
}

}  // namespace

void bind_families(py::module_ module) {
  module.def("solve", solve, "problems"_a, py::kw_only(), "penalties"_a, "relative"_a,
             "tolerance"_a, "threads"_a, "progress"_a);
  module.def("integrate", integrate, "problem"_a);
  module.def("derivatives", derivatives, "problem"_a, py::kw_only(), "reduced"_a = false);
  module.def("group_curvatures", group_curvatures, "problem"_a, "directions"_a, py::kw_only(),
             "basis"_a, "whole"_a);
}

}  // namespace ordhinge::families
