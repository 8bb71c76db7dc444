// Coordinate descent finds which blocks are not zero, and Newton's method on those alone finishes
// what it would take many sweeps to: a shared coefficient and its departures are exactly collinear.
#include "families/quadratic.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <functional>

namespace ordhinge::families {
namespace {

class Quadratic {
 public:
  Quadratic(Eigen::MatrixXd curvature, Eigen::VectorXd slope, Eigen::VectorXd start,
            const std::vector<Block>& blocks, double damping)
      : values(std::move(start)),
        curvature_(std::move(curvature)),
        slope_(std::move(slope)),
        blocks_(blocks),
        damping_(damping) {
    curvature_.diagonal().array() += damping;
  }

  double residual() const {
    double worst = 0;
    for (const Block& block : blocks_) worst = std::max(worst, block.residual(values, slope_));
    return worst;
  }

  // A proximal step in each block that is not smooth. It is exact for a block of one.
  void sweep() {
    for (const Block& block : blocks_) {
      const Index first = block.begin, size = block.size;
      const bool rests = values.segment(first, size).isZero(0) && block.pull(slope_) <= block.l1;
      if (block.smooth() || rests) continue;
      const auto own = curvature_.block(first, first, size, size);
      const double bound = std::max(own.cwiseAbs().colwise().sum().maxCoeff(), damping_);
      auto target = scratch_.segment(first, size);
      target = bound * values.segment(first, size) - slope_.segment(first, size);
      const double norm = target.norm();
      const bool stays = norm > block.l1 && block.sign * target[0] >= 0;
      target *= stays ? (1 - block.l1 / norm) / (bound + block.l2) : 0;
      for (Index k = 0; k < size; ++k) set(first + k, target[k]);
    }
  }

  // Newton's step in the blocks that are free to move. A coefficient that it takes to zero stops
  // there and leaves the factor, and the others go on.
  void solve_face() {
    std::vector<const Block*> owners;
    Subset face;
    for (const Block& block : blocks_) {
      if (!block.smooth() && values.segment(block.begin, block.size).isZero(0)) continue;
      for (Index k = 0; k < block.size; ++k)
        face.push_back(block.begin + k), owners.push_back(&block);
    }
    if (!factorise(face, owners)) return;
    while (!face.empty()) {
      const Index size = Index(face.size());
      Eigen::VectorXd step(size);
      for (Index a = 0; a < size; ++a) {
        step[a] = -slope_[face[a]] - shrinkage(*owners[a]) * values[face[a]];
      }
      const auto lower = factor_.topLeftCorner(size, size).triangularView<Eigen::Lower>();
      lower.solveInPlace(step);
      lower.transpose().solveInPlace(step);
      double length = 1;
      Index leaving = -1;
      for (Index a = 0; a < size; ++a) {
        const double value = values[face[a]];
        if (owners[a]->smooth() || owners[a]->size > 1 || value * step[a] >= 0) continue;
        if (-value / step[a] < length) length = -value / step[a], leaving = a;
      }
      step *= length;
      if (leaving >= 0) step[leaving] = -values[face[leaving]];
      if (!advance(face, step) || leaving < 0) return;
      remove(leaving, size);
      face.erase(face.begin() + leaving), owners.erase(owners.begin() + leaving);
    }
  }

  Eigen::VectorXd values;

 private:
  void set(Index k, double value) {
    if (value != values[k]) slope_ += (value - values[k]) * curvature_.col(k);
    values[k] = value;
  }

  // The penalty's gradient is this times the block's values.
  double shrinkage(const Block& block) const {
    const double norm = values.segment(block.begin, block.size).norm();
    return block.l2 + (norm > 0 ? block.l1 / norm : 0);
  }

  bool factorise(const Subset& face, const std::vector<const Block*>& owners) {
    for (int attempt = 0; attempt < 40; ++attempt) {
      factor_ = curvature_(face, face);
      for (Index a = 0; a < Index(face.size()); a += owners[a]->size) {
        const Block& block = *owners[a];
        auto own = factor_.block(a, a, block.size, block.size);
        own.diagonal().array() += block.l2;
        if (block.size == 1 || block.l1 == 0) continue;
        const Eigen::VectorXd unit = values.segment(block.begin, block.size).normalized();
        const double bend = shrinkage(block) - block.l2;
        own.diagonal().array() += bend;
        own.noalias() -= bend * unit * unit.transpose();
        curved_ = true;
      }
      if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(factor_).info() == Eigen::Success) return true;
      curvature_.diagonal().array() += 9 * damping_;
      damping_ *= 10;
    }
    return false;
  }

  // Returns whether the whole step was taken. Only a group's norm can make it too long.
  bool advance(const Subset& face, const Eigen::VectorXd& step) {
    Eigen::VectorXd change = Eigen::VectorXd::Zero(values.size()), response = change;
    change(face) = step;
    for (const Index k : face) response += change[k] * curvature_.col(k);
    double length = 1;
    for (; curved_; length /= 2) {
      if (length < 1e-6) return false;
      scratch_ = values + length * change;
      double rise = length * change.dot(slope_ + length / 2 * response);
      for (const Block& block : blocks_) rise += block.penalty(scratch_) - block.penalty(values);
      if (rise <= 1e-15) break;
    }
    values += length * change, slope_ += length * response;
    return length == 1;
  }

  // Takes one row and column out of the factored matrix, by Givens rotations.
  void remove(Index row, Index size) {
    for (Index j = 0; j < size; ++j) {
      double* column = &factor_(0, j);
      const Index from = std::max(row + 1, j);
      std::copy(column + from, column + size, column + from - 1);
    }
    for (Index j = row; j < size - 1; ++j) {
      const double radius = std::hypot(factor_(j, j), factor_(j, j + 1));
      const double cosine = factor_(j, j) / radius, sine = factor_(j, j + 1) / radius;
      double *a = &factor_(0, j), *b = &factor_(0, j + 1);
      for (Index i = j; i < size - 1; ++i) {
        const double rotated = cosine * a[i] + sine * b[i];
        b[i] = cosine * b[i] - sine * a[i], a[i] = rotated;
      }
    }
  }

  Eigen::MatrixXd curvature_, factor_;
  Eigen::VectorXd slope_;  // of the smooth part, at `values`
  Eigen::VectorXd scratch_ = slope_;
  const std::vector<Block>& blocks_;
  double damping_;
  bool curved_ = false;
};

}  // namespace

Eigen::VectorXd minimise_quadratic(Eigen::MatrixXd curvature, Eigen::VectorXd slope,
                                   Eigen::VectorXd start, const std::vector<Block>& blocks,
                                   double damping, double tolerance) {
  Quadratic model(std::move(curvature), std::move(slope), std::move(start), blocks, damping);
  const bool smooth = std::all_of(blocks.begin(), blocks.end(), std::mem_fn(&Block::smooth));
  for (int round = 0; round < 50; ++round) {
    for (int sweep = 0; sweep < 3; ++sweep) model.sweep();
    model.solve_face();
    if (smooth || model.residual() <= tolerance) break;
  }
  return model.values;
}

}  // namespace ordhinge::families
