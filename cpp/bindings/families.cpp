// The second solver: other families, unequal odds, random intercepts and thousands of classes.
#include <deque>
#include <numeric>

#include "bindings/ordinal.hpp"
#include "families/mixed.hpp"
#include "families/solver.hpp"

namespace ordhinge::families {
namespace {

using namespace bindings;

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

// One model, as `ordinal.families.FamilyProblem` holds it.
class Model {
 public:
  explicit Model(const py::object& from) : design_(from.attr("design")) {
    const Array<std::int32_t> labels(from.attr("labels"));
    const Index n = labels.size(), width = padded_columns(design_, n);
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
    require_below(columns, width, "A column is out of range.");
    const Index* acts_at = vector_of(cuts, columns.size(), "There must be one cut a coefficient.");
    for (Index k = 0; k < columns.size(); ++k) {
      require(acts_at[k] >= kEveryCut && acts_at[k] < family_->cuts(), "A cut is out of range.");
      coefficients_.push_back({design_.data() + columns.data()[k] * padded(n), acts_at[k]});
      if (name == FamilyName::cumulative && acts_at[k] > 0 && !ordered_) {
        ordered_ = Family::make(FamilyName::ordered_cumulative, link, starts);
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
    if (!ordered_) return false;
    const Eigen::ArrayXXd eta = Regression(*ordered_, coefficients_, weights_).predictors(at);
    return (eta.leftCols(eta.cols() - 1) > eta.rightCols(eta.cols() - 1)).any();
  }

  std::unique_ptr<Objective> objective(bool ordered) const {
    const Family& family = ordered ? *ordered_ : *family_;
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

  Array<double> design_;
  Array<std::int32_t> group_codes_;
  std::unique_ptr<Family> family_, ordered_;  // the second, only if cuts can cross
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
  bool ordered = model.crosses(model.values);
  const auto start_at = [&](const Eigen::VectorXd& values) {
    objective = model.objective(ordered);
    solver.emplace(*objective, model.blocks, values, tolerance, execution);
  };
  // The faster family serves until its answer has cuts that cross.
  const auto solve = [&](double penalty) {
    const Eigen::VectorXd before = solver->values();
    const Outcome outcome = solver->solve(penalty);
    if (ordered || !model.crosses(solver->values())) return outcome;
    ordered = true;
    start_at(before);
    return solver->solve(penalty);
  };
  start_at(model.values);
  if (penalties[0] > 0) solve(kInfinity);
  const double unit = relative ? std::max(solver->entry_penalty(), 1e-12) : 1;
  Path path{penalties, {}, {}, {}, Eigen::MatrixXd(model.values.size(), penalties.size())};
  for (Index k = 0; k < path.values.cols(); ++k) {
    path.outcomes.push_back(int(solve(path.penalties[k] *= unit)));
    path.crossed.push_back(ordered && model.crosses(solver->values()));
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

// The derivatives at the problem's values, with no barrier against crossing. Groups with no random
// intercept add each one's part of the gradient and, if `by_group`, of the Hessian. If `reduced`,
// a few combinations of the thresholds stand for them all.
py::dict derivatives(const py::object& problem, bool reduced, bool by_group) {
  const Model model(problem);
  Subset all(model.count());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::pair<const char*, Eigen::MatrixXd>> found;
  run_released(1, py::none(), [&](Execution& execution) {
    const auto objective = model.objective(false);
    if (!std::isfinite(objective->move_to(model.values))) return;
    if (!reduced) found.emplace_back("gradient", objective->gradient(all));
    const Hessian whole = objective->hessian(all);
    const Eigen::MatrixXd basis = reduced ? whole.threshold_basis() : Eigen::MatrixXd();
    const auto dense = [&](const Hessian& own) { return reduced ? own.dense(basis) : own.dense(); };
    const Index size = found.emplace_back("hessian", dense(whole)).second.rows();
    if (model.mixed() || !model.groups.count) return;

    const auto& regression = static_cast<Regression&>(*objective);
    found.emplace_back("group_gradients",
                       regression.group_gradients(all, model.groups, reduced ? &basis : nullptr));
    if (!by_group) return;
    const Eigen::Map<const Eigen::ArrayXi> codes(model.groups.of_row, regression.weights().size());
    Eigen::MatrixXd hessians(size, size * model.groups.count);
    for (int g = 0; g < model.groups.count; ++g) {
      execution.check();
      Hessian own(regression.cuts(), regression.family().bandwidth(), model.count());
      regression.add_hessian(all, (codes == g).select(regression.weights(), 0), own);
      hessians.middleCols(g * size, size) = dense(own);
    }
    found.emplace_back("group_hessians", std::move(hessians));
  });
  py::dict out;
  for (const auto& [name, matrix] : found) out[name] = transposed(matrix);
  return out;
}

// The loss at the problem's values, and each group's likeliest intercept in SDs.
py::tuple integrate(const py::object& problem) {
  const Model model(problem);
  require(model.mixed(), "The problem has no random intercept.");
  const auto objective = model.objective(model.crosses(model.values));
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
  module.def("derivatives", derivatives, "problem"_a, py::kw_only(), "reduced"_a = false,
             "by_group"_a = false);
}

}  // namespace ordhinge::families
