// Pooling. Images and signals go channels-last, a row at a time. All else has the plain form.
#include "emulator/operators/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"
#include "emulator/convolution/layer.h"
#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"
#include "emulator/operators/walk.h"

namespace outcrop::emulator {
namespace {

using kernels::Fold;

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
    const int64_t end = start + window.extent() <= size
                            ? window.kernel
                            : divide_down(size - 1 - start, window.dilation) + 1;
    first_position = start + first * window.dilation;
    count = std::max<int64_t>(end - first, 0);
    padded_count = start + window.extent() <= size + slide.pad_behind
                       ? window.kernel
                       : divide_up(size + slide.pad_behind - start, window.dilation);
  }
};

struct Average {
  int64_t divisor(const Taps& taps) const {
    return counts_padding ? taps.padded_count : taps.count;
  }

  bool counts_padding = false;
};

using Slides = std::vector<Slide>;

// Combines the window's rows first, and then the columns of that one line.
struct RowPooling {
  const kernels::Kernels* kernels;
  Fold::Kind kind;
  Average average;
  Slides slides;
  ImageSize input;
  int64_t output_columns;

  DataType type() const {
    return kind == Fold::kLargestInt8 ? DataType::kInt8 : DataType::kFloat32;
  }

  // A window may lie in the padding alone.
  void fold(const Fold& job) const {
    if (job.terms > 0) {
      return kernels->fold(job);
    }
    for (int64_t i = 0; i < job.count; ++i) {
      store_element(type(), job.result, i,
                    kind == Fold::kSumOfFloats ? 0 : std::numeric_limits<float>::lowest());
    }
  }

  void run(const uint8_t* image, int64_t output_row, uint8_t* line, uint8_t* results) const {
    const int64_t pixel_bytes = input.channels * size_of(type());
    const int64_t row_bytes = input.columns * pixel_bytes;
    const Taps rows(slides[0], output_row, input.rows);
    fold({kind, image + (rows.count > 0 ? rows.first_position * row_bytes : 0),
          slides[0].window.dilation * row_bytes, rows.count, line, input.columns * input.channels});
    for (int64_t column = 0; column < output_columns; ++column, results += pixel_bytes) {
      const Taps columns(slides[1], column, input.columns);
      fold({kind, line + (columns.count > 0 ? columns.first_position * pixel_bytes : 0),
            slides[1].window.dilation * pixel_bytes, columns.count, results, input.channels});
      if (kind == Fold::kSumOfFloats) {
        Reals(reinterpret_cast<float*>(results), static_cast<Eigen::Index>(input.channels)) /=
            static_cast<float>(average.divisor(rows) * average.divisor(columns));
      }
    }
  }
};

// A signal is an image of one column.
void plan_by_rows(const Operation& operation, Slides slides, Fold::Kind kind,
                  Average average = {}) {
  Planner& planner = operation.planner();
  const auto with_columns = [](Shape shape) {
    shape.resize(kImageRank, 1);
    return shape;
  };
  slides.resize(2);
  Value input = planner.reshaped(operation.operand(0), with_columns(operation.input(0).shape));
  const Encoding encoding = kind == Fold::kLargestInt8 ? input.encoding : kRealValues;
  input = planner.in_encoding(planner.in_layout(input, Layout::kChannelsLast), encoding);
  const Value result =
      planner.temporary(with_columns(operation.output().shape), encoding, input.layout);
  const ImageSize from = ImageSize::of(input.shape);
  const ImageSize to = ImageSize::of(result.shape);
  const RowPooling pooling = {planner.cpu().kernels, kind, average, slides, from, to.columns};
  const int64_t size = size_of(encoding.type);
  planner.reserve_scratch(from.columns * from.channels * size);
  planner.emit({input, result}, [=](const Frame& frame) {
    frame.threads.run(input.shape[kBatchAxis] * to.rows, [&](int64_t task, int thread) {
      pooling.run(frame.at(input.buffer) + task / to.rows * from.count() * size, task % to.rows,
                  frame.scratch_of(thread),
                  frame.at(result.buffer) + task * to.columns * to.channels * size);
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
  const bool stays_int8 = operation.is_tuned() && stored.type == DataType::kInt8;
  plan_by_rows(operation, slides, stays_int8 ? Fold::kLargestInt8 : Fold::kLargestFloat);
  return Status::ok();
}

Status plan_average_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Slides slides, read_slides(operation));
  const Average average = {operation.attributes().flag("count_include_pad")};
  if (slides.size() > 2) {
    return plan_plainly(operation, slides, average, std::nullopt);
  }
  plan_by_rows(operation, slides, Fold::kSumOfFloats, average);
  return Status::ok();
}

Status plan_lp_pool(const Operation& operation) {
  ASSIGN_OR_RETURN(const Slides slides, read_slides(operation));
  return plan_plainly(operation, slides, {}, operation.attributes().real("p", 2));
}

}  // namespace

Status plan_mean_of_pixels(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  RETURN_IF_ERROR(operation.expect_shape({shape[kBatchAxis], shape[kChannelAxis], 1, 1}));
  plan_by_rows(operation, {{{shape[kRowAxis]}, 0, 1}, {{shape[kColumnAxis]}, 0, 1}},
               Fold::kSumOfFloats);
  return Status::ok();
}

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
