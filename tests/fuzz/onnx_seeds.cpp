#include "base/text.h"
#include "fuzz/seeds.h"
#include "model/onnx/fields.h"
#include "onnx/network.h"

namespace outcrop::fuzz {
namespace {

using test::Integers;
using test::Network;
using test::Reals;
using Names = std::vector<std::string>;

constexpr DataType kBool = DataType::kBool;
constexpr DataType kInt8 = DataType::kInt8;
constexpr DataType kInt64 = DataType::kInt64;

// Without values it is an input of the graph.
struct Operand {
  Shape shape;
  DataType type = DataType::kFloat32;
  Reals values = {};
};

Operand ones(const Shape& shape, DataType type = DataType::kFloat32) {
  return {shape, type, Reals(element_count(shape), 1)};
}

Operand list(const Reals& values, DataType type = kInt64) {
  return {{static_cast<int64_t>(values.size())}, type, values};
}

struct Family {
  std::string_view operators;
  std::vector<Operand> operands;
  Attributes::Map attributes = {};
  size_t results = 1;
};

const Operand kImage = {{1, 4, 3, 2}};
const Operand kMatrix = {{2, 3}};
const Operand kCounts = {{2, 3}, kInt64};
const Operand kLeftOut = {{0}};

std::vector<Family> elementwise_families() {
  return {
      {"Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Gelu HardSwish Identity "
       "IsInf IsNaN Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus "
       "Softsign Sqrt Tan Tanh GlobalAveragePool GlobalLpPool GlobalMaxPool Shape Size",
       {kImage}},
      {"Celu Elu HardSigmoid LeakyRelu ThresholdedRelu", {kImage}, {{"alpha", Reals{0.5}}}},
      {"Add Div Equal Greater Less Max Mean Min Mul PRelu Pow Sub Sum", {kImage, ones({4, 1, 1})}},
      {"Add GreaterOrEqual LessOrEqual Mul", {kImage, kImage}},
      {"Add BitwiseAnd BitwiseOr BitwiseXor Div Mod Pow CastLike", {kCounts, ones({3}, kInt64)}},
      {"BitwiseNot Neg", {kCounts}},
      {"BitShift", {kCounts, list({2})}, {{"direction", "LEFT"}}},
      {"And Or Xor", {{{2, 3}, kBool}, {{3}, kBool}}},
      {"Not", {{{2, 3}, kBool}}},
      {"Where", {{{3}, kBool}, kMatrix, ones({})}},
      {"Clip Dropout", {kImage, ones({})}},
      {"Cast", {kImage}, {{"to", Integers{6}}}},
      {"QuantizeLinear", {kImage, ones({4}), ones({4}, kInt8)}, {{"axis", Integers{1}}}},
      {"DequantizeLinear", {{{2, 3}, kInt8}, ones({3}), ones({3}, kInt8)}},
      {"DynamicQuantizeLinear", {kImage}, {}, 3},
      {"ArgMax ArgMin Flatten Hardmax LogSoftmax LpNormalization Softmax",
       {kImage},
       {{"axis", Integers{1}}}},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum ReduceSumSquare",
       {kImage, list({1, 3})},
       {{"keepdims", Integers{0}}}},
      {"CumSum Trilu", {kImage, list({1})}},
      {"TopK", {kImage, list({2})}, {{"axis", Integers{1}}}, 2},
      {"BatchNormalization", {kImage, ones({4}), ones({4}), ones({4}), ones({4})}},
      {"InstanceNormalization", {kImage, ones({4}), ones({4})}},
      {"GroupNormalization", {kImage, ones({4}), ones({4})}, {{"num_groups", Integers{2}}}},
      {"LayerNormalization", {kImage, ones({2}), ones({2})}, {{"axis", Integers{-1}}}, 3},
      {"RMSNormalization", {kImage, ones({2})}},
      {"LRN", {kImage}, {{"size", Integers{3}}}},
      {"MeanVarianceNormalization", {kImage}, {{"axes", Integers{0, 2}}}},
  };
}

std::vector<Family> layer_families() {
  const Attributes::Map window = {{"kernel_shape", Integers{2, 2}},
                                  {"strides", Integers{2, 1}},
                                  {"dilations", Integers{1, 1}},
                                  {"pads", Integers{1, 0, 1, 1}}};
  const Operand bytes = {{1, 2, 3, 3}, kInt8};
  const Operand zero = ones({}, kInt8);
  const Operand sequence = {{3, 1, 2}};
  return {
      {"AveragePool LpPool MaxPool", {kImage}, window},
      {"MaxPool", {{{1, 1, 2, 3, 2}}}, {{"kernel_shape", Integers{1, 2, 2}}}, 2},
      {"AveragePool", {{{1, 2, 5}}}, {{"kernel_shape", Integers{2}}, {"auto_pad", "SAME_UPPER"}}},
      {"Conv ConvTranspose", {kImage, ones({4, 4, 2, 2}), ones({4})}, window},
      {"Conv ConvTranspose", {kImage, ones({4, 1, 2, 1})}, {{"group", Integers{4}}}},
      {"Conv ConvTranspose", {kImage, ones({4, 2, 1, 1})}, {{"group", Integers{2}}}},
      {"Conv ConvTranspose", {{{1, 2, 5}}, {{2, 2, 2}}}, {{"strides", Integers{2}}}},
      {"ConvTranspose", {kImage, ones({4, 1, 2, 2})}, {{"strides", Integers{2, 2}}}},
      {"ConvInteger", {bytes, ones({2, 2, 3, 3}, kInt8), zero, zero}},
      {"MatMulInteger", {bytes, ones({3, 2}, kInt8), zero}},
      {"QLinearConv", {bytes, ones({}), zero, ones({2, 2, 3, 3}, kInt8), ones({}), zero, ones({})}},
      {"QLinearMatMul", {bytes, ones({}), zero, ones({3, 2}, kInt8), ones({}), zero, ones({})}},
      {"Gemm MatMul", {kMatrix, ones({3, 2})}},
      {"Gemm", {kMatrix, kMatrix, ones({2})}, {{"transB", Integers{1}}, {"beta", Reals{2}}}},
      {"MatMul", {kImage, {{2, 2}}}},
      {"Einsum", {kImage, kMatrix}, {{"equation", "...ij,jk->...ik"}}},
      {"RNN", {sequence, ones({1, 2, 2}), ones({1, 2, 2})}, {{"activations", "Relu"}}, 2},
      {"GRU", {sequence, ones({1, 3, 2}), ones({1, 3, 1}), ones({1, 6}), list({2})}, {}, 2},
      {"LSTM", {sequence, ones({2, 4, 2}), ones({2, 4, 1})}, {{"direction", "bidirectional"}}, 3},
      {"GridSample", {kImage, {{1, 2, 2, 2}}}, {{"mode", "cubic"}, {"padding_mode", "reflection"}}},
      {"RoiAlign", {kImage, {{1, 4}}, list({0})}, {{"sampling_ratio", Integers{2}}}},
  };
}

std::vector<Family> movement_families() {
  const DataType real = DataType::kFloat32;
  return {
      {"Concat", {kImage, kImage}, {{"axis", Integers{1}}}},
      {"Split", {kImage, list({1, 3})}, {{"axis", Integers{1}}}, 2},
      {"DepthToSpace", {kImage}, {{"blocksize", Integers{2}}}},
      {"SpaceToDepth", {{{1, 1, 4, 2}}}, {{"blocksize", Integers{2}}}},
      {"Expand Tile", {kImage, list({2, 1, 1, 2})}},
      {"Reshape", {kImage, list({0, -1, 2})}},
      {"Squeeze Unsqueeze Gather", {kImage, list({0})}},
      {"Transpose", {kImage}, {{"perm", Integers{0, 2, 3, 1}}}},
      {"Slice", {kImage, list({3}), list({0}), list({1}), list({-2})}},
      {"Pad", {kImage, list({0, 0, 1, 0, 0, 1, -1, 2}), ones({})}, {{"mode", "reflect"}}},
      {"Resize", {kImage, kLeftOut, list({1, 1, 2, 1.5}, real)}},
      {"Resize",
       {kImage, list({0, 1}, real), kLeftOut, list({2})},
       {{"axes", Integers{2}},
        {"mode", "cubic"},
        {"antialias", Integers{1}},
        {"coordinate_transformation_mode", "tf_crop_and_resize"}}},
      {"Upsample", {kImage}, {{"scales", Reals{1, 1, 2, 2}}, {"mode", "linear"}}},
      {"GatherElements", {kMatrix, kCounts}},
      {"GatherND", {kImage, kCounts}},
      {"Scatter ScatterElements", {kMatrix, kCounts, kMatrix}},
      {"ScatterND", {kMatrix, ones({1, 1}, kInt64), {{1, 3}}}, {{"reduction", "add"}}},
      {"EyeLike", {kMatrix}, {{"k", Integers{1}}}},
      {"OneHot", {kCounts, list({4}), ones({2})}},
      {"ReverseSequence", {kMatrix, list({1, 2, 1})}},
      {"Range", {ones({}), list({5}, real), ones({})}},
      {"ConstantOfShape", {list({2, 3})}},
      {"Constant", {}, {{"value_ints", Integers{2, 3}}}},
  };
}

// Where an operand comes from decides which code runs: folding, planning or the run.
enum class Sources { kAsListed, kAllConstants, kAllInputs };

std::vector<uint8_t> one_node(std::string_view op, const Family& family, Sources sources) {
  Network network;
  onnx::NodeMessage node = {std::string(op), "", {}, {}, {}, {}};
  for (const auto& [shape, type, values] : family.operands) {
    const bool is_input =
        sources == Sources::kAllInputs || (values.empty() && sources == Sources::kAsListed);
    const Reals elements = values.empty() ? Reals(element_count(shape), 1) : values;
    node.inputs.push_back(element_count(shape) == 0 ? ""
                          : is_input                ? network.input(shape, type)
                                                    : network.constant(shape, elements, type));
  }
  for (const auto& [name, value] : family.attributes) {
    node.attributes.set(name, value);
  }
  for (size_t number = 0; number < family.results; ++number) {
    node.outputs.push_back("result" + std::to_string(number));
    network.writer.add_output(
        onnx::describe_value(node.outputs.back(), DataType::kFloat32, kImage.shape));
  }
  network.writer.add_node(node);
  return network.finish();
}

// Quantised convolutions of each method, and a dense layer.
std::vector<uint8_t> layers() {
  Network network;
  network.metadata = {{"mean", "[1, 2, 3]"}, {"std", "2"}, {"rknn.batch_size", "2"}};
  const auto quantized = [&](const std::string& x) { return network.quantized(x, 0.1, 3, kInt8); };
  const auto weights = [&](const Shape& shape) {
    return network.node("DequantizeLinear",
                        {network.weights(shape, kInt8), network.constant({}, {0.01})});
  };
  std::string x = quantized(network.input({1, 3, 4, 4}));
  x = quantized(network.node("Conv", {x, weights({4, 3, 3, 3})}, {{"pads", Integers{1, 1, 1, 1}}}));
  x = quantized(network.node("Conv", {x, weights({4, 1, 2, 2})}, {{"group", Integers{4}}}));
  x = network.node("ConvTranspose", {x, weights({4, 1, 1, 2})}, {{"strides", Integers{1, 2}}});
  network.output(network.node("MatMul", {x, network.weights({6, 2})}));
  return network.finish();
}

std::vector<uint8_t> quantized_ports() {
  Network network;
  network.metadata = {{std::string(onnx::kQuantizedPortsKey), "1"}};
  const std::string step = network.constant({}, {0.5});
  const std::string zero = network.constant({}, {1}, kInt8);
  const std::string x =
      network.node("DequantizeLinear", {network.input(kImage.shape, kInt8), step, zero});
  network.output(network.node("QuantizeLinear", {network.node("Relu", {x}), step, zero}), kInt8);
  return network.finish();
}

std::vector<uint8_t> free_axes() {
  Network network;
  network.writer.add_input({"x", 1, {{{-1, "batch"}, {3, ""}, {-1, "rows"}, {-1, "columns"}}}});
  const std::string sizes = network.node("Shape", {"x"});
  network.output(network.node("Reshape", {network.node("Relu", {"x"}), sizes}));
  return network.finish();
}

std::string graph_of(const Names& inputs, const onnx::NodeMessage& node, const Names& outputs) {
  onnx::Writer writer;
  for (const std::string& name : inputs) {
    writer.add_input({name, 0, {}});
  }
  writer.add_node(node);
  for (const std::string& name : outputs) {
    writer.add_output({name, 0, {}});
  }
  return writer.graph();
}

// A branch inside a loop.
std::vector<uint8_t> control_flow(bool is_condition_known) {
  Network network;
  const std::string x = network.input({2});
  const std::string condition =
      is_condition_known ? network.constant({}, {1}, kBool) : network.input({}, kBool);
  const std::string added = graph_of({}, {"Add", "", {"carried", x}, {"sum"}, {}, {}}, {"sum"});
  const std::string kept = graph_of({}, {"Neg", "", {"carried"}, {"less"}, {}, {}}, {"less"});
  const std::string body = graph_of(
      {"round", "goes_on", "carried"},
      {"If", "", {condition}, {"next"}, {}, {{"then_branch", added}, {"else_branch", kept}}},
      {"goes_on", "next"});
  network.writer.add_node(
      {"Loop", "", {network.integers({3}), "", x}, {"y"}, {}, {{"body", body}}});
  network.output("y");
  return network.finish();
}

}  // namespace

Seeds onnx_seeds() {
  Seeds seeds = {{"layers", layers()},
                 {"quantized_ports", quantized_ports()},
                 {"free_axes", free_axes()},
                 {"Loop", control_flow(false)},
                 {"If", control_flow(true)}};
  for (const auto& families : {elementwise_families(), layer_families(), movement_families()}) {
    for (const Family& family : families) {
      const std::vector<std::string_view> operators = split(family.operators, " ");
      for (const std::string_view op : operators) {
        const std::string name = fmt::format("{}_{}", op, seeds.size());
        seeds[name] = one_node(op, family, Sources::kAsListed);
        if (op == operators.front() || op == operators.back()) {
          seeds[name + "_folded"] = one_node(op, family, Sources::kAllConstants);
          seeds[name + "_late"] = one_node(op, family, Sources::kAllInputs);
        }
      }
    }
  }
  return seeds;
}

}  // namespace outcrop::fuzz
