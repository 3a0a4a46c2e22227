// Operators that make or follow indices and coordinates.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "emulator/convolution/layer.h"
#include "emulator/operators.h"
#include "emulator/operators/along_axis.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

Result<Value> index_operand(const Operation& operation) {
  const DataType type = operation.input(1).type();
  if (type != DataType::kInt64 && type != DataType::kInt32) {
    return Status::invalid_model("its indices are {}", name_of(type));
  }
  return operation.planner().in_encoding(operation.operand(1, Layout::kRowMajor),
                                         {DataType::kInt64});
}

// An index as ONNX gives it, where -1 is the last. A wrong one fails the run.
int64_t checked_index(const Frame& frame, int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    frame.fail("an index lies outside its axis; check the inputs that it comes from");
    return 0;
  }
  return index < 0 ? index + size : index;
}

Status plan_gather(const Operation& operation) {
  const Value data = operation.operand(0, Layout::kRowMajor);
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), data.shape));
  ASSIGN_OR_RETURN(const Value indices, index_operand(operation));
  const AxisSplit split = AxisSplit::of(data, axis);
  if (operation.output().count() != split.outer * split.inner * indices.count()) {
    return operation.shape_mismatch();
  }
  const int64_t slice_bytes = split.inner * size_of(data.type());
  const Value result =
      operation.planner().temporary(operation.output().shape, data.encoding, Layout::kRowMajor);
  operation.planner().emit({data, indices, result}, [=](const Frame& frame) {
    uint8_t* target = frame.at(result.buffer);
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (int64_t i = 0; i < indices.count(); ++i, target += slice_bytes) {
        const int64_t index =
            checked_index(frame, frame.at<int64_t>(indices.buffer)[i], split.size);
        kernels::copy_small(target,
                            frame.at(data.buffer) + (outer * split.size + index) * slice_bytes,
                            slice_bytes);
      }
    }
  });
  operation.define(result);
  return Status::ok();
}

Status plan_gather_elements(const Operation& operation) {
  const Value data = operation.operand(0, Layout::kRowMajor);
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), data.shape));
  ASSIGN_OR_RETURN(const Value indices, index_operand(operation));
  RETURN_IF_ERROR(operation.expect_shape(indices.shape));
  Shape covered = indices.shape;
  if (covered.size() == data.shape.size()) {
    covered[axis] = data.shape[axis];
  }
  if (!std::equal(covered.begin(), covered.end(), data.shape.begin(), data.shape.end(),
                  std::less_equal<>())) {
    return operation.shape_mismatch();
  }
  const int64_t size = size_of(data.type());
  const Value result = operation.planner().temporary(indices.shape, data.encoding, data.layout);
  operation.planner().emit(
      {data, indices, result}, [=, strides = data.strides()](const Frame& frame) {
        for (int64_t i = 0; i < indices.count(); ++i) {
          const int64_t chosen =
              checked_index(frame, frame.at<int64_t>(indices.buffer)[i], data.shape[axis]);
          int64_t position = 0;
          int64_t rest = i;
          for (size_t each = strides.size(); each-- > 0; rest /= indices.shape[each]) {
            position += (each == axis ? chosen : rest % indices.shape[each]) * strides[each];
          }
          kernels::copy_small(frame.at(result.buffer) + i * size,
                              frame.at(data.buffer) + position * size, size);
        }
      });
  operation.define(result);
  return Status::ok();
}

