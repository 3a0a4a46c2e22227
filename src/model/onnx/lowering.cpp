#include "model/onnx/lowering.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/onnx/constants.h"
#include "model/onnx/control_flow.h"

namespace outcrop::onnx {
namespace {

using Names = std::vector<std::string>;

// One node of the file, on its way into the graph.
class Lowering {
 public:
  Lowering(NodeMessage message, GraphBuilder& builder)
      : node(std::move(message)), builder(builder), source_op_(node.op) {}

  NodeMessage node;
  GraphBuilder& builder;

  std::string& input(size_t number) {
    node.inputs.resize(std::max(node.inputs.size(), number + 1));
    return node.inputs[number];
  }
  const Tensor* operand(size_t number) { return builder.find(input(number)); }
  bool is_before(int64_t opset) const { return builder.opset() < opset; }

  // These two return the name of a new tensor.
  std::string constant(Tensor tensor) {
    std::string name = fresh_name();
    builder.add_constant(name, std::move(tensor));
    return name;
  }
  std::string helper(std::string op, Names inputs, Attributes attributes = {}) {
    std::string name = fresh_name();
    attributes.set_origin(Attributes::Origin::kOnnx);
    const NodeMessage message = {std::move(op), node.name,  std::move(inputs),
                                 {name},        attributes, {}};
    if (helper_status_.is_ok()) {
      helper_status_ = builder.add_node(message, source_op_);
    }
    return name;
  }

  // Newer opsets take as an operand what older ones took as an attribute.
  void move_to_operand(const std::string& attribute, size_t number) {
    if (!node.attributes.has(attribute)) {
      return;
    }
    const Attributes::Integers integers = node.attributes.integers(attribute);
    std::vector<double> values = node.attributes.reals(attribute);
    values.insert(values.end(), integers.begin(), integers.end());
    input(number) = constant(make_constant(integers.empty() ? DataType::kFloat32 : DataType::kInt64,
                                           {static_cast<int64_t>(values.size())}, values));
    node.attributes.erase(attribute);
  }
  void default_to(const std::string& attribute, Attributes::Value value) {
    if (!node.attributes.has(attribute)) {
      node.attributes.set(attribute, std::move(value));
    }
  }

  Status add(Status problem = Status::ok()) {
    RETURN_IF_ERROR(helper_status_);
    return builder.add_node(node, source_op_, std::move(problem));
  }
  Status add_as(std::string op, Names inputs) {
    node.op = std::move(op);
    node.inputs = std::move(inputs);
    return add();
  }

 private:
  std::string fresh_name() {
    const std::string_view stem = std::string_view(node.outputs[0]).substr(0, RKNN_MAX_NAME_LEN);
    return fmt::format("{}#{}", stem, ++helper_count_);
  }

  std::string source_op_;
  int helper_count_ = 0;
  Status helper_status_ = Status::ok();
};

Attributes only(std::string name, int64_t value) {
  Attributes attributes;
  attributes.set_integer(std::move(name), value);
  return attributes;
}

// ---- Older forms

struct FormerAttribute {
  std::string_view operators;
  const char* name;
  size_t operand;
};

constexpr FormerAttribute kFormerAttributes[] = {
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare Squeeze Unsqueeze",
     "axes", 1},
    {"Clip", "min", 1},
    {"Clip", "max", 2},
    {"Dropout", "ratio", 1},
    {"Pad", "pads", 1},
    {"Pad", "value", 2},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"TopK", "k", 1},
    {"Upsample", "scales", 1},
};

// Until opset 13 these worked on all axes from `axis` on.
Status lower_softmax(Lowering& lowering) {
  constexpr int64_t kOneAxisSince = 13;
  Attributes& attributes = lowering.node.attributes;
  const bool is_flattened = lowering.is_before(kOneAxisSince);
  lowering.default_to("axis", Attributes::Integers{is_flattened ? 1 : -1});
  attributes.set_integer("flatten", is_flattened ? 1 : 0);
  return lowering.add();
}

Status lower_resize(Lowering& lowering) {
  constexpr int64_t kCoordinateModesSince = 11;
  if (lowering.node.op == "Resize" && !lowering.is_before(kCoordinateModesSince)) {
    return lowering.add();
  }
  lowering.default_to("coordinate_transformation_mode", "asymmetric");
  lowering.default_to("nearest_mode", "floor_up_ceil_down");
  const std::string scales = lowering.input(1);
  return lowering.add_as("Resize", {lowering.input(0), "", scales});
}

