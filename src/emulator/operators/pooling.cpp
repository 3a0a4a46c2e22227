// Pooling. Images and signals go channels-last, a row at a time. All else has the plain form.
#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"
#include "emulator/convolution/layer.h"
#include "emulator/operators.h"
#include "emulator/operators/walk.h"

namespace outcrop::emulator {
namespace {

template <typename T>
using Line = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;

// The taps of one window that lie inside the image, along one axis.
struct Taps {
  int64_t first_position;
  int64_t count;
  int64_t padded_count;  // With those in the padding. A last window may reach beyond even that.

  Taps() = default;
  Taps(const Slide& slide, int64_t output, int64_t size) {
    const WindowAxis& window = slide.window;
    const int64_t start = output * window.stride - window.pad;
    const int64_t first = start < 0 ? divide_up(-start, window.dilation) : 0;
    const int64_t end = std::min(window.kernel, divide_down(size - 1 - start, window.dilation) + 1);
    first_position = start + first * window.dilation;
    count = std::max<int64_t>(end - first, 0);
    padded_count = start + window.extent() <= size + slide.pad_behind
                       ? window.kernel
                       : divide_up(size + slide.pad_behind - start, window.dilation);
  }
};

template <typename T>
struct Maximum {
  using Element = T;
  static constexpr T kStart = std::numeric_limits<T>::lowest();
  static void combine(Line<T>& result, const Line<T>& other) { result = result.max(other); }
  void finish(Line<T>& /*pixel*/, const Taps& /*rows*/, const Taps& /*columns*/) const {}
};

struct Average {
  using Element = float;
  static constexpr float kStart = 0;
  static void combine(Line<float>& result, const Line<float>& other) { result += other; }
  void finish(Line<float>& pixel, const Taps& rows, const Taps& columns) const {
    pixel /= static_cast<float>(divisor(rows) * divisor(columns));
  }
  int64_t divisor(const Taps& taps) const {
    return counts_padding ? taps.padded_count : taps.count;
  }

  bool counts_padding = false;
};

using Slides = std::vector<Slide>;

// Combines the window's rows first, and then the columns of that one line.
template <typename Rule, typename T = typename Rule::Element>
void pool_row(const Rule& rule, const Slides& slides, ImageSize input, int64_t output_columns,
              T* image, int64_t output_row, T* line, T* results) {
  const auto channels = static_cast<Eigen::Index>(input.channels);
  const auto row_size = static_cast<Eigen::Index>(input.columns * channels);
  const Taps rows(slides[0], output_row, input.rows);
  Line<T> combined(line, row_size);
  combined.setConstant(Rule::kStart);
  for (int64_t tap = 0; tap < rows.count; ++tap) {
    const int64_t row = rows.first_position + tap * slides[0].window.dilation;
    Rule::combine(combined, Line<T>(image + row * row_size, row_size));
  }
  for (int64_t output_column = 0; output_column < output_columns; ++output_column) {
    const Taps columns(slides[1], output_column, input.columns);
    Line<T> pixel(results + output_column * channels, channels);
    pixel.setConstant(Rule::kStart);
    for (int64_t tap = 0; tap < columns.count; ++tap) {
      const int64_t column = columns.first_position + tap * slides[1].window.dilation;
      Rule::combine(pixel, Line<T>(line + column * channels, channels));
    }
    rule.finish(pixel, rows, columns);
  }
}

// A signal is an image of one column.
template <typename Rule>
void plan_by_rows(const Operation& operation, Slides slides, Encoding encoding, Rule rule) {
  using T = typename Rule::Element;
  Planner& planner = operation.planner();
  const auto as_image = [](Shape shape) {
    shape.resize(kImageRank, 1);
    return shape;
  };
  slides.resize(2);
  Value input = planner.reshaped(operation.operand(0), as_image(operation.input(0).shape));
  input = planner.in_encoding(planner.in_layout(input, Layout::kChannelsLast), encoding);
  const Value result =
      planner.temporary(as_image(operation.output().shape), encoding, input.layout);
  const ImageSize from = ImageSize::of(input.shape);
  const ImageSize to = ImageSize::of(result.shape);
  planner.reserve_scratch(from.columns * from.channels * kSizeOf<T>);
  planner.emit({input, result}, [=](const Frame& frame) {
    frame.threads.run(input.shape[kBatchAxis] * to.rows, [&](int64_t task, int thread) {
      pool_row(rule, slides, from, to.columns,
               frame.at<T>(input.buffer) + task / to.rows * from.count(), task % to.rows,
               reinterpret_cast<T*>(frame.scratch_of(thread)),
               frame.at<T>(result.buffer) + task * to.columns * to.channels);
    });
  });
  operation.define(planner.reshaped(result, operation.output().shape));
}

// ---- The plain form, for any rank

// What each kind of pooling needs to know of one window.
struct Summary {
  double sum = 0;  // Of the elements, or of their powers.
  float largest = -HUGE_VALF;
  Index place_of_largest{};
  int64_t divisor = 1;
};

struct PlainPooling {
  Slides slides;
  Shape sizes;  // Of one channel of the input.
  Strides strides;
  Average average;
  std::optional<double> power;

