// Matrix products, and attention.
#include <algorithm>

#include "base/arithmetic.h"
#include "emulator/convolution/emit.h"
#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"
#include "emulator/operators/grouping.h"
#include "emulator/operators/products.h"
#include "emulator/operators/walk.h"
#include "model/einsum.h"

namespace outcrop::emulator {
namespace {

// Rows times a constant matrix are a 1x1 convolution, for which there are tuned kernels.
// `rows` is 2-D, and the matrix is the second operand.
Result<Value> emit_dense_layer(const Operation& operation, const Value& rows, bool is_transposed,
                               std::vector<double> biases, Encoding encoding) {
  Planner& planner = operation.planner();
  const int64_t depth = rows.shape[1];
  const auto outputs = static_cast<int64_t>(biases.size());
  RealLayer layer;
  layer.output = {1, outputs, rows.shape[0], 1};
  const auto start_of = [=](int64_t column) { return is_transposed ? column * depth : column; };
  layer.weights =
      kernels_in(operation.input(1), outputs, {start_of, 1, 0, depth, is_transposed ? 1 : outputs});
  layer.biases = std::move(biases);
  layer.steps = operation.input(1).steps;
  layer.bounds = operation.node().function.activation.bounds;
  const Value image = {
      rows.buffer, {1, depth, rows.shape[0], 1}, rows.encoding, Layout::kChannelsLast};
  ASSIGN_OR_RETURN(const Value result, emit_real_layer(planner, std::move(layer), image, encoding));
  return Value{result.buffer, {rows.shape[0], outputs}, encoding, Layout::kRowMajor};
}

// The operands as float32, with their leading axes repeated to `batch`.
Matrices batched(const Operation& operation, size_t number, const Shape& own, Shape batch) {
  Planner& planner = operation.planner();
  const Value value = planner.reshaped(operation.real_operand(number, Layout::kRowMajor), own);
  batch.insert(batch.end(), own.end() - 2, own.end());
  return {value.count() == element_count(batch) ? value
                                                : planner.repeated(value, batch, Layout::kRowMajor),
          own[own.size() - 2], own.back()};
}

// A vector is a matrix of one row on the left, and of one column on the right.
Status plan_matmul(const Operation& operation) {
  Planner& planner = operation.planner();
  Shape left = operation.input(0).shape;
  Shape right = operation.input(1).shape;
  left.insert(left.begin(), left.size() < 2 ? 2 - left.size() : 0, 1);
  right.resize(std::max<size_t>(right.size(), 2), 1);
  const int64_t depth = left.back();
  const std::optional<Shape> batch =
      broadcast_together({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  if (!batch || right[right.size() - 2] != depth) {
    return operation.shape_mismatch();
  }
  Shape shape = *batch;
  shape.insert(shape.end(), {left[left.size() - 2], right.back()});
  if (!is_within(shape, operation.output().count())) {
    return operation.shape_mismatch();
  }
  if (operation.is_tuned() && operation.input(1).is_constant &&
      operation.input(1).count() == depth * right.back()) {
    const Value rows = planner.reshaped(operation.as_reals(operation.operand(0, Layout::kRowMajor)),
                                        {element_count(left) / depth, depth});
    ASSIGN_OR_RETURN(const Value result,
                     emit_dense_layer(operation, rows, false, std::vector<double>(right.back()),
                                      operation.real_encoding()));
    return operation.define_if_wanted(planner.reshaped(result, shape), 0);
  }
  const Matrices rows = batched(operation, 0, left, *batch);
  const Matrices columns = batched(operation, 1, right, *batch);
  const Value result = planner.temporary(shape, kRealValues, Layout::kRowMajor);
  RETURN_IF_ERROR(emit_product(planner, rows, columns, {result, rows.rows, columns.columns}));
  return operation.define_if_wanted(
      planner.transform(result, operation.bounding(), operation.real_encoding()), 0);
}

// An operand of a Gemm, row-major and turned as its attribute says.
Value gemm_operand(const Operation& operation, size_t number) {
  Value value = operation.operand(number, Layout::kRowMajor);
  if (!operation.attributes().flag(number == 0 ? "transA" : "transB")) {
    return value;
  }
  return operation.planner().gather({value.shape[1], value.shape[0]}, value,
                                    {0, {1, value.shape[1]}}, value.layout);
}

// alpha * A * B + beta * C
Status plan_gemm(const Operation& operation) {
  enum Operand : size_t { kA, kB, kC };
  Planner& planner = operation.planner();
  const Shape& shape = operation.output().shape;
  const Shape& b = operation.input(kB).shape;
  const bool is_transposed = operation.attributes().flag("transB");
  if (operation.input(kA).shape.size() != 2 || b.size() != 2) {
    return operation.shape_mismatch();
  }
  const Value rows = gemm_operand(operation, kA);
  const int64_t depth = rows.shape[1];
  if (depth != b[is_transposed ? 1 : 0] ||
      shape != Shape{rows.shape[0], b[is_transposed ? 0 : 1]}) {
    return operation.shape_mismatch();
  }
  const auto alpha = static_cast<float>(operation.attributes().real("alpha", 1));
  const auto beta = static_cast<float>(operation.attributes().real("beta", 1));
  const bool has_c = operation.has_input(kC);
  if (operation.is_tuned() && operation.are_constant({kB, kC}) && alpha == 1 && beta == 1 &&
      (!has_c || (operation.input(kC).count() == shape[1] &&
                  is_broadcastable(operation.input(kC).shape, {1, shape[1]})))) {
    std::vector<double> biases =
        has_c ? operation.input(kC).real_values() : std::vector<double>(shape[1]);
    ASSIGN_OR_RETURN(const Value result,
                     emit_dense_layer(operation, rows, is_transposed, std::move(biases),
                                      operation.real_encoding()));
    operation.define(result);
    return Status::ok();
  }
  const Matrices left = {planner.in_encoding(rows, kRealValues), shape[0], depth};
  const Matrices right = {planner.in_encoding(gemm_operand(operation, kB), kRealValues), depth,
                          shape[1]};
  const Value product = operation.real_result(Layout::kRowMajor);
  RETURN_IF_ERROR(emit_product(planner, left, right, {product, shape[0], shape[1]}));
  ASSIGN_OR_RETURN(const Value addend,
                   has_c ? operation.broadcast_operand(kC, product.layout)
                         : planner.repeated(planner.scalar(0, kRealValues), shape, product.layout));
  plan_elementwise(operation, product, addend,
                   [=](Reals& x, const Reals& y) { x = alpha * x + beta * y; });
  return Status::ok();
}

Status plan_einsum(const Operation& operation) {
  std::vector<Value> values;
  std::vector<Shape> shapes;
  for (size_t number = 0; operation.has_input(number); ++number) {
    shapes.push_back(values.emplace_back(operation.real_operand(number, Layout::kRowMajor)).shape);
  }
  ASSIGN_OR_RETURN(const Contraction loops,
                   parse_einsum(operation.attributes().text("equation"), shapes));
  if (loops.summed.size() > kMaxRank || !is_within(loops.summed, INT32_MAX)) {
    return Status::unsupported("it sums over {}, which is too much", to_string(loops.summed));
  }
  RETURN_IF_ERROR(operation.expect_shape(loops.kept));
  const Value result = values.emplace_back(operation.real_result(Layout::kRowMajor));
  operation.planner().emit(values, [=](const Frame& frame) {
    frame.threads.run(result.count(), [&](int64_t position, int /*thread*/) {
      const Index outer = index_at(position, loops.kept);
      Index inner{};
      double sum = 0;
      do {
        double term = 1;
        for (size_t number = 0; number < shapes.size(); ++number) {
          term *= frame.at<float>(
              values[number].buffer)[position_of(outer, loops.kept_strides[number]) +
                                     position_of(inner, loops.summed_strides[number])];
        }
        sum += term;
      } while (advance(inner, loops.summed));
      frame.at<float>(result.buffer)[position] = static_cast<float>(sum);
    });
  });
  operation.define(result);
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
  RETURN_IF_ERROR(emit_product(operation.planner(), left, right, result));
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

// A few queries at a time, so that the scores of all pairs never exist at once.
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
  ASSIGN_OR_RETURN(const Factors by_keys, Factors::pack(planner, keys));
  ASSIGN_OR_RETURN(const Factors by_values, Factors::pack(planner, values));
  planner.reserve_scratch(by_keys.product_bytes() + by_values.product_bytes());
  const auto attend = [=, kernels = planner.cpu().kernels](const Frame& frame) {
    for_row_tiles(frame, queries, [&](int64_t sample, int64_t first, int64_t count, float* scores) {
      float* mixed = scores + by_keys.product_bytes() / kSizeOf<float>;
      by_keys.multiply(frame, sample, queries.row(frame, sample, first), count, scores);
      Reals(scores, static_cast<Eigen::Index>(count * keys.columns)) *= scale;
      apply_softmax(*kernels, {scores, keys.columns, count, 0});
      by_values.multiply(frame, sample, scores, count, mixed);
      std::copy_n(mixed, count * result.columns, result.row(frame, sample, first));
    });
  };
  planner.emit({queries.value, by_keys.value(), by_values.value(), result.value}, attend);
  operation.define(result.value);
  return Status::ok();
}

}  // namespace

OperatorTable matrix_operators() {
  return {
      {"Einsum", 1, plan_einsum, Computes::kRealsOrIntegers, "equation", kNotForNpu},
      {"Gemm", 2, plan_gemm, Computes::kReals, "alpha beta transA transB", kNotForNpu},
      {"MatMul", 2, plan_matmul, Computes::kRealsOrIntegers},
      {"exMatMul", 2, plan_channel_matmul},
      {"exSDPAttention", 3, plan_attention, Computes::kReals, "scale"},
  };
}

}  // namespace outcrop::emulator
