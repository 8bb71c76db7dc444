// The distinct values of one column with their weights, and where the bulk of them lies.
#pragma once

#include <vector>

#include "hinge/model.hpp"

namespace ordhinge::hinge {

struct Bulk {
  Sides<double> limits;  // data values, beyond which a curve is level
  double median;
  double centre, scale;  // a mean and an SD that far values cannot move; a constant has scale 1
};

class Distribution {
 public:
  struct Value {
    double x, through;  // the weight of the rows at or below x
  };

  // Blanks and rows without weight are left out; with no row left, it holds one 0.
  // `epsilon` is the precision of the values: a column that varies by no more is constant.
  Distribution(const std::vector<double>& column, const double* weights, double epsilon);

  Index size() const { return Index(values_.size()); }
  const Value& operator[](Index i) const { return values_[i]; }
  double total() const { return values_.back().through; }
  double below(Index i) const { return i > 0 ? values_[i - 1].through : 0; }
  double weight(Index i) const { return values_[i].through - below(i); }

  // The first value with `wanted` weight below it, or size(); the last with that above, or -1.
  Index first_past(double wanted) const;
  Index last_before(double wanted) const;

  Bulk find_bulk() const;

  // Moves the values beyond the limits to them.
  void limit(Sides<double> limits);

 private:
  std::vector<Value> values_;
  double epsilon_;
};

}  // namespace ordhinge::hinge
