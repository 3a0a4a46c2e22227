// The sliding window of a convolution or a pooling.
#pragma once

#include <cstdint>
#include <vector>

#include "base/shape.h"
#include "base/status.h"
#include "model/attributes.h"

namespace outcrop {

struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;  // In front. The output's size decides the padding behind.

  // Input positions from the first tap to the last.
  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  // The padded input positions that `outputs` outputs read.
  int64_t span(int64_t outputs) const { return (outputs - 1) * stride + extent(); }
};

struct Window {
  WindowAxis rows;
  WindowAxis columns;
};

// A window's way along one axis.
struct Slide {
  WindowAxis window;
  int64_t pad_behind = 0;
  int64_t outputs = 0;  // Less than 1 if the window does not fit.
};

// One for each axis of `input` behind its channels, by all of ONNX's attributes for windows.
Result<std::vector<Slide>> slide_window(const Attributes& attributes, const Shape& kernel,
                                        const Shape& input, bool is_transposed = false);

// For the vendor's compiler, a pooled image's shape decides the padding behind. ONNX's slides stay.
Status end_at_output(const Attributes& attributes, bool is_for_npu, const Shape& input,
                     const Shape& output, std::vector<Slide>& slides);

// The shape that those slides give.
Shape slid_shape(int64_t samples, int64_t channels, const std::vector<Slide>& slides);

// From ONNX's strides, dilations and pads.
Result<Window> window_from_attributes(const Attributes& attributes, const Shape& kernel);

// Whether sliding over the image `input` can give the image `output`.
Status check_window(const Window& window, const Shape& input, const Shape& output);

}  // namespace outcrop