Status lower_roi_align(Lowering& lowering) {
  constexpr int64_t kHalfPixelSince = 16;
  lowering.default_to("coordinate_transformation_mode",
                      lowering.is_before(kHalfPixelSince) ? "output_half_pixel" : "half_pixel");
  return lowering.add();
}

// Until opset 7 the slopes were those of the channels, whatever their shape.
Status lower_prelu(Lowering& lowering) {
  constexpr int64_t kBroadcastsSince = 7;
  const Tensor* input = lowering.operand(0);
  if (lowering.is_before(kBroadcastsSince) && input != nullptr && input->shape.size() > kRowAxis) {
    std::vector<double> sizes(input->shape.size() - 1, 1);
    sizes[0] = -1;
    const std::string shape = lowering.constant(
        make_constant(DataType::kInt64, {static_cast<int64_t>(sizes.size())}, sizes));
    const std::string slopes = lowering.helper("Reshape", {lowering.input(1), shape});
    lowering.input(1) = slopes;
  }
  return lowering.add();
}

// ---- Constants and branches

Result<Tensor> tensor_attribute(Lowering& lowering) {
  ASSIGN_OR_RETURN(TensorMessage message, parse_tensor(lowering.node.nested["value"]));
  message.name = lowering.node.outputs[0];
  return lowering.builder.read_constant(message);
}

Status lower_constant(Lowering& lowering) {
  NodeMessage& node = lowering.node;
  node.inputs.clear();
  if (node.nested.count("value") > 0) {
    ASSIGN_OR_RETURN(Tensor tensor, tensor_attribute(lowering));
    lowering.builder.add_constant(node.outputs[0], std::move(tensor));
    return Status::ok();
  }
  for (const char* name : {"value_float", "value_floats", "value_int", "value_ints"}) {
    lowering.move_to_operand(name, 0);
    if (lowering.operand(0) != nullptr) {
      Tensor tensor = *lowering.operand(0);
      tensor.shape.resize(ends_with(name, "s") || tensor.count() != 1 ? 1 : 0);
      lowering.builder.add_constant(node.outputs[0], std::move(tensor));
      return Status::ok();
    }
  }
  return lowering.add(
      Status::unsupported("an empty list, a sparse tensor or text is not implemented"));
}

Status lower_constant_of_shape(Lowering& lowering) {
  Tensor value = make_constant(DataType::kFloat32, {}, {0});
  if (lowering.node.nested.count("value") > 0) {
    ASSIGN_OR_RETURN(value, tensor_attribute(lowering));
    value.shape.resize(value.count() == 1 ? 0 : value.shape.size());
  }
  return lowering.add_as("Expand", {lowering.constant(std::move(value)), lowering.input(0)});
}

// Exporters branch on shapes, which are constants here. Then the branch is part of the graph.
Status take_branch(Lowering& lowering, bool condition) {
  const char* attribute = condition ? "then_branch" : "else_branch";
  ASSIGN_OR_RETURN(const GraphMessage branch, parse_graph(lowering.node.nested[attribute]));
  const Names outputs = lowering.node.outputs;
  if (branch.outputs.size() != outputs.size()) {
    return Status::invalid_model("the model is damaged: the {} for '{}' has {} results", attribute,
                                 outputs[0], branch.outputs.size());
  }
  RETURN_IF_ERROR(lowering.builder.add_body(branch));
  lowering.node.attributes = {};
  lowering.node.attributes.set_origin(Attributes::Origin::kOnnx);
  lowering.node.nested.clear();
  // Under new names first, since the node's results may hide the branch's.
  Names results;
  for (const ValueMessage& output : branch.outputs) {
    results.push_back(lowering.helper("Identity", {output.name}));
  }
  for (size_t number = 0; number < outputs.size(); ++number) {
    lowering.node.outputs = {outputs[number]};
    RETURN_IF_ERROR(lowering.add_as("Identity", {results[number]}));
  }
  return Status::ok();
}

Status lower_if(Lowering& lowering) {
  const Tensor* condition = lowering.operand(0);
  if (condition != nullptr && condition->is_constant && condition->count() == 1) {
    return take_branch(lowering, condition->stored_values()[0] != 0);
  }
  return add_if(lowering.node, lowering.builder);
}

