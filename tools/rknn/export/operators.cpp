#include "rknn/export/operators.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "emulator/operators.h"
#include "model/onnx/shapes.h"
#include "rknn/export/layers.h"

namespace outcrop::tool {
namespace {

using Integers = Attributes::Integers;
using Reals = Attributes::Reals;
constexpr DataType kReal = DataType::kFloat32;

// One node on its way into the file. At first its operands and attributes are the graph's.
class Translation {
 public:
  Translation(Exporter& exporter, const Node& node) : exporter(exporter), node(node) {
    // The emulator goes by the shapes instead of these. The vendor's own notes are left out.
    constexpr std::string_view kShaping = "dtype hidden_size keepdims output_height output_width";
    const std::string_view meaningful = emulator::find_operator(node.op)->attributes;
    for (const auto& [name, value] : node.attributes.all()) {
      if (has_word(meaningful, name) || has_word(kShaping, name)) {
        attributes.set(name, value);
      }
    }
  }

  Exporter& exporter;
  const Node& node;
  Attributes attributes;

  onnx::Site site(size_t result = 0) const { return {exporter.graph(), node, result}; }
  bool has(size_t number) const { return site().has(number); }
  const Tensor& input(size_t number = 0) const { return site().operand(number); }
  const Tensor& output(size_t number = 0) const {
    return exporter.graph().tensors[node.outputs[number]];
  }
  DataType input_type(size_t number = 0) const { return Exporter::type_of(input(number)); }

  Name operand(size_t number = 0) const {
    return has(number) ? exporter.value_of(node.inputs[number]) : "";
  }
  Name operand_as(size_t number, DataType type) const {
    return has(number) ? exporter.cast(operand(number), input_type(number), type) : "";
  }
  // These two also give a constant the rank that ONNX wants.
  Name list_operand(size_t number) const {
    return has(number) && input(number).is_constant ? exporter.integers(input(number).integers())
                                                    : operand_as(number, DataType::kInt64);
  }
  Name scalar_operand(size_t number) const {
    return has(number) && input(number).is_constant
               ? exporter.constant(input_type(), {}, {input(number).real_values().front()})
               : operand_as(number, input_type());
  }

  // `type` is that of the value.
  Status define(const Name& value, DataType type, size_t number = 0) const {
    if (number < node.outputs.size() && node.outputs[number] != kNoTensor) {
      const Name result = exporter.bounded(value, node.function.activation.bounds);
      exporter.define(node.outputs[number],
                      exporter.cast(result, type, Exporter::type_of(output(number))));
    }
    return Status::ok();
  }
  Status define_as(const std::string& op, Names operands, Attributes given = {}) const {
    return define(exporter.apply(op, std::move(operands), std::move(given)), input_type());
  }

  // The node's own operator. `type` is that of its first operand. The vendor may add or drop axes
  // of size 1, so ONNX's rule tells whether a result needs another shape.
  Status apply_own(Names operands, DataType type) const {
    const onnx::ShapeRule* rule = onnx::find_shape_rule(node.op);
    if (rule == nullptr) {
      return Status::unsupported("ONNX has no such operator");
    }
    const Names results =
        exporter.apply_many(node.op, std::move(operands), attributes, node.outputs.size());
    for (size_t number = 0; number < results.size(); ++number) {
      if (node.outputs[number] == kNoTensor) {
        continue;
      }
      ASSIGN_OR_RETURN(const Shape shape, rule->shape(site(number)));
      const Shape& wanted = output(number).shape;
      const Name value =
          shape == wanted ? results[number] : exporter.reshaped(results[number], wanted);
      RETURN_IF_ERROR(define(value, result_type(*rule, number, type), number));
    }
    return Status::ok();
  }

