// ONNX Runtime as the judge of what neither ONNX's node tests nor the corpus hold.
#include <onnxruntime_cxx_api.h>

#include <catch2/catch.hpp>

#include "onnx/network.h"
#include "rknn/export/model.h"
#include "support/emulation.h"
#include "support/model_writer.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;
using File = std::vector<uint8_t>;

const Shape kImage = {2, 6, 7, 5};

// The first output, for one float32 input of the shape kImage.
Floats ask_onnxruntime(const File& model, Floats input) {
  static const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  // Its fused int8 kernels overflow on AVX2, so it is a judge only without them.
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  Ort::Session session(environment, model.data(), model.size(), options);
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  Ort::IoBinding binding(session);
  binding.BindInput(
      session.GetInputNames().front().c_str(),
      Ort::Value::CreateTensor(memory, input.data(), input.size(), kImage.data(), kImage.size()));
  binding.BindOutput(session.GetOutputNames().front().c_str(), memory);
  session.Run(Ort::RunOptions(), binding);
  const std::vector<Ort::Value> outputs = binding.GetOutputValues();
  const auto* values = outputs.front().GetTensorData<float>();
  return {values, values + outputs.front().GetTensorTypeAndShapeInfo().GetElementCount()};
}

// The emulator runs `ours`, tuned and plainly, and ONNX Runtime runs `theirs`.
void check_agreement(const File& ours, const File& theirs, double tolerance) {
  const Floats input = Random(2).reals(element_count(kImage), -2, 2);
  const Floats expected = ask_onnxruntime(theirs, input);
  const auto [low, high] = std::minmax_element(expected.begin(), expected.end());
  REQUIRE(*high - *low > 10 * tolerance);
  for (const auto tuning : {emulator::Tuning::kTuned, emulator::Tuning::kReferenceOnly}) {
    const Floats result = emulate(ours, {input}, {&kernels::kScalarKernels, 2, tuning}).front();
    CHECK(largest_difference(result, expected) <= tolerance);
  }
}

// A network from one image to one output.
struct ImageNetwork : Network {
  std::string x = input(kImage);

  std::string cast(const std::string& value, DataType type) {
    return node("Cast", {value}, {{"to", Integers{onnx_number_of(type)}}});
  }
  void check(const std::string& result, double tolerance = 1e-4) {
    output(result);
    check_agreement(finish(), finish(), tolerance);
  }
};

// The same as a .rknn file of CPU nodes in float32, which ONNX Runtime gets exported.
struct VendorNetwork : ModelWriter {
  int x = input({kImage, kRealValues});

  int add(const std::string& op, std::vector<int32_t> operands, const Shape& shape,
          const nlohmann::json& attributes = {{"note", 1}}, Encoding encoding = kRealValues) {
    const int result = node(op, std::move(operands), {{shape, encoding}}, attributes);
    nodes.back().is_for_npu = false;
    return result;
  }
  int real(double value) { return constant({{1}, kRealValues}, {value}); }

  void check(int result, double tolerance = 1e-4) {
    output(result);
    const File bytes = finish();
    const Bytes view(bytes.data(), static_cast<int64_t>(bytes.size()));
    const Result<std::string> exported =
        tool::export_model(read_model_file(AlignedBuffer::copy_of(view)).value());
    REQUIRE(exported.status().message().empty());
    check_agreement(bytes, {exported.value().begin(), exported.value().end()}, tolerance);
  }
};

}  // namespace

TEST_CASE_METHOD(ImageNetwork, "operators that ONNX 1.12 has no case for") {
  SECTION("Mish") { check(node("Mish", {x})); }
  SECTION("Gelu") { check(node("Gelu", {x}, {{"approximate", GENERATE("none", "tanh")}})); }
  SECTION("GlobalLpPool") { check(node("GlobalLpPool", {x}, {{"p", Integers{3}}})); }
  SECTION("LpPool") {
    check(node("LpPool", {x}, {{"kernel_shape", Integers{3, 2}}, {"pads", Integers{1, 0, 1, 1}}}));
  }
  SECTION("LpNormalization") {
    check(node("LpNormalization", {x}, {{"axis", Integers{1}}, {"p", Integers{GENERATE(1, 2)}}}));
  }
  SECTION("GroupNormalization") {
    check(
        node("GroupNormalization", {x, weights({6}), weights({6})}, {{"num_groups", Integers{2}}}));
  }
  SECTION("RMSNormalization") {
    opset = 23;
    check(node("RMSNormalization", {x, weights({7, 5})}, {{"axis", Integers{2}}}));
  }
  SECTION("bits") {
    const std::string op = GENERATE("BitwiseAnd", "BitwiseOr", "BitwiseXor");
    const std::string bits = cast(node("Mul", {x, constant({}, {100})}), DataType::kInt32);
    const std::string result =
        node(op, {node("BitwiseNot", {bits}), weights({5}, DataType::kInt32)});
    check(cast(result, DataType::kFloat32), 0);
  }
}

TEST_CASE_METHOD(ImageNetwork, "a Loop ends by its count or by its condition") {
  Network body;
  body.writer.add_input(onnx::describe_value("round", DataType::kInt64, {}));
  body.writer.add_input(onnx::describe_value("goes_on", DataType::kBool, {}));
  body.writer.add_input(onnx::describe_value("value", DataType::kFloat32, kImage));
  body.writer.add_node(
      {"Less", "", {"round", constant({}, {3}, DataType::kInt64)}, {"is_early"}, {}, {}});
  body.output("is_early", DataType::kBool);
  body.output(body.node("Add", {body.node("Sin", {"value"}), x}));

  const std::string count = constant({}, {GENERATE(0.0, 2.0, 9.0)}, DataType::kInt64);
  const std::string yes = constant({}, {1}, DataType::kBool);
  writer.add_node({"Loop", "", {count, yes, x}, {"y"}, {}, {{"body", body.writer.graph()}}});
  check("y");
}