Status lower_loop(Lowering& lowering) { return add_loop(lowering.node, lowering.builder); }

// ---- Shorthand

Status lower_cast_like(Lowering& lowering) {
  if (const Tensor* like = lowering.operand(1)) {
    lowering.node.attributes.set_integer("to", onnx_number_of(like->type()));
  }
  return lowering.add_as("Cast", {lowering.input(0)});
}

// The operands are the input, the weights and the result's scale and zero point, the first two
// with their own behind them, and maybe a bias.
Status lower_qlinear(Lowering& lowering) {
  enum Operand : size_t { kInput = 0, kWeights = 3, kResultScale = 6, kResultZero, kBias };
  lowering.input(kBias);
  const Names names = lowering.node.inputs;
  const bool is_convolution = lowering.node.op == "QLinearConv";
  const auto dequantized = [&](size_t first, int64_t axis) {
    return lowering.helper("DequantizeLinear", {names[first], names[first + 1], names[first + 2]},
                           only("axis", axis));
  };
  Names operands = {dequantized(kInput, -2), dequantized(kWeights, is_convolution ? 0 : -1)};
  if (!names[kBias].empty()) {
    const std::string scale = lowering.helper("Mul", {names[kInput + 1], names[kWeights + 1]});
    operands.push_back(lowering.helper("DequantizeLinear", {names[kBias], scale}, only("axis", 0)));
  }
  const std::string reals = lowering.helper(is_convolution ? "Conv" : "MatMul", operands,
                                            std::exchange(lowering.node.attributes, {}));
  lowering.node.attributes.set_origin(Attributes::Origin::kOnnx);
  return lowering.add_as("QuantizeLinear", {reals, names[kResultScale], names[kResultZero]});
}

// The operands are two arrays of bytes, and then their zero points.
Status lower_integer_product(Lowering& lowering) {
  const bool is_convolution = lowering.node.op == "ConvInteger";
  const std::string one = lowering.constant(make_constant(DataType::kFloat32, {}, {1}));
  lowering.input(3);
  const Names names = lowering.node.inputs;
  const auto centered = [&](size_t number, int64_t axis) {
    const std::string& zero_point = names[number + 2];
    const std::string ones =
        zero_point.empty()
            ? one
            : lowering.helper("Expand", {one, lowering.helper("Shape", {zero_point})});
    return lowering.helper("DequantizeLinear", {names[number], ones, zero_point},
                           only("axis", axis));
  };
  const Names operands = {centered(0, -2), centered(1, is_convolution ? 0 : -1)};
  const std::string sums = lowering.helper(is_convolution ? "Conv" : "MatMul", operands,
                                           std::exchange(lowering.node.attributes, {}));
  lowering.node.attributes = only("to", onnx_number_of(DataType::kInt32));
  return lowering.add_as("Cast", {sums});
}

constexpr std::pair<std::string_view, Status (*)(Lowering&)> kLowerings[] = {
    {"CastLike", lower_cast_like},
    {"Constant", lower_constant},
    {"ConstantOfShape", lower_constant_of_shape},
    {"ConvInteger MatMulInteger", lower_integer_product},
    {"Hardmax LogSoftmax Softmax", lower_softmax},
    {"If", lower_if},
    {"Loop", lower_loop},
    {"PRelu", lower_prelu},
    {"QLinearConv QLinearMatMul", lower_qlinear},
    {"Resize Upsample", lower_resize},
    {"RoiAlign", lower_roi_align},
};

}  // namespace

Status lower(NodeMessage node, GraphBuilder& builder) {
  if (node.outputs.empty()) {
    return Status::ok();
  }
  Lowering lowering(std::move(node), builder);
  for (const FormerAttribute& former : kFormerAttributes) {
    if (lowering.node.attributes.has(former.name) && has_word(former.operators, lowering.node.op)) {
      lowering.move_to_operand(former.name, former.operand);
    }
  }
  for (const auto& [operators, lower_node] : kLowerings) {
    if (has_word(operators, lowering.node.op)) {
      return lower_node(lowering);
    }
  }
  return lowering.add();
}

std::vector<std::string_view> lowered_operators() {
  std::vector<std::string_view> names;
  for (const auto& row : kLowerings) {
    for (const std::string_view name : split(row.first, " ")) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace outcrop::onnx
