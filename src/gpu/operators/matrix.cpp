// Matrix products. Each is a convolution without a window: the rows are its pixels, and the
// matrices of a batch its groups.
#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "gpu/fusion.h"
#include "gpu/kernels/convolve.h"
#include "gpu/kernels/map.h"
#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

// [matrices, rows, depth] times [matrices, depth, columns]. The result has as many elements.
void emit_product(const Operation& operation, const Value& left, const Value& right,
                  Finish finish) {
  Planner& planner = operation.planner();
  const Shape& shape = operation.output().shape;
  const int64_t matrices = left.shape[0];
  const int64_t rows = left.shape[1];
  const int64_t columns = right.shape[2];
  const auto as_pixels = [&](const Value& value) {
    return planner.reshaped(value, {1, 1, matrices, rows, value.count() / (matrices * rows)})
        .transposed({0, 1, 3, 2, 4});
  };
  const bool ends_in_columns = !shape.empty() && shape.back() == columns;
  const TensorId id = ends_in_columns ? fuse_followers(operation, shape.size() - 1, finish)
                                      : fuse_limits(operation, finish.activation.bounds);
  if (finish.addend) {
    finish.addend = planner.dense(*finish.addend, row_major(shape));
  }
  Layer layer;
  layer.input = as_pixels(as_layer_input(planner, left, row_major(left.shape)));
  layer.filter = planner.reshaped(right, {matrices, 1, 1, right.shape[1], columns});
  layer.has_channels_in_groups = false;
  const Value result = planner.room_for(id, row_major(shape));
  emit_layer(planner, std::move(layer), finish, as_pixels(result));
  planner.define(id, result);
}

Shape without_ones(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

Shape joined(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

// A vector is a matrix of one row on the left, and of one column on the right.
Status plan_matmul(const Operation& operation) {
  Planner& planner = operation.planner();
  Shape left = operation.input(0).shape;
  Shape right = operation.input(1).shape;
  left.insert(left.begin(), left.size() < 2 ? 2 - left.size() : 0, 1);
  right.resize(std::max<size_t>(right.size(), 2), 1);
  const int64_t rows = left[left.size() - 2];
  const int64_t depth = left.back();
  const int64_t columns = right.back();
  const std::optional<Shape> batch =
      broadcast_together({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  if (!batch || right[right.size() - 2] != depth ||
      without_ones(joined(*batch, rows, columns)) != without_ones(operation.output().shape)) {
    return operation.shape_mismatch();
  }
  Value a = planner.reshaped(operation.operand(0), left).repeated(joined(*batch, rows, depth));
  Value b = planner.reshaped(operation.operand(1), right);
  // With one matrix on the right, all rows on the left make one matrix too.
  if (b.count() > depth * columns) {
    b = b.repeated(joined(*batch, depth, columns));
  }
  if (!is_within(a.shape, kMostElements) || !is_within(b.shape, kMostElements)) {
    return Status::unsupported("its operands are too large once they are broadcast");
  }
  const int64_t matrices = b.count() / (depth * columns);
  a = planner.reshaped(a, {matrices, a.count() / (matrices * depth), depth});
  b = planner.reshaped(b, {matrices, depth, columns});
  Finish finish = Finish::identity(columns);
  finish.activation.bounds = operation.bounds();
  emit_product(operation, a, b, std::move(finish));
  return Status::ok();
}

// beta * C, as the finish's shifts if it is a constant row.
Status add_gemm_term(const Operation& operation, size_t number, Finish& finish) {
  Planner& planner = operation.planner();
  const Tensor& term = operation.input(number);
  const auto beta = static_cast<float>(operation.attributes().real("beta", 1));
  if (term.is_constant && is_broadcastable(term.shape, {1, operation.output().shape[1]})) {
    const std::vector<double> values = term.real_values();
    for (size_t column = 0; column < finish.shifts.size(); ++column) {
      finish.shifts[column] = beta * values[column % values.size()];
    }
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Value addend, operation.broadcast_operand(number));
  finish.addend = addend;
  if (beta != 1) {
    const Value factor = planner.borrow({&beta, kSizeOf<float>}, {}, kRealValues);
    const Value scaled = planner.temporary(addend.shape, kRealValues, row_major(addend.shape));
    emit_map(planner, {combination_named("Mul")}, addend, factor.repeated(addend.shape), scaled);
    finish.addend = scaled;
  }
  return Status::ok();
}

// alpha * A * B + beta * C
Status plan_gemm(const Operation& operation) {
  enum Operand : size_t { kA, kB, kC };
  if (operation.input(kA).shape.size() != 2 || operation.input(kB).shape.size() != 2) {
    return operation.shape_mismatch();
  }
  const auto matrix = [&](Operand number, std::string_view turns) {
    const Value value = operation.operand(number);
    const Value turned = operation.attributes().flag(turns) ? value.transposed({1, 0}) : value;
    return turned.repeated({1, turned.shape[0], turned.shape[1]});
  };
  const Value a = matrix(kA, "transA");
  const Value b = matrix(kB, "transB");
  if (a.shape[2] != b.shape[1] || operation.output().shape != Shape{a.shape[1], b.shape[2]}) {
    return operation.shape_mismatch();
  }
  Finish finish = Finish::identity(b.shape[2]);
  finish.scales.assign(finish.scales.size(), operation.attributes().real("alpha", 1));
  finish.activation.bounds = operation.bounds();
  if (operation.has_input(kC)) {
    RETURN_IF_ERROR(add_gemm_term(operation, kC, finish));
  }
  emit_product(operation, a, b, std::move(finish));
  return Status::ok();
}

}  // namespace

OperatorTable matrix_operators() {
  return {
      {"Gemm", plan_gemm, 2, kAllOperands, "alpha beta transA transB", kTakesBounds | kNotForNpu},
      {"MatMul", plan_matmul, 2, 2, "", kTakesBounds},
  };
}

}  // namespace outcrop::gpu
