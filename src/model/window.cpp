#include "model/window.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/text.h"

namespace outcrop {
namespace {

bool is_in_range(const WindowAxis& axis) {
  return std::min({axis.kernel, axis.stride, axis.dilation}) >= 1 && axis.pad >= 0 &&
         std::max({axis.kernel, axis.stride, axis.dilation, axis.pad}) <=
             limits::kLargestWindowStep;
}

// The last window may hang over the end by its own extent, or as far as the first does in front.
bool fits(const WindowAxis& axis, int64_t input, int64_t output) {
  return is_in_range(axis) &&
         axis.span(output) - axis.pad - input <= std::max(axis.extent(), axis.pad);
}

// SAME_UPPER puts the odd element behind.
void share_padding(int64_t total, std::string_view auto_pad, Slide& slide) {
  total = std::max<int64_t>(total, 0);
  slide.window.pad = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  slide.pad_behind = total - slide.window.pad;
}

void slide_forwards(int64_t size, std::string_view auto_pad, bool rounds_up, Slide& slide) {
  const WindowAxis& window = slide.window;
  if (starts_with(auto_pad, "SAME")) {
    slide.outputs = divide_up(size, window.stride);
    share_padding(window.span(slide.outputs) - size, auto_pad, slide);
    return;
  }
  const int64_t room = size + window.pad + slide.pad_behind - window.extent();
  slide.outputs = divide_down(room, window.stride) + 1;
  // One more window may hang over the end, if it starts in front of the padding.
  if (rounds_up && room % window.stride != 0 && slide.outputs * window.stride < size + window.pad) {
    ++slide.outputs;
  }
}

// `wanted` is the output's size, or 0 if the attributes give none.
void slide_backwards(int64_t size, std::string_view auto_pad, int64_t extra, int64_t wanted,
                     Slide& slide) {
  const int64_t unpadded = slide.window.span(size) + extra;
  if (wanted == 0 && !starts_with(auto_pad, "SAME")) {
    slide.outputs = unpadded - slide.window.pad - slide.pad_behind;
    return;
  }
  slide.outputs = wanted == 0 ? size * slide.window.stride : wanted;
  share_padding(unpadded - slide.outputs, auto_pad, slide);
}

}  // namespace

Result<std::vector<Slide>> slide_window(const Attributes& attributes, const Shape& kernel,
                                        const Shape& input, bool is_transposed) {
  const size_t rank = kernel.size();
  std::string auto_pad = attributes.text("auto_pad", "NOTSET");
  if (!has_word("NOTSET VALID SAME_UPPER SAME_LOWER", auto_pad)) {
    return Status::unsupported("the auto_pad '{}' is unknown", auto_pad);
  }
  // The vendor's compiler has worked out the pads that it states.
  if (attributes.has("pads") && attributes.origin() != Attributes::Origin::kOnnx) {
    auto_pad = "NOTSET";
  }
  const Shape no_pads(2 * rank, 0);
  const Shape pads = auto_pad == "NOTSET" ? attributes.integers("pads", no_pads) : no_pads;
  const Shape strides = attributes.integers("strides", Shape(rank, 1));
  const Shape dilations = attributes.integers("dilations", Shape(rank, 1));
  const Shape extras = attributes.integers("output_padding", Shape(rank, 0));
  const Shape wanted = attributes.integers("output_shape", Shape(rank, 0));
  const auto is_usable = [](const Shape& list, size_t size, int64_t lowest) {
    return list.size() == size && std::all_of(list.begin(), list.end(), [&](int64_t value) {
             return value >= lowest && value <= limits::kLargestWindowStep;
           });
  };
  if (rank == 0 || input.size() != kRowAxis + rank || !is_usable(kernel, rank, 1) ||
      !is_usable(strides, rank, 1) || !is_usable(dilations, rank, 1) ||
      !is_usable(pads, 2 * rank, 0) || !is_usable(extras, rank, 0) || !is_usable(wanted, rank, 0)) {
    return Status::invalid_model(
        "a window {} with strides {}, dilations {} and pads {} does not fit the shape {}",
        to_string(kernel), to_string(strides), to_string(dilations), to_string(pads),
        to_string(input));
  }
  std::vector<Slide> slides;
  for (size_t axis = 0; axis < rank; ++axis) {
    Slide slide = {{kernel[axis], strides[axis], dilations[axis], pads[axis]}, pads[rank + axis]};
    if (is_transposed) {
      slide_backwards(input[kRowAxis + axis], auto_pad, extras[axis], wanted[axis], slide);
    } else {
      slide_forwards(input[kRowAxis + axis], auto_pad, attributes.flag("ceil_mode"), slide);
    }
    slides.push_back(slide);
  }
  return slides;
}

Status end_at_output(const Attributes& attributes, bool is_for_npu, const Shape& input,
                     const Shape& output, std::vector<Slide>& slides) {
  if (slides.size() != 2 || attributes.origin() == Attributes::Origin::kOnnx) {
    return Status::ok();
  }
  RETURN_IF_ERROR(check_window({slides[0].window, slides[1].window}, input, output));
  for (size_t axis = 0; axis < slides.size(); ++axis) {
    Slide& slide = slides[axis];
    slide.outputs = output[kRowAxis + axis];
    if (is_for_npu || !attributes.flag("ceil_mode")) {
      slide.pad_behind = slide.window.span(slide.outputs);
    }
  }
  return Status::ok();
}

Shape slid_shape(int64_t samples, int64_t channels, const std::vector<Slide>& slides) {
  Shape shape = {samples, channels};
  for (const Slide& slide : slides) {
    shape.push_back(slide.outputs);
  }
  return shape;
}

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