 private:
  DataType result_type(const onnx::ShapeRule& rule, size_t number, DataType first) const {
    if (rule.type == nullptr) {
      return first;
    }
    const Result<DataType> ruled = rule.type(site(number));
    const bool is_plain =
        ruled.is_ok() && !is_float(ruled.value()) && ruled.value() != DataType::kInt8;
    return is_plain ? ruled.value() : kReal;
  }
};

// ---- ONNX's own operators

Status export_unchanged(Translation& step) {
  Names operands;
  for (size_t number = 0; number < step.node.inputs.size(); ++number) {
    operands.push_back(step.operand(number));
  }
  return step.apply_own(std::move(operands), step.input_type());
}

// ONNX wants one type where the vendor mixes them.
DataType common_type(const Translation& step) {
  DataType type = step.input_type();
  for (size_t number = 1; number < step.node.inputs.size(); ++number) {
    if (step.has(number) && step.input_type(number) != type) {
      type = type == kReal || step.input_type(number) == kReal ? kReal : DataType::kInt64;
    }
  }
  return Exporter::type_of(step.output()) == kReal ? kReal : type;
}

Status export_in_one_type(Translation& step) {
  const DataType type = common_type(step);
  Names operands;
  for (size_t number = 0; number < step.node.inputs.size(); ++number) {
    if (step.has(number)) {
      operands.push_back(step.operand_as(number, type));
    }
  }
  if (step.node.op == "Concat") {
    step.attributes.set_integer("axis", step.attributes.integer("axis", 0));
  }
  return step.apply_own(std::move(operands), type);
}

// For reals ONNX has only the remainder with the sign of x.
Status export_remainder(Translation& step) {
  if (common_type(step) != kReal || step.attributes.flag("fmod")) {
    return export_in_one_type(step);
  }
  Exporter& exporter = step.exporter;
  const Name x = step.operand_as(0, kReal);
  const Name y = step.operand_as(1, kReal);
  const Name times = exporter.apply("Floor", {exporter.apply("Div", {x, y})});
  return step.define(exporter.apply("Sub", {x, exporter.apply("Mul", {times, y})}), kReal);
}

Status export_identity(Translation& step) { return step.define(step.operand(), step.input_type()); }

Status export_new_shape(Translation& step) {
  return step.define_as(step.node.op == "Expand" ? "Expand" : "Reshape",
                        {step.operand(), step.exporter.integers(step.output().shape)});
}

Status export_tile(Translation& step) {
  Shape repeats = step.output().shape;
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    repeats[axis] /= step.input().shape[axis];
  }
  return step.define_as("Tile", {step.operand(), step.exporter.integers(repeats)});
}

Status export_blocks(Translation& step) {
  const auto [fewer, more] =
      std::minmax(step.input().shape[kRowAxis], step.output().shape[kRowAxis]);
  step.attributes.set_integer("blocksize", more / fewer);
  return step.define_as(step.node.op, {step.operand()}, step.attributes);
}

Status export_split(Translation& step) {
  ASSIGN_OR_RETURN(const size_t axis, step.site().axis(0));
  Shape sizes;
  for (size_t number = 0; number < step.node.outputs.size(); ++number) {
    sizes.push_back(step.node.outputs[number] == kNoTensor ? 0 : step.output(number).shape[axis]);
  }
  const Names parts = step.exporter.apply_many(
      "Split", {step.operand(), step.exporter.integers(sizes)}, step.attributes, sizes.size());
  for (size_t number = 0; number < parts.size(); ++number) {
    RETURN_IF_ERROR(step.define(parts[number], step.input_type(), number));
  }
  return Status::ok();
}

// The operands behind the first are lists of integers.
Status export_with_lists(Translation& step) {
  Names operands = {step.operand()};
  for (size_t number = 1; number < step.node.inputs.size(); ++number) {
    operands.push_back(step.list_operand(number));
  }
  return step.apply_own(std::move(operands), step.input_type());
}

Status export_pad(Translation& step) {
  enum Operand : size_t { kPads = 1, kFill, kAxes };
  return step.define_as("Pad",
                        {step.operand(), step.list_operand(kPads), step.scalar_operand(kFill),
                         step.list_operand(kAxes)},
                        step.attributes);
}

Status export_clip(Translation& step) {
  const auto limit = [&](size_t number, std::string_view name) {
    const Attributes& given = step.node.attributes;
    return step.has(number) || !given.has(name)
               ? step.scalar_operand(number)
               : step.exporter.constant(step.input_type(), {}, {given.real(name, 0)});
  };
  return step.define_as("Clip", {step.operand(), limit(1, "min"), limit(2, "max")});
}

// Without axes, those that the result lacks.
Status export_reduction(Translation& step) {
  const Shape& from = step.input().shape;
  const Shape& to = step.output().shape;
  ASSIGN_OR_RETURN(Integers axes, step.site().integers(1, step.node.attributes.integers("axes")));
  const bool goes_by_shapes = axes.empty();
  for (size_t axis = 0; goes_by_shapes && axis < from.size(); ++axis) {
    if (from.size() != to.size() || to[axis] == 1) {
      axes.push_back(static_cast<int64_t>(axis));
    }
  }
  ASSIGN_OR_RETURN(const std::vector<bool> is_reduced, mark_axes(axes, from));
  Shape kept = from;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    kept[axis] = is_reduced[axis] ? 1 : from[axis];
  }
  const Name value =
      step.exporter.apply(step.node.op, {step.operand(), step.exporter.integers(axes)},
                          one_attribute("noop_with_empty_axes", Integers{1}));
  return step.define(kept == to ? value : step.exporter.reshaped(value, to), step.input_type());
}