  Summary summarize(const float* channel, const Index& output) const {
    Summary summary;
    std::array<Taps, kMaxRank> taps{};
    int64_t count = 1;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      taps[axis] = Taps(slides[axis], output[axis], sizes[axis]);
      count *= taps[axis].count;
      summary.divisor *= average.divisor(taps[axis]);
    }
    for (int64_t tap = 0; tap < count; ++tap) {
      Index place{};
      int64_t rest = tap;
      for (size_t axis = sizes.size(); axis-- > 0; rest /= taps[axis].count) {
        place[axis] =
            taps[axis].first_position + rest % taps[axis].count * slides[axis].window.dilation;
      }
      const float value = channel[position_of(place, strides)];
      summary.sum += power ? std::pow(std::abs(value), *power) : value;
      if (tap == 0 || value > summary.largest) {
        summary.largest = value;
        summary.place_of_largest = place;
      }
    }
    return summary;
  }
};

// A MaxPool's second result counts through all channels, and within one by rows or by columns.
Status plan_plainly(const Operation& operation, const Slides& slides, Average average,
                    std::optional<double> power) {
  Planner& planner = operation.planner();
  const Value input = operation.real_operand(0, Layout::kRowMajor);
  const Value result = operation.real_result(Layout::kRowMajor);
  const Value places = planner.temporary(result.shape, kIntegerValues, Layout::kRowMajor);
  const Shape sizes(input.shape.begin() + kRowAxis, input.shape.end());
  const Shape outputs(result.shape.begin() + kRowAxis, result.shape.end());
  const PlainPooling pooling = {slides, sizes, strides_of(sizes, Layout::kRowMajor), average,
                                power};
  Strides numbering = pooling.strides;
  for (size_t axis = 0; operation.attributes().flag("storage_order") && axis < sizes.size();
       ++axis) {
    numbering[axis] = product(sizes, 0, axis);
  }
  const bool takes_largest = operation.node().op == "MaxPool";
  planner.emit({input, result, places}, [=](const Frame& frame) {
    frame.threads.run(product(input.shape, 0, kRowAxis), [&](int64_t channel, int /*thread*/) {
      const int64_t start = channel * element_count(sizes);
      int64_t position = channel * element_count(outputs);
      Index output{};
      do {
        const Summary window = pooling.summarize(frame.at<float>(input.buffer) + start, output);
        const double mean = power ? std::pow(window.sum, 1 / *power)
                                  : window.sum / static_cast<double>(window.divisor);
        frame.at<float>(result.buffer)[position] =
            takes_largest ? window.largest : static_cast<float>(mean);
        frame.at<int64_t>(places.buffer)[position++] =
            start + position_of(window.place_of_largest, numbering);
      } while (advance(output, outputs));
    });
  });
  operation.define(result);
  return operation.define_if_wanted(places, 1);
}

Result<Slides> read_slides(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  const Shape& input = operation.input(0).shape;
  const Shape& output = operation.output().shape;
  const Shape kernel = attributes.integers("kernel_shape");
  ASSIGN_OR_RETURN(Slides slides, slide_window(attributes, kernel, input));
  if (!is_within(kernel, INT32_MAX)) {
    return operation.shape_mismatch();
  }
  RETURN_IF_ERROR(end_at_output(attributes, operation.node().is_for_npu, input, output, slides));
  RETURN_IF_ERROR(
      operation.expect_shape(slid_shape(input[kBatchAxis], input[kChannelAxis], slides)));
  return slides;
}

Status plan_max_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Slides slides, read_slides(operation));
  const Encoding stored = operation.input(0).encoding;
  if (slides.size() > 2 || operation.has_output(1) || operation.holds_integers(stored)) {
    return plan_plainly(operation, slides, {}, std::nullopt);
  }
  // The largest stored value is the largest real one.
  if (operation.is_tuned() && stored.type == DataType::kInt8) {
    plan_by_rows(operation, slides, stored, Maximum<int8_t>{});
  } else {
    plan_by_rows(operation, slides, kRealValues, Maximum<float>{});
  }
  return Status::ok();
}

Status plan_average_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Slides slides, read_slides(operation));
  const Average average = {operation.attributes().flag("count_include_pad")};
  if (slides.size() > 2) {
    return plan_plainly(operation, slides, average, std::nullopt);
  }
  plan_by_rows(operation, slides, kRealValues, average);
  return Status::ok();
}

Status plan_lp_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Slides slides, read_slides(operation));
  return plan_plainly(operation, slides, {}, operation.attributes().real("p", 2));
}

}  // namespace

OperatorTable pooling_operators() {
  return {
      {"AveragePool", 1, plan_average_pool, Computes::kReals,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
      {"LpPool", 1, plan_lp_pool, Computes::kReals,
       "auto_pad ceil_mode dilations kernel_shape p pads strides"},
      {"MaxPool", 1, plan_max_pool, Computes::kRealsOrIntegers,
       "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
  };
}

}  // namespace outcrop::emulator