TEST_CASE_METHOD(ImageNetwork, "grouped convolutions") {
  const int64_t groups = GENERATE(1, 2, 6);
  const Attributes::Map window = {{"group", Integers{groups}},
                                  {"strides", Integers{2, 1}},
                                  {"dilations", Integers{1, 2}},
                                  {"pads", Integers{1, 0, 0, 2}}};
  SECTION("forwards") {
    check(node("Conv", {x, weights({12, 6 / groups, 3, 2}), weights({12})}, window));
  }
  SECTION("transposed") {
    check(node("ConvTranspose", {x, weights({6, 12 / groups, 3, 2}), weights({12})}, window));
  }
}

TEST_CASE_METHOD(ImageNetwork, "a convolution in QDQ form is within a step") {
  constexpr double kStep = 0.05;
  const DataType type = GENERATE(DataType::kInt8, DataType::kUInt8);
  const int64_t groups = GENERATE(1, 2, 6);
  const double middle = type == DataType::kUInt8 ? 128 : 0;
  const std::string scales = constant({6}, {0.002, 0.004, 0.001, 0.003, 0.005, 0.002});
  const std::string kernels =
      node("DequantizeLinear", {weights({6, 6 / groups, 3, 3}, DataType::kInt8), scales},
           {{"axis", Integers{0}}});
  const std::string sums =
      node("Conv", {quantized(x, 0.02, middle + 9, type), kernels, weights({6})},
           {{"group", Integers{groups}}, {"pads", Integers{1, 1, 1, 1}}});
  check(quantized(sums, kStep, middle - 5, type), 1.01 * kStep);
}

TEST_CASE_METHOD(ImageNetwork, "a convolution in float16") {
  constexpr DataType kHalf = DataType::kFloat16;
  check(cast(node("Conv", {cast(x, kHalf), weights({4, 6, 3, 3}, kHalf)}), DataType::kFloat32),
        0.02);
}

TEST_CASE_METHOD(ImageNetwork, "attention") {
  const auto projected = [&] { return node("MatMul", {x, weights({5, 4})}); };
  const std::string keys = node("Transpose", {projected()}, {{"perm", Integers{0, 1, 3, 2}}});
  const std::string scores = node("Add", {node("MatMul", {projected(), keys}), weights({7, 7})});
  const std::string mixed = node("MatMul", {node("Softmax", {scores}), projected()});
  check(node("LayerNormalization", {mixed, weights({4}), weights({4})}), 1e-3);
}

TEST_CASE_METHOD(ImageNetwork, "recurrent layers in both directions") {
  const auto [op, gates] =
      GENERATE(table<std::string, int64_t>({{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}}));
  const std::string steps = node("Reshape", {x, integers({14, 3, 10})});
  const std::string lengths = constant({3}, {14, 9, 1}, DataType::kInt32);
  check(node(op,
             {steps, weights({2, 4 * gates, 10}), weights({2, 4 * gates, 4}),
              weights({2, 8 * gates}), lengths, weights({2, 3, 4})},
             {{"direction", "bidirectional"}, {"hidden_size", Integers{4}}}));
}

TEST_CASE_METHOD(VendorNetwork, "the vendor's operators are exported with their meaning") {
  SECTION("curves") {
    check(add(GENERATE("exSwish", "exMish", "exHardSwish", "exGelu"), {x}, kImage));
  }
  SECTION("softmax") { check(add(GENERATE("Softmax", "exSoftmax13"), {x}, kImage, {{"axis", 1}})); }
  SECTION("norms") {
    check(add("exNorm", {x}, kImage,
              {{"mode", GENERATE("layer", "l2")}, {"axes", {1}}, {"eps", 0.1}}));
  }
  SECTION("a fused Relu") { check(add("SubRelu", {real(1), x}, kImage)); }
  SECTION("limits as attributes") {
    check(add("Clip", {x}, kImage, {{"min", -1.0}, {"max", 0.5}}));
  }
  SECTION("remainders") { check(add("Mod", {x, real(0.75)}, kImage, {{"fmod", GENERATE(0, 1)}})); }
  SECTION("dropped coordinates") {
    check(add("Resize", {x}, {2, 6, 12, 11},
              {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"},
               {"nearest_mode", GENERATE("floor", "round_prefer_floor", "ceil")}}));
  }
  SECTION("windows that the result's shape ends") {
    check(add(GENERATE("MaxPool", "AveragePool"), {x}, {2, 6, 2, 3},
              {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}}));
  }
  SECTION("axes that only the shapes give") { check(add("ReduceMax", {x}, {2, 1, 7, 1})); }
  SECTION("axes that the result lacks") { check(add("ReduceSum", {x}, {2, 35}, {{"axes", {1}}})); }
  SECTION("blocks") {
    const int tiled = add("Tile", {x}, {2, 12, 7, 5});
    check(add("DepthToSpace", {tiled}, {2, 3, 14, 10}, {{"mode", "CRD"}}));
  }
  SECTION("indices among reals") {
    const int indices = add("ArgMax", {x}, {2, 1, 7, 5}, {{"axis", 1}}, {DataType::kInt64});
    check(add("CumSum", {add("Mul", {indices, x}, kImage), integers({2})}, kImage), 1e-3);
  }
}

}  // namespace outcrop::test