// For the vendor's compiler the output's shape decides the padding behind.
Status export_pooling(Translation& step) {
  const Shape& from = step.input().shape;
  const Shape& to = step.output().shape;
  const bool rounds_up = step.attributes.flag("ceil_mode") && !step.node.is_for_npu;
  if (!is_image(from) || rounds_up || step.node.outputs.size() > 1) {
    return export_unchanged(step);
  }
  ASSIGN_OR_RETURN(const std::vector<Slide> slides,
                   slide_window(step.attributes, step.attributes.integers("kernel_shape"), from));
  const Window window = {slides[0].window, slides[1].window};
  Attributes attributes = window_attributes(window, from, to);
  for (const char* name : {"count_include_pad", "p"}) {
    attributes.set(name, step.attributes.integers(name));
  }
  const Name value = step.exporter.apply(step.node.op, {step.operand()}, attributes);
  return step.define(trimmed(step.exporter, value, window, from, to), step.input_type());
}

// Opset 13 dropped tf_half_pixel_for_nn, whose places are half a pixel behind half_pixel's.
void replace_dropped_coordinates(Attributes& attributes) {
  const std::string kCoordinates = "coordinate_transformation_mode";
  const std::string rounding = attributes.text("nearest_mode", "round_prefer_floor");
  if (attributes.text(kCoordinates) == "tf_half_pixel_for_nn" &&
      attributes.text("mode", "nearest") == "nearest" &&
      has_word("floor round_prefer_floor", rounding)) {
    attributes.set(kCoordinates, "half_pixel");
    attributes.set("nearest_mode", rounding == "floor" ? "round_prefer_ceil" : "ceil");
  }
}

Status export_resize(Translation& step) {
  enum Operand : size_t { kRegion = 1 };
  replace_dropped_coordinates(step.attributes);
  const Shape& shape = step.output().shape;
  Shape sizes;
  for (const int64_t given : step.attributes.integers("axes", axis_range(0, shape.size()))) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(given, shape));
    sizes.push_back(shape[axis]);
  }
  const bool crops = step.attributes.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  return step.define_as(
      "Resize",
      {step.operand(), crops ? step.operand(kRegion) : "", "", step.exporter.integers(sizes)},
      step.attributes);
}

// Opset 20 renamed bilinear and bicubic.
Status export_grid_sample(Translation& step) {
  constexpr std::string_view kOldPrefix = "bi";
  if (const std::string mode = step.attributes.text("mode"); starts_with(mode, kOldPrefix)) {
    step.attributes.set("mode", mode.substr(kOldPrefix.size()));
  }
  return export_unchanged(step);
}

// ---- The vendor's operators

// The vendor's Softmax is that before opset 13, over all axes from `axis` on.
Status export_softmax(Translation& step) {
  const Shape& shape = step.input().shape;
  const bool is_flattened = step.node.op == "Softmax";
  ASSIGN_OR_RETURN(const size_t axis, step.site().axis(is_flattened ? 0 : -1));
  Exporter& exporter = step.exporter;
  if (!is_flattened || product(shape, axis + 1, shape.size()) == 1) {
    return step.define_as("Softmax", {step.operand()},
                          one_attribute("axis", Integers{static_cast<int64_t>(axis)}));
  }
  const Name rows = exporter.reshaped(step.operand(), {product(shape, 0, axis), -1});
  return step.define(exporter.reshaped(exporter.apply("Softmax", {rows}), shape), kReal);
}

Status export_prefixed(Translation& step) {
  constexpr std::string_view kPrefix = "ex";
  return step.define_as(step.node.op.substr(kPrefix.size()), {step.operand()});
}

Status export_swish(Translation& step) {
  return step.define_as("Mul", {step.operand(), step.exporter.apply("Sigmoid", {step.operand()})});
}