// Always sorted, and of equal values the first comes first. Either result may be unused.
Status plan_top_k(const Operation& operation) {
  const std::vector<TensorId>& results = operation.node().outputs;
  const Value data = operation.real_operand(0, Layout::kRowMajor);
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", -1), data.shape));
  ASSIGN_OR_RETURN(const std::vector<int64_t> counts, operation.constant_integers(1));
  if (results.size() != 2 || counts.size() != 1 || counts[0] < 1 || counts[0] > data.shape[axis]) {
    return operation.shape_mismatch();
  }
  const int64_t count = counts[0];
  const float sign = operation.attributes().integer("largest", 1) != 0 ? -1 : 1;
  const AxisSplit split = AxisSplit::of(data, axis);
  Shape shape = data.shape;
  shape[axis] = count;
  Planner& planner = operation.planner();
  const Value values = planner.temporary(shape, kRealValues, Layout::kRowMajor);
  const Value indices = planner.temporary(shape, {DataType::kInt64}, Layout::kRowMajor);
  planner.reserve_scratch(split.size * kSizeOf<int64_t>);
  planner.emit({data, values, indices}, [=](const Frame& frame) {
    frame.threads.run(split.outer * split.inner, [&](int64_t line, int thread) {
      const auto position = [&](int64_t index, int64_t size) {
        return (line / split.inner * size + index) * split.inner + line % split.inner;
      };
      const auto key = [&](int64_t index) {
        const float value = frame.at<float>(data.buffer)[position(index, split.size)];
        return std::pair(std::isnan(value) ? HUGE_VALF : sign * value, index);
      };
      auto* order = reinterpret_cast<int64_t*>(frame.scratch_of(thread));
      std::iota(order, order + split.size, 0);
      std::partial_sort(order, order + count, order + split.size,
                        [&](int64_t left, int64_t right) { return key(left) < key(right); });
      for (int64_t rank = 0; rank < count; ++rank) {
        frame.at<int64_t>(indices.buffer)[position(rank, count)] = order[rank];
        frame.at<float>(values.buffer)[position(rank, count)] =
            frame.at<float>(data.buffer)[position(order[rank], split.size)];
      }
    });
  });
  for (size_t number = 0; number < results.size(); ++number) {
    if (results[number] == kNoTensor) {
      continue;
    }
    if (operation.output(number).shape != shape) {
      return operation.shape_mismatch();
    }
    operation.define(number == 0 ? values : indices, number);
  }
  return Status::ok();
}

// Adds the image's value at a point between pixels to `result`. Outside, the image is 0.
void add_sample(const float* image, ImageSize size, float x, float y, float* result) {
  for (const float row : {std::floor(y), std::floor(y) + 1}) {
    for (const float column : {std::floor(x), std::floor(x) + 1}) {
      if (!(row >= 0 && row < static_cast<double>(size.rows) && column >= 0 &&
            column < static_cast<double>(size.columns))) {
        continue;
      }
      const float weight = (1 - std::abs(y - row)) * (1 - std::abs(x - column));
      const int64_t pixel = static_cast<int64_t>(row) * size.columns + static_cast<int64_t>(column);
      for (int64_t channel = 0; channel < size.channels; ++channel) {
        result[channel] += weight * image[pixel * size.channels + channel];
      }
    }
  }
}

Status plan_grid_sample(const Operation& operation) {
  const std::string mode = operation.attributes().text("mode", "bilinear");
  const std::string padding = operation.attributes().text("padding_mode", "zeros");
  if ((mode != "bilinear" && mode != "linear") || padding != "zeros") {
    return Status::unsupported("the mode '{}' with the padding '{}' is not implemented", mode,
                               padding);
  }
  const Value image = operation.real_operand(0, Layout::kChannelsLast);
  const Value grid = operation.real_operand(1, Layout::kRowMajor);
  if (!is_image(image.shape) || !is_image(grid.shape) || grid.shape.back() != 2 ||
      grid.shape[kBatchAxis] != image.shape[kBatchAxis]) {
    return operation.shape_mismatch();
  }
  const ImageSize size = ImageSize::of(image.shape);
  RETURN_IF_ERROR(
      operation.expect_shape({grid.shape[0], size.channels, grid.shape[1], grid.shape[2]}));
  // The grid's -1 and 1 are the centres of the outer pixels, or their outer edges.
  const int64_t inset = operation.attributes().integer("align_corners", 0) != 0 ? 1 : 0;
  const auto position = [inset](float coordinate, int64_t pixels) {
    return (coordinate * static_cast<float>(pixels - inset) + static_cast<float>(pixels - 1)) / 2;
  };
  const Value result = operation.real_result(Layout::kChannelsLast);
  operation.planner().emit({image, grid, result}, [=](const Frame& frame) {
    const int64_t points = grid.shape[1] * grid.shape[2];
    std::fill_n(frame.at<float>(result.buffer), result.count(), 0.0F);
    for (int64_t point = 0; point < grid.shape[kBatchAxis] * points; ++point) {
      const float* xy = frame.at<float>(grid.buffer) + 2 * point;
      add_sample(frame.at<float>(image.buffer) + point / points * size.count(), size,
                 position(xy[0], size.columns), position(xy[1], size.rows),
                 frame.at<float>(result.buffer) + point * size.channels);
    }
  });
  operation.define(result);
  return Status::ok();
}

}  // namespace

OperatorTable indexing_operators() {
  return {
      {"Gather", 2, plan_gather, Computes::kAnyType},
      {"GatherElements", 2, plan_gather_elements, Computes::kAnyType},
      {"GridSample", 2, plan_grid_sample},
      {"TopK", 2, plan_top_k, Computes::kIndicesOfReals},
  };
}

}  // namespace outcrop::emulator
