#include "model/onnx/shapes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "model/einsum.h"
#include "model/onnx/constants.h"

namespace outcrop::onnx {
namespace {

// ---- Types

Result<DataType> truth(const Site& /*site*/) { return DataType::kBool; }
Result<DataType> indices(const Site& /*site*/) { return DataType::kInt64; }
Result<DataType> of_second(const Site& site) { return site.operand(1).type(); }
Result<DataType> cast(const Site& site) { return element_type(site.attributes().integer("to", 0)); }

template <DataType kOthers>
Result<DataType> first_and(const Site& site) {
  return site.result == 0 ? site.operand(0).type() : kOthers;
}

Result<DataType> of_dtype(const Site& site) {
  return element_type(site.attributes().integer("dtype", onnx_number_of(site.operand(0).type())));
}

Result<DataType> quantized(const Site& site) {
  constexpr size_t kZeroPoint = 2;
  const int64_t asked = site.attributes().integer("output_dtype", 0);
  if (site.has(kZeroPoint)) {
    return site.operand(kZeroPoint).type();
  }
  return asked == 0 ? DataType::kUInt8 : element_type(asked);
}

// The values, their scale and their zero point.
Result<DataType> dynamically_quantized(const Site& site) {
  return site.result == 1 ? DataType::kFloat32 : DataType::kUInt8;
}

// ---- Shapes

Result<Shape> same(const Site& site) { return site.shape(); }
Result<Shape> scalar(const Site& /*site*/) { return Shape(); }
Result<Shape> same_then_scalars(const Site& site) {
  return site.result == 0 ? site.shape() : Shape();
}

Result<Shape> broadcast(const Site& site) {
  std::optional<Shape> shape = Shape();
  for (size_t number = 0; shape && number < site.operand_count(); ++number) {
    shape = site.has(number) ? broadcast_together(*shape, site.shape(number)) : std::nullopt;
  }
  return shape ? Result<Shape>(*shape) : site.mismatch();
}

Result<Shape> reduced_along(const Site& site, const std::vector<int64_t>& axes) {
  ASSIGN_OR_RETURN(const std::vector<bool> is_reduced, mark_axes(axes, site.shape()));
  Shape shape;
  for (size_t axis = 0; axis < is_reduced.size(); ++axis) {
    if (!is_reduced[axis] || site.attributes().flag("keepdims", true)) {
      shape.push_back(is_reduced[axis] ? 1 : site.shape()[axis]);
    }
  }
  return shape;
}

Result<Shape> reduced(const Site& site) {
  const size_t rank = site.attributes().flag("noop_with_empty_axes") ? 0 : site.shape().size();
  ASSIGN_OR_RETURN(const auto axes, site.integers(1, axis_range(0, rank)));
  return reduced_along(site, axes);
}

Result<Shape> extreme_index(const Site& site) {
  return reduced_along(site, {site.attributes().integer("axis", 0)});
}

Result<Shape> globally_pooled(const Site& site) {
  return reduced_along(site, axis_range(kRowAxis, site.shape().size()));
}

// The results behind the first are the mean and the inverse deviation.
Result<Shape> layer_norm(const Site& site) {
  ASSIGN_OR_RETURN(const size_t axis, site.axis(-1));
  return site.result == 0 ? same(site) : reduced_along(site, axis_range(axis, site.shape().size()));
}

Result<Shape> top_k(const Site& site) {
  ASSIGN_OR_RETURN(const size_t axis, site.axis(-1));
  ASSIGN_OR_RETURN(const auto counts, site.sizes(1, {-1}));
  Shape shape = site.shape();
  shape[axis] = counts[0];
  return shape;
}

Result<Shape> slid(const Site& site, const Shape& kernel, int64_t channels, bool is_transposed) {
  ASSIGN_OR_RETURN(const auto slides,
                   slide_window(site.attributes(), kernel, site.shape(), is_transposed));
  return slid_shape(site.shape()[kBatchAxis], channels, slides);
}

Result<Shape> pooled(const Site& site) {
  if (site.shape().size() <= kRowAxis) {
    return site.mismatch();
  }
  return slid(site, site.attributes().integers("kernel_shape"), site.shape()[kChannelAxis], false);
}

template <bool kIsTransposed>
Result<Shape> convolved(const Site& site) {
  const Shape& weights = site.shape(1);
  const int64_t groups = site.attributes().integer("group", 1);
  if (weights.size() <= kRowAxis || groups < 1 || groups > weights[0]) {
    return site.mismatch();
  }
  return slid(site, {weights.begin() + kRowAxis, weights.end()},
              kIsTransposed ? weights[1] * groups : weights[0], kIsTransposed);
}

// A vector has no axis of its own in the result.
Result<Shape> matrix_product(const Site& site) {
  const Shape& left = site.shape(0);
  const Shape& right = site.shape(1);
  const auto leading = [](Shape shape) {
    shape.resize(std::max<size_t>(shape.size(), 2) - 2);
    return shape;
  };
  std::optional<Shape> shape = broadcast_together(leading(left), leading(right));
  if (!shape) {
    return site.mismatch();
  }
  if (left.size() > 1) {
    shape->push_back(left[left.size() - 2]);
  }
  if (right.size() > 1) {
    shape->push_back(right.back());
  }
  return *shape;
}

Result<Shape> gemm(const Site& site) {
  if (site.shape(0).size() != 2 || site.shape(1).size() != 2) {
    return site.mismatch();
  }
  return Shape{site.shape(0)[site.attributes().flag("transA") ? 1 : 0],
               site.shape(1)[site.attributes().flag("transB") ? 0 : 1]};
}

Result<Shape> einsum(const Site& site) {
  std::vector<Shape> shapes;
  for (size_t number = 0; site.has(number); ++number) {
    shapes.push_back(site.shape(number));
  }
  ASSIGN_OR_RETURN(Contraction loops, parse_einsum(site.attributes().text("equation"), shapes));
  return std::move(loops.kept);
}

// All steps' outputs, and then the last states.
Result<Shape> recurrent(const Site& site) {
  constexpr size_t kRank = 3;
  const Shape& input = site.shape(0);
  const Shape& feedback = site.shape(2);
  if (input.size() != kRank || feedback.size() != kRank) {
    return site.mismatch();
  }
  const int64_t directions = feedback.front();
  const int64_t hidden = feedback.back();
  if (site.attributes().flag("layout")) {
    return site.result == 0 ? Shape{input[0], input[1], directions, hidden}
                            : Shape{input[0], directions, hidden};
  }
  return site.result == 0 ? Shape{input[0], directions, input[1], hidden}
                          : Shape{directions, input[1], hidden};
}

Result<Shape> grid_sample(const Site& site) {
  const Shape& grid = site.shape(1);
  if (grid.size() != site.shape().size() || grid.size() <= kRowAxis) {
    return site.mismatch();
  }
  Shape shape = site.shape();
  std::copy(grid.begin() + 1, grid.end() - 1, shape.begin() + kRowAxis);
  return shape;
}

Result<Shape> roi_align(const Site& site) {
  if (!is_image(site.shape(0)) || site.shape(1).empty()) {
    return site.mismatch();
  }
  return Shape{site.shape(1)[0], site.shape(0)[kChannelAxis],
               site.attributes().integer("output_height", 1),
               site.attributes().integer("output_width", 1)};
}

Result<Shape> range(const Site& site) {
  ASSIGN_OR_RETURN(const auto start, site.reals(0, {NAN}));
  ASSIGN_OR_RETURN(const auto limit, site.reals(1, {NAN}));
  ASSIGN_OR_RETURN(const auto delta, site.reals(2, {NAN}));
  const double count = std::ceil((limit[0] - start[0]) / delta[0]);
  if (!(count <= limits::kMostElements)) {
    return site.mismatch();
  }
  return Shape{static_cast<int64_t>(std::max(count, 0.0))};
}

constexpr ShapeRule kComputingRules[] = {
    {"Abs Acos Acosh Asin Asinh Atan Atanh BatchNormalization BitwiseNot Ceil Celu Clip Cos Cosh "
     "CumSum Elu Erf Exp Floor Gelu GroupNormalization HardSigmoid HardSwish Hardmax Identity "
     "InstanceNormalization LRN LeakyRelu Log LogSoftmax LpNormalization MeanVarianceNormalization "
     "Mish Neg Not PRelu RMSNormalization Reciprocal Relu ReverseSequence Round Scatter "
     "ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt "
     "Tan Tanh ThresholdedRelu Trilu",
     1, same},
    {"Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Max Mean Min Mod Mul Or Pow Sub Sum Xor",
     1, broadcast},
    {"Equal Greater GreaterOrEqual Less LessOrEqual", 2, broadcast, truth},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     1, reduced},
    {"ArgMax ArgMin", 1, extreme_index, indices},
    {"AveragePool LpPool MaxPool", 1, pooled, first_and<DataType::kInt64>},
    {"Cast", 1, same, cast},
    {"Conv", 2, convolved<false>},
    {"ConvTranspose", 2, convolved<true>},
    {"DequantizeLinear", 2, same, of_second},
    {"Dropout", 1, same, first_and<DataType::kBool>},
    {"DynamicQuantizeLinear", 1, same_then_scalars, dynamically_quantized},
    {"Einsum", 1, einsum},
    {"EyeLike", 1, same, of_dtype},
    {"GRU LSTM RNN", 3, recurrent},
    {"Gemm", 2, gemm},
    {"GlobalAveragePool GlobalLpPool GlobalMaxPool", 1, globally_pooled},
    {"GridSample", 2, grid_sample},
    {"IsInf IsNaN", 1, same, truth},
    {"LayerNormalization", 2, layer_norm, first_and<DataType::kFloat32>},
    {"MatMul", 2, matrix_product},
    {"QuantizeLinear", 2, same, quantized},
    {"Range", 3, range},
    {"RoiAlign", 3, roi_align},
    {"Size", 1, scalar, indices},
    {"TopK", 2, top_k, first_and<DataType::kInt64>},
    {"Where", 3, broadcast, of_second},
};

using RuleMap = std::map<std::string_view, ShapeRule>;

RuleMap index_rules() {
  std::vector<ShapeRule> rows = movement_rules();
  rows.insert(rows.end(), std::begin(kComputingRules), std::end(kComputingRules));
  RuleMap rules;
  for (const ShapeRule& row : rows) {
    for (const std::string_view op : split(row.operators, " ")) {
      rules.emplace(op, row);
    }
  }
  return rules;
}

const RuleMap& all_rules() {
  // Never destroyed: a program may load models from its own static destructors.
  static const auto& rules = *new RuleMap(index_rules());
  return rules;
}

}  // namespace

const ShapeRule* find_shape_rule(std::string_view op) {
  const auto found = all_rules().find(op);
  return found == all_rules().end() ? nullptr : &found->second;
}

std::vector<std::string_view> operators_with_rules() {
  std::vector<std::string_view> names;
  for (const auto& [name, rule] : all_rules()) {
    names.push_back(name);
  }
  return names;
}

}  // namespace outcrop::onnx
