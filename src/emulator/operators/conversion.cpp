// Operators that change how values are stored.
#include <algorithm>
#include <cmath>

#include "emulator/operators.h"
#include "emulator/operators/walk.h"

namespace outcrop::emulator {
namespace {

Status plan_identity(const Operation& operation) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  operation.define(operation.operand(0));
  return Status::ok();
}

// Outside training it drops nothing.
Status plan_dropout(const Operation& operation) {
  constexpr size_t kTrainingMode = 2;
  const Result<double> trains = operation.constant_real(kTrainingMode, 0);
  if (!trains.is_ok() || trains.value() != 0) {
    return Status::unsupported("training is not implemented");
  }
  Planner& planner = operation.planner();
  if (operation.has_output(1)) {
    const Value kept = planner.scalar(1, operation.output(1).encoding);
    operation.define(planner.repeated(kept, operation.output(1).shape, Layout::kRowMajor), 1);
  }
  return plan_identity(operation);
}

// The result's type is in the graph. A conversion would round and saturate, where ONNX cuts off.
Status plan_cast(const Operation& operation) {
  const Encoding target = operation.output().encoding;
  if (!operation.holds_integers(target) || operation.input(0).encoding == target) {
    return plan_identity(operation);
  }
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  Planner& planner = operation.planner();
  const bool is_whole = operation.holds_integers(operation.input(0).encoding);
  const Value input =
      is_whole ? operation.operand(0) : planner.in_encoding(operation.operand(0), kRealValues);
  const Value result = planner.temporary(input.shape, target, input.layout);
  planner.emit({input, result}, [=](const Frame& frame) {
    const uint8_t* source = frame.at(input.buffer);
    for (int64_t i = 0, count = input.count(); i < count; ++i) {
      if (is_whole) {
        store_wrapped(target.type, frame.at(result.buffer), i,
                      load_integer(input.type(), source, i));
      } else {
        store_cast(target.type, frame.at(result.buffer), i, load_element(input.type(), source, i));
      }
    }
  });
  operation.define(result);
  return Status::ok();
}

// ---- Quantisation whose parameters are operands. The reader has folded the usual kind.

// Which of the scales an element has: the only one, that of its slice, or that of its block.
struct ScaleMap {
  Strides strides;
  size_t axis = 0;
  int64_t block = 1;

  int64_t position_for(Index index) const {
    index[axis] /= block;
    return position_of(index, strides);
  }
};

Result<ScaleMap> map_scales(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  const Shape& scales = operation.input(1).shape;
  const int64_t block = operation.attributes().integer("block_size", 0);
  ScaleMap map;
  if (element_count(scales) == 1) {
    return map;
  }
  ASSIGN_OR_RETURN(map.axis, operation.axis(1));
  Shape expected = {shape[map.axis]};
  map.strides.assign(map.axis + 1, 0);
  map.strides[map.axis] = 1;
  if (block > 0) {
    expected = shape;
    expected[map.axis] = (shape[map.axis] - 1) / block + 1;
    map = {strides_of(expected, Layout::kRowMajor), map.axis, block};
  }
  return scales == expected ? Result<ScaleMap>(map) : operation.shape_mismatch();
}

template <bool kQuantizes>
Status plan_rescaling(const Operation& operation) {
  enum Operand : size_t { kValues, kScales, kZeroPoints };
  RETURN_IF_ERROR(operation.expect_shape(operation.input(kValues).shape));
  ASSIGN_OR_RETURN(const ScaleMap map, map_scales(operation));
  Planner& planner = operation.planner();
  const Value input = kQuantizes ? operation.real_operand(kValues, Layout::kRowMajor)
                                 : operation.operand(kValues, Layout::kRowMajor);
  const Value scales = operation.real_operand(kScales, Layout::kRowMajor);
  const Value zeros =
      operation.has_input(kZeroPoints)
          ? operation.real_operand(kZeroPoints, Layout::kRowMajor)
          : planner.repeated(planner.scalar(0, kRealValues), scales.shape, Layout::kRowMajor);
  if (zeros.count() != scales.count()) {
    return operation.shape_mismatch();
  }
  const Value result = planner.temporary(
      input.shape, kQuantizes ? operation.output().encoding : kRealValues, Layout::kRowMajor);
  planner.emit({input, scales, zeros, result}, [=](const Frame& frame) {
    Index index{};
    for (int64_t i = 0, count = input.count(); i < count; ++i, advance(index, input.shape)) {
      const auto value = static_cast<float>(load_element(input.type(), frame.at(input.buffer), i));
      const float scale = frame.at<float>(scales.buffer)[map.position_for(index)];
      const float zero = frame.at<float>(zeros.buffer)[map.position_for(index)];
      store_element(result.type(), frame.at(result.buffer), i,
                    kQuantizes ? std::nearbyint(value / scale) + zero : (value - zero) * scale);
    }
  });
  operation.define(result);
  return Status::ok();
}

// To uint8, over the range of the values and 0. The results are those, the scale and the zero
// point.
Status plan_dynamic_quantization(const Operation& operation) {
  Planner& planner = operation.planner();
  const Value input = operation.real_operand(0, Layout::kRowMajor);
  const Value steps = planner.temporary(input.shape, {DataType::kUInt8}, Layout::kRowMajor);
  const Value scale = planner.temporary({}, kRealValues, Layout::kRowMajor);
  const Value zero_point = planner.temporary({}, steps.encoding, Layout::kRowMajor);
  planner.emit({input, steps, scale, zero_point}, [=](const Frame& frame) {
    const float* values = frame.at<float>(input.buffer);
    const int64_t count = input.count();
    const auto [smallest, largest] = std::minmax_element(values, values + count);
    const float low = std::min(*smallest, 0.0F);
    const float range = std::max(*largest, 0.0F) - low;
    const float step = range == 0 ? 1 : range / UINT8_MAX;
    const float zero = std::nearbyint(-low / step);
    *frame.at<float>(scale.buffer) = step;
    store_element(steps.type(), frame.at(zero_point.buffer), 0, zero);
    for (int64_t i = 0; i < count; ++i) {
      store_element(steps.type(), frame.at(steps.buffer), i,
                    std::nearbyint(values[i] / step) + zero);
    }
  });
  RETURN_IF_ERROR(operation.define_if_wanted(steps, 0));
  RETURN_IF_ERROR(operation.define_if_wanted(scale, 1));
  return operation.define_if_wanted(zero_point, 2);
}

}  // namespace

OperatorTable conversion_operators() {
  return {
      {"Cast", 1, plan_cast, Computes::kAnyType},
      {"DequantizeLinear", 2, plan_rescaling<false>, Computes::kIntegers, "axis block_size",
       kNotForNpu},
      {"Dropout", 1, plan_dropout},
      {"DynamicQuantizeLinear", 1, plan_dynamic_quantization, Computes::kReals, "", kNotForNpu},
      {"Identity", 1, plan_identity, Computes::kAnyType},
      {"QuantizeLinear", 2, plan_rescaling<true>, Computes::kRealsOrIntegers, "axis block_size",
       kNotForNpu},
      {"exDataConvert", 1, plan_identity, Computes::kAnyType},
  };
}

}  // namespace outcrop::emulator
