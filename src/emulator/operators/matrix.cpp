// Products of two activations, and attention.
#include <Eigen/Core>

#include "base/arithmetic.h"
#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"

namespace outcrop::emulator {
namespace {

using Matrix = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

// A value in memory as row-major matrices.
struct Matrices {
  Value value;
  int64_t rows;
  int64_t columns;

  Matrix at(const Frame& frame, int64_t number) const {
    return {frame.at<float>(value.buffer) + number * rows * columns,
            static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(columns)};
  }
  // Counting through all matrices.
  Matrix row(const Frame& frame, int64_t number) const {
    return {frame.at<float>(value.buffer) + number * columns, 1,
            static_cast<Eigen::Index>(columns)};
  }
};

// Row by row, since Eigen's product of whole matrices would allocate.
void emit_product(Planner& planner, const Matrices& left, const Matrices& right,
                  const Matrices& result) {
  planner.emit({left.value, right.value, result.value}, [=](const Frame& frame) {
    frame.threads.run(result.value.count() / result.columns, [&](int64_t row, int /*thread*/) {
      result.row(frame, row).row(0).noalias() =
          left.row(frame, row).row(0) * right.at(frame, row / result.rows);
    });
  });
}

// The operand as float32, with its leading axes repeated to the result's.
Result<Matrices> batched_operand(const Operation& operation, size_t number) {
  const Value value = operation.real_operand(number, Layout::kRowMajor);
  Shape shape = operation.output().shape;
  if (shape.size() < 2 || value.shape.size() < 2) {
    return Status::unsupported("a product with a vector is not implemented");
  }
  std::copy_n(value.shape.rbegin(), 2, shape.rbegin());
  if (!is_broadcastable(value.shape, shape)) {
    return operation.shape_mismatch();
  }
  const View repeated = {0, broadcast_strides(value.shape, value.strides(), shape)};
  return Matrices{value.count() == element_count(shape)
                      ? value
                      : operation.planner().gather(shape, value, repeated, Layout::kRowMajor),
                  shape[shape.size() - 2], shape.back()};
}

Status plan_matmul(const Operation& operation) {
  ASSIGN_OR_RETURN(const Matrices left, batched_operand(operation, 0));
  ASSIGN_OR_RETURN(const Matrices right, batched_operand(operation, 1));
  const Value result = operation.real_result(Layout::kRowMajor);
  if (left.columns != right.rows || result.shape[result.shape.size() - 2] != left.rows ||
      result.shape.back() != right.columns) {
    return operation.shape_mismatch();
  }
  emit_product(operation.planner(), left, right, {result, left.rows, right.columns});
  operation.define(
      operation.planner().transform(result, operation.bounding(), operation.output().encoding));
  return Status::ok();
}

// The vendor keeps a matrix as an image of one row, [batch, channels, 1, positions].
bool are_sequences(const Operation& operation, size_t operand_count) {
  const Shape& result = operation.output().shape;
  bool are_all = is_image(result) && result[kRowAxis] == 1;
  for (size_t number = 0; are_all && number < operand_count; ++number) {
    const Shape& shape = operation.input(number).shape;
    are_all = is_image(shape) && shape[kRowAxis] == 1 && shape[kBatchAxis] == result[kBatchAxis];
  }
  return are_all;
}

Matrices by_channel(const Value& value) {
  return {value, value.shape[kChannelAxis], value.shape[kColumnAxis]};
}

Matrices by_position(const Value& value) {
  return {value, value.shape[kColumnAxis], value.shape[kChannelAxis]};
}

// [B, K, 1, M] and [B, K, 1, N] give [B, M, 1, N].
Status plan_channel_matmul(const Operation& operation) {
  constexpr size_t kFactor = 2;
  if (!are_sequences(operation, 2)) {
    return operation.shape_mismatch();
  }
  const Matrices left = by_position(operation.real_operand(0, Layout::kChannelsLast));
  const Matrices right = by_channel(operation.real_operand(1, Layout::kRowMajor));
  const Matrices result = by_channel(operation.real_result(Layout::kRowMajor));
  if (left.columns != right.rows || result.rows != left.rows || result.columns != right.columns) {
    return operation.shape_mismatch();
  }
  emit_product(operation.planner(), left, right, result);
  if (!operation.has_input(kFactor)) {
    operation.define(result.value);
    return Status::ok();
  }
  if (const std::string use = operation.attributes().text("c_type"); use != "mul") {
    return Status::unsupported("the c_type '{}' is not implemented", use);
  }
  ASSIGN_OR_RETURN(const Value factor, operation.broadcast_operand(kFactor, Layout::kRowMajor));
  plan_elementwise(operation, result.value, factor, [](Reals& x, const Reals& y) { x *= y; });
  return Status::ok();
}

// Each query in turn, so that the scores of all pairs never exist at once.
Status plan_attention(const Operation& operation) {
  enum Operand : size_t { kQueries, kKeys, kValues, kMask };
  if (operation.has_input(kMask) || !operation.attributes().has("scale") ||
      operation.attributes().integer("is_causal", 0) != 0) {
    return Status::unsupported("attention with a mask, or without a scale, is not implemented");
  }
  if (!are_sequences(operation, kMask)) {
    return operation.shape_mismatch();
  }
  const Matrices queries = by_position(operation.real_operand(kQueries, Layout::kChannelsLast));
  const Matrices keys = by_channel(operation.real_operand(kKeys, Layout::kRowMajor));
  const Matrices values = by_position(operation.real_operand(kValues, Layout::kChannelsLast));
  const Matrices result = by_position(operation.real_result(Layout::kChannelsLast));
  if (queries.columns != keys.rows || keys.columns != values.rows || result.rows != queries.rows ||
      result.columns != values.columns) {
    return operation.shape_mismatch();
  }
  const auto scale = static_cast<float>(operation.attributes().real("scale", 1));
  Planner& planner = operation.planner();
  planner.reserve_scratch(keys.columns * kSizeOf<float>);
  planner.emit({queries.value, keys.value, values.value, result.value}, [=](const Frame& frame) {
    frame.threads.run(result.value.count() / result.columns, [&](int64_t query, int thread) {
      const int64_t sample = query / result.rows;
      Eigen::Map<Eigen::RowVectorXf> weights(reinterpret_cast<float*>(frame.scratch_of(thread)),
                                             static_cast<Eigen::Index>(keys.columns));
      weights.noalias() = queries.row(frame, query).row(0) * keys.at(frame, sample);
      weights *= scale;
      weights = (weights.array() - weights.maxCoeff()).exp();
      weights /= weights.sum();
      result.row(frame, query).row(0).noalias() = weights * values.at(frame, sample);
    });
  });
  operation.define(result.value);
  return Status::ok();
}

}  // namespace

OperatorTable matrix_operators() {
  return {
      {"MatMul", 2, plan_matmul},
      {"exMatMul", 2, plan_channel_matmul},
      {"exSDPAttention", 3, plan_attention},
  };
}

}  // namespace outcrop::emulator
