// Putting convolutions into a plan. Their inputs and results are channels-last images.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "emulator/operation.h"

namespace outcrop::emulator {

// A convolution that the reader lifted, with its addend if it has one.
Result<Value> emit_lifted_layer(const Operation& operation, const std::optional<Value>& addend);

// Where the kernels lie among a tensor's elements.
struct KernelView {
  std::function<int64_t(int64_t channel)> start_of;
  int64_t taps = 1;
  int64_t tap_stride = 0;
  int64_t inputs = 1;
  int64_t input_stride = 0;
};

// The real values of a constant, which it borrows.
KernelSource kernels_in(const Tensor& tensor, int64_t count, const KernelView& view);

// A convolution of real values, with constant weights.
struct RealLayer {
  Shape output;
  Window window;
  bool is_depthwise = false;
  bool is_transposed = false;
  KernelSource weights;  // Of floats.
  std::vector<double> biases;
  std::vector<float> steps;  // As Tensor::steps.
  Bounds bounds;
};

// With the int8 kernels if the input is int8 and the weights are whole steps, else in float.
Result<Value> emit_real_layer(Planner& planner, RealLayer real, Value input, Encoding encoding);

}  // namespace outcrop::emulator