// Its axes need not be the last ones, as LayerNormalization's must.
Status export_norm(Translation& step) {
  enum Operand : size_t { kGain = 1, kBias };
  Exporter& exporter = step.exporter;
  const bool is_layer = step.attributes.text("mode") == "layer";
  const Name axes = exporter.integers(step.attributes.integers("axes"));
  Name value = step.operand();
  if (is_layer) {
    value = exporter.apply("Sub", {value, exporter.apply("ReduceMean", {value, axes})});
  }
  const Name squares = exporter.apply("Mul", {value, value});
  Name size = exporter.apply(is_layer ? "ReduceMean" : "ReduceSum", {squares, axes});
  size = exporter.apply("Add", {size, exporter.real(step.attributes.real("eps", 0))});
  value = exporter.apply("Div", {value, exporter.apply("Sqrt", {size})});
  for (const size_t number : {kGain, kBias}) {
    if (step.has(number)) {
      value = exporter.apply(number == kGain ? "Mul" : "Add", {value, step.operand(number)});
    }
  }
  return step.define(value, kReal);
}

// An operand [B, C, 1, T] as B matrices of C rows.
Name by_channel(const Translation& step, size_t number) {
  const Shape& shape = step.input(number).shape;
  return step.exporter.reshaped(step.operand(number),
                                {shape[kBatchAxis], shape[kChannelAxis], shape[kColumnAxis]});
}

// The products of each position of one operand with each of another, summed over the channels.
Name pair_products(const Translation& step, size_t left, size_t right) {
  const Name rows = step.exporter.apply("Transpose", {by_channel(step, left)},
                                        one_attribute("perm", Integers{0, 2, 1}));
  return step.exporter.apply("MatMul", {rows, by_channel(step, right)});
}

Status export_channel_matmul(Translation& step) {
  constexpr size_t kFactor = 2;
  const Name products = step.exporter.reshaped(pair_products(step, 0, 1), step.output().shape);
  return step.has(kFactor) ? step.define_as("Mul", {products, step.operand(kFactor)})
                           : step.define(products, kReal);
}

Status export_attention(Translation& step) {
  enum Operand : size_t { kQueries, kKeys, kValues };
  Exporter& exporter = step.exporter;
  const Name scale = exporter.real(step.attributes.real("scale", 1));
  const Name scores = exporter.apply("Mul", {pair_products(step, kKeys, kQueries), scale});
  const Name weights = exporter.apply("Softmax", {scores}, one_attribute("axis", Integers{1}));
  const Name sums = exporter.apply("MatMul", {by_channel(step, kValues), weights});
  return step.define(exporter.reshaped(sums, step.output().shape), kReal);
}

// An operator without a row is ONNX's own, as it is.
constexpr std::pair<std::string_view, Status (*)(Translation&)> kTranslations[] = {
    {"Add Concat Div Equal Greater GreaterOrEqual Less LessOrEqual MatMul Max Min Mul PRelu Pow "
     "Sub",
     export_in_one_type},
    {"AveragePool LpPool MaxPool", export_pooling},
    {"Cast Identity exDataConvert", export_identity},
    {"Clip", export_clip},
    {"DepthToSpace SpaceToDepth", export_blocks},
    {"Expand Flatten Reshape Squeeze Unsqueeze", export_new_shape},
    {"GridSample", export_grid_sample},
    {"Mod", export_remainder},
    {"Pad", export_pad},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     export_reduction},
    {"Resize", export_resize},
    {"Slice TopK", export_with_lists},
    {"Softmax exSoftmax13", export_softmax},
    {"Split", export_split},
    {"Tile", export_tile},
    {"exGelu exHardSwish exMish", export_prefixed},
    {"exMatMul", export_channel_matmul},
    {"exNorm", export_norm},
    {"exSDPAttention", export_attention},
    {"exSwish", export_swish},
};

}  // namespace

Status export_node(Exporter& exporter, const Node& node) {
  exporter.begin(node.name);
  Translation step(exporter, node);
  if (node.convolution) {
    ASSIGN_OR_RETURN(const Name value, export_convolution(exporter, node, *node.convolution));
    return step.define(value, kReal);
  }
  if (node.op == kChannelFunctionOp) {
    return step.define(export_channel_function(exporter, node), kReal);
  }
  for (const auto& [operators, translate] : kTranslations) {
    if (has_word(operators, node.op)) {
      return translate(step);
    }
  }
  return export_unchanged(step);
}

}  // namespace outcrop::tool
