// One path's arrays in device memory. They last from one launch to the next.
#pragma once

#include <cuda_runtime.h>

#include "ordinal/strides.hpp"
#include "ordinal/sweep.hpp"

namespace ordhinge::cuda {

struct Member : ordinal::Parameter {
  int column = -1;  // -1 for a threshold
};

// Members are ordered: thresholds, active variables, candidates.
struct Workspace {
  ordinal::Sweep sweep;
  int capacity, room;  // for active members; for all members, and for entries
  Member *members, *saved;
  ordinal::Entry* entries;
  double *rates, *steps;
  float *score, *slope, *slope_rate, *slope_step, *curve_upper, *curve_lower;  // a value a row
  float *upper, *lower, *joint, *unpermuted;                                   // likewise; scratch
  float* factor;  // U, upper triangular, a column after another; U U' is the inverse Hessian
  float *shares, *solving;
  float* gradient;       // of each column
  bool *held, *entered;  // likewise

  // For strides; see stride_engine.cuh.
  float *start_gradient, *earlier_gradient, *start_score, *earlier_score;
  double* earlier_thresholds;
  ordinal::Motion* motions;
  float *first_state, *drift, *diagonal, *least_diagonal, *inverses, *products;

  // Points the arrays into `memory`, unless that is null, and returns the bytes that they take.
  ORDHINGE_INLINE Index lay_out(char* memory) {
    constexpr Index kAlignment = 128;
    Index bytes = 0;
    const auto place = [&](auto*& array, Index count) {
      if (memory) array = reinterpret_cast<std::decay_t<decltype(array)>>(memory + bytes);
      bytes += ceil_div(count * Index(sizeof *array), kAlignment) * kAlignment;
    };
    place(members, room), place(saved, room), place(entries, room);
    place(rates, room), place(steps, room);
    float** by_row[] = {&score, &slope, &slope_rate, &slope_step, &curve_upper, &curve_lower,
                        &upper, &lower, &joint,      &unpermuted, &start_score, &earlier_score};
    for (float** array : by_row) place(*array, padded(sweep.rows));
    place(factor, capacity * capacity), place(shares, capacity + 1), place(solving, capacity);
    place(gradient, sweep.columns()), place(held, sweep.columns()), place(entered, sweep.columns());
    place(start_gradient, sweep.columns()), place(earlier_gradient, sweep.columns());
    place(earlier_thresholds, capacity), place(motions, capacity);
    float** by_member[] = {&first_state, &drift, &diagonal, &least_diagonal, &inverses};
    for (float** array : by_member) place(*array, capacity);
    place(products, capacity * capacity);
    return bytes;
  }
};

// That of the block's path. The kernel fills it in before an engine runs.
__shared__ Workspace work;

}  // namespace ordhinge::cuda
