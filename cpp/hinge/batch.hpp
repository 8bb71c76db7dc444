// Hinge pairs over a batch of rows, forward and backward, each in one pass over the input.
#pragma once

#include "support/parallel.hpp"

namespace ordhinge::hinge {

// All arrays are C-ordered. The output has a value a row or, if `per_feature`, the shape of x.
template <class T>
struct Batch {
  const T* x;       // rows x features
  const T* knots;   // features x 2
  const T* slopes;  // features x 2
  Index rows, features;
  bool per_feature;
};

template <class T>
struct BatchGradients {
  T* x;  // null if not wanted
  T* knots;
  T* slopes;
};

template <class T>
void forward(const Batch<T>& batch, T* output, Execution& execution);

// `upstream` is the gradient in the output.
template <class T>
void backward(const Batch<T>& batch, const T* upstream, const BatchGradients<T>& gradients,
              Execution& execution);

}  // namespace ordhinge::hinge
