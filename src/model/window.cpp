#include "model/window.h"

#include <algorithm>

namespace outcrop {
namespace {

// Far beyond any network, and small enough that products of these numbers cannot overflow.
constexpr int64_t kLargestStep = int64_t{1} << 20;

bool is_in_range(const WindowAxis& axis) {
  return std::min({axis.kernel, axis.stride, axis.dilation}) >= 1 && axis.pad >= 0 &&
         std::max({axis.kernel, axis.stride, axis.dilation, axis.pad}) <= kLargestStep;
}

// The last window may hang over the end by its own extent, or as far as the first does in front.
bool fits(const WindowAxis& axis, int64_t input, int64_t output) {
  return is_in_range(axis) &&
         axis.span(output) - axis.pad - input <= std::max(axis.extent(), axis.pad);
}

}  // namespace

Result<Window> window_from_attributes(const Attributes& attributes, const Shape& kernel) {
  const Shape strides = attributes.integers("strides", {1, 1});
  const Shape dilations = attributes.integers("dilations", {1, 1});
  const Shape pads = attributes.integers("pads", {0, 0, 0, 0});
  if (kernel.size() != 2 || strides.size() != 2 || dilations.size() != 2 || pads.size() != 4) {
    return Status::unsupported("a window {} with strides {}, dilations {} and pads {} is not 2-D",
                               to_string(kernel), to_string(strides), to_string(dilations),
                               to_string(pads));
  }
  const std::string auto_pad = attributes.text("auto_pad", "NOTSET");
  if (auto_pad != "NOTSET" && auto_pad != "VALID" && !attributes.has("pads")) {
    return Status::unsupported("auto_pad '{}' without explicit pads", auto_pad);
  }
  return Window{{kernel[0], strides[0], dilations[0], pads[0]},
                {kernel[1], strides[1], dilations[1], pads[1]}};
}

Status check_window(const Window& window, const Shape& input, const Shape& output) {
  if (is_image(input) && is_image(output) && input[kBatchAxis] == output[kBatchAxis] &&
      fits(window.rows, input[kRowAxis], output[kRowAxis]) &&
      fits(window.columns, input[kColumnAxis], output[kColumnAxis])) {
    return Status::ok();
  }
  return Status::invalid_model("a {}x{} window with strides {}x{} cannot turn {} into {}",
                               window.rows.kernel, window.columns.kernel, window.rows.stride,
                               window.columns.stride, to_string(input), to_string(output));
}

}  // namespace outcrop
