// MaxPool and AveragePool, on channels-last images.
#include <Eigen/Core>

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "emulator/convolution/layer.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

template <typename T>
using Line = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;

// The taps of one window that lie inside the image, along one axis.
struct Taps {
  int64_t first_position;
  int64_t count;

  Taps(const WindowAxis& window, int64_t output, int64_t size) {
    const int64_t start = output * window.stride - window.pad;
    const int64_t first = start < 0 ? divide_up(-start, window.dilation) : 0;
    const int64_t end = std::min(window.kernel, divide_down(size - 1 - start, window.dilation) + 1);
    first_position = start + first * window.dilation;
    count = std::max<int64_t>(end - first, 0);
  }
};

template <typename T>
struct Maximum {
  using Element = T;
  static constexpr T kStart = std::numeric_limits<T>::lowest();
  static void combine(Line<T>& result, const Line<T>& other) { result = result.max(other); }
  void finish(Line<T>& /*pixel*/, int64_t /*taps*/) const {}
};

struct Average {
  using Element = float;
  static constexpr float kStart = 0;
  static void combine(Line<float>& result, const Line<float>& other) { result += other; }
  void finish(Line<float>& pixel, int64_t taps) const {
    pixel /= static_cast<float>(fixed_divisor.value_or(taps));
  }

  std::optional<int64_t> fixed_divisor;
};

// Combines the window's rows first, and then the columns of that one line.
template <typename Rule, typename T = typename Rule::Element>
void pool_row(const Rule& rule, const Window& window, ImageSize input, int64_t output_columns,
              T* image, int64_t output_row, T* line, T* results) {
  const auto channels = static_cast<Eigen::Index>(input.channels);
  const auto row_size = static_cast<Eigen::Index>(input.columns * channels);
  const Taps rows(window.rows, output_row, input.rows);
  Line<T> combined(line, row_size);
  combined.setConstant(Rule::kStart);
  for (int64_t tap = 0; tap < rows.count; ++tap) {
    const int64_t row = rows.first_position + tap * window.rows.dilation;
    Rule::combine(combined, Line<T>(image + row * row_size, row_size));
  }
  for (int64_t output_column = 0; output_column < output_columns; ++output_column) {
    const Taps columns(window.columns, output_column, input.columns);
    Line<T> pixel(results + output_column * channels, channels);
    pixel.setConstant(Rule::kStart);
    for (int64_t tap = 0; tap < columns.count; ++tap) {
      const int64_t column = columns.first_position + tap * window.columns.dilation;
      Rule::combine(pixel, Line<T>(line + column * channels, channels));
    }
    rule.finish(pixel, rows.count * columns.count);
  }
}

template <typename Rule>
void emit_pooling(const Operation& operation, const Window& window, const Value& input, Rule rule) {
  using T = typename Rule::Element;
  Planner& planner = operation.planner();
  const Value result = planner.temporary(operation.output().shape, input.encoding, input.layout);
  const ImageSize from = ImageSize::of(input.shape);
  const ImageSize to = ImageSize::of(result.shape);
  planner.reserve_scratch(from.columns * from.channels * kSizeOf<T>);
  planner.emit({input, result}, [=](const Frame& frame) {
    frame.threads.run(input.shape[kBatchAxis] * to.rows, [&](int64_t task, int thread) {
      pool_row(rule, window, from, to.columns,
               frame.at<T>(input.buffer) + task / to.rows * from.count(), task % to.rows,
               reinterpret_cast<T*>(frame.scratch_of(thread)),
               frame.at<T>(result.buffer) + task * to.columns * to.channels);
    });
  });
  operation.define(result);
}

Result<Window> read_window(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  const Shape& input = operation.input(0).shape;
  const Shape& output = operation.output().shape;
  ASSIGN_OR_RETURN(const Window window,
                   window_from_attributes(attributes, attributes.integers("kernel_shape")));
  RETURN_IF_ERROR(check_window(window, input, output));
  if (input[kChannelAxis] != output[kChannelAxis]) {
    return operation.shape_mismatch();
  }
  return window;
}

Status plan_max_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Window window, read_window(operation));
  // The largest stored value is the largest real one.
  if (operation.is_tuned() && operation.input(0).type() == DataType::kInt8) {
    emit_pooling(operation, window, operation.operand(0, Layout::kChannelsLast), Maximum<int8_t>{});
  } else {
    emit_pooling(operation, window, operation.real_operand(0, Layout::kChannelsLast),
                 Maximum<float>{});
  }
  return Status::ok();
}

Status plan_average_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Window window, read_window(operation));
  Average average;
  if (operation.attributes().integer("count_include_pad", 0) != 0) {
    average.fixed_divisor = window.rows.kernel * window.columns.kernel;
  }
  emit_pooling(operation, window, operation.real_operand(0, Layout::kChannelsLast), average);
  return Status::ok();
}

}  // namespace

OperatorTable pooling_operators() {
  return {{"AveragePool", 1, plan_average_pool}, {"MaxPool", 1, plan_max_pool}};
}

}  // namespace outcrop::emulator
