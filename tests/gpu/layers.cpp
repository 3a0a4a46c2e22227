// Kernels at the edges of their tiles, views and fusion, against the emulator.
#include <cmath>

#include "gpu/plan.h"
#include "gpu/rig.h"
#include "onnx/network.h"
#include "support/model_writer.h"
#include "support/random_window.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

// Below, at and above the vectors and the tiles.
int64_t edge_size(Random& random) { return random.pick({1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 17}); }

Shape image_for(const Window& window, int64_t channels, Random& random) {
  return {random.pick({1, 1, 2}), channels, window.rows.extent() + random.between(0, 3),
          window.columns.extent() - 1 + edge_size(random)};
}

Window random_window(Random& random) {
  return random.one_in(5) ? Window() : Window{random_axis(random), random_axis(random)};
}

Attributes::Map attributes_of(const Window& window) {
  const auto& [rows, columns] = window;
  return {{"kernel_shape", Integers{rows.kernel, columns.kernel}},
          {"strides", Integers{rows.stride, columns.stride}},
          {"dilations", Integers{rows.dilation, columns.dilation}},
          {"pads", Integers{rows.pad, columns.pad, rows.pad, columns.pad}}};
}

size_t launch_count(const Network& network) {
  const ModelFile file = read_model(network.finish());
  const auto segment = must(on_opencl().prepare(file.graph, whole(file.graph)));
  return dynamic_cast<const gpu::Plan&>(*segment).steps.size();
}

}  // namespace

TEST_CASE("any convolution of ONNX's is right on OpenCL") {
  const uint32_t seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  Random random(seed);
  const Window window = random_window(random);
  const bool is_transposed = random.one_in(3);
  const int64_t groups = random.one_in(2) ? 1 : edge_size(random);
  const bool is_depthwise = groups > 1 && random.one_in(2);
  const int64_t depth = is_depthwise ? 1 : edge_size(random);
  const int64_t outputs = is_depthwise ? 1 : edge_size(random);
  const Shape filter = {groups * (is_transposed ? depth : outputs), is_transposed ? outputs : depth,
                        window.rows.kernel, window.columns.kernel};
  Attributes::Map attributes = attributes_of(window);
  attributes["group"] = Integers{groups};
  Network network;
  const auto operand = [&](const Shape& shape) {
    return random.one_in(4) ? network.input(shape) : network.weights(shape);
  };
  network.output(network.node(is_transposed ? "ConvTranspose" : "Conv",
                              {network.input(image_for(window, groups * depth, random)),
                               operand(filter), operand({groups * outputs})},
                              attributes));
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("any float16 convolution of a .rknn file is right on OpenCL") {
  const uint32_t seed = GENERATE(range(0, 80));
  CAPTURE(seed);
  Random random(seed);
  ConvolutionSpec spec;
  const bool is_transposed = random.one_in(4);
  const std::string steps = random.pick(
      {"", "Relu", "LeakyRelu", "Clip", "Sigmoid", "Add", "AddRelu", "ReluAdd", "LeakyReluAdd"});
  spec.op = (is_transposed ? "ConvTranspose" : "Conv") + steps;
  spec.is_depthwise = random.one_in(3);
  spec.window = random_window(random);
  const Shape input = image_for(spec.window, edge_size(random), random);
  const auto size = [&](const WindowAxis& axis, int64_t inputs) {
    return is_transposed ? axis.span(inputs) - 2 * axis.pad
                         : (inputs + 2 * axis.pad - axis.extent()) / axis.stride + 1;
  };
  const Shape output = {input[0], spec.is_depthwise ? input[1] : edge_size(random),
                        size(spec.window.rows, input[2]), size(spec.window.columns, input[3])};
  const int64_t kernel_size =
      spec.window.rows.kernel * spec.window.columns.kernel * (spec.is_depthwise ? 1 : input[1]);
  const double reach = 3 / std::sqrt(kernel_size);
  spec.weights = random.reals(output[1] * kernel_size, -reach, reach);
  spec.bias = random.reals(output[1], -1, 1);
  ModelWriter writer;
  const int image = writer.input({input});
  spec.addend = steps.find("Add") == std::string::npos ? 0 : writer.input({output});
  writer.output(writer.convolution(image, spec, {output}));
  check_against_emulator(writer.finish(), kHalfTolerance);
}

TEST_CASE("any matrix product is right on OpenCL") {
  const uint32_t seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Random random(seed);
  const int64_t depth = edge_size(random);
  const int64_t columns = edge_size(random);
  const auto batch = [&] { return random.pick<Shape>({{}, {}, {3}, {2, 1}, {2, 3}}); };
  Shape left = batch();
  Shape right = batch();
  left.insert(left.end(), {edge_size(random), depth});
  right.insert(right.end(), {depth, columns});
  Network network;
  const std::string a = network.input(left);
  const std::string b = random.one_in(2) ? network.input(right) : network.weights(right);
  const std::string sums = network.node("MatMul", {a, b});
  network.output(network.node("Relu", {network.node("Add", {sums, network.weights({columns})})}));
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("any pooling is right on OpenCL") {
  const uint32_t seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Random random(seed);
  const Window window = random_window(random);
  Attributes::Map attributes = attributes_of(window);
  attributes["ceil_mode"] = Integers{random.between(0, 1)};
  Network network;
  const std::string image = network.input(image_for(window, edge_size(random), random));
  network.output(network.node("MaxPool", {image}, attributes));
  attributes["count_include_pad"] = Integers{random.between(0, 1)};
  network.output(network.node("AveragePool", {image}, attributes));
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("lines are right for every size of team") {
  const int64_t size = GENERATE(1, 15, 16, 17, 33, 64, 130, 511, 512, 1001);
  CAPTURE(size);
  Network network;
  const std::string image = network.input({2, size, 3, 5});
  const std::string turned = network.node("Transpose", {image}, {{"perm", Integers{0, 2, 1, 3}}});
  network.output(network.node("Softmax", {image}, {{"axis", Integers{1}}}));
  network.output(network.node("LogSoftmax", {turned}, {{"axis", Integers{2}}}));
  network.output(network.node("GlobalAveragePool", {turned}));
  network.output(network.node("ReduceMax", {image, network.integers({0, 1})}));
  network.output(
      network.node("ReduceSum", {image, network.integers({2})}, {{"keepdims", Integers{0}}}));
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("any chain of views reads the right elements") {
  const uint32_t seed = GENERATE(range(0, 100));
  CAPTURE(seed);
  Random random(seed);
  Network network;
  Shape shape = {random.between(1, 2), random.between(1, 6), random.between(1, 4),
                 random.between(1, 6)};
  std::string value = network.input(shape);
  for (int link = 0; link < 6; ++link) {
    const int64_t axis = random.between(0, static_cast<int64_t>(shape.size()) - 1);
    const auto real_axis = static_cast<double>(axis);
    const int64_t kind = random.between(0, 5);
    if (kind == 0) {
      Integers order = axis_range(0, shape.size());
      std::swap(order[axis], order.back());
      std::swap(shape[axis], shape.back());
      value = network.node("Transpose", {value}, {{"perm", order}});
    } else if (kind == 1) {
      shape = random.pick<Shape>({{product(shape, 0, axis), product(shape, axis, shape.size())},
                                  {shape[axis], 1, element_count(shape) / shape[axis]},
                                  {1, shape[0], product(shape, 1, shape.size()), 1}});
      value = network.node("Reshape", {value, network.integers({shape.begin(), shape.end()})});
    } else if (kind == 2) {
      shape[axis] = (shape[axis] + 1) / 2;
      value = network.node("Slice", {value, network.integers({-1}), network.integers({-1e6}),
                                     network.integers({real_axis}), network.integers({-2})});
    } else if (kind == 3) {
      shape[axis] *= 2;
      value =
          network.node("Concat", {value, network.node("Neg", {value})}, {{"axis", Integers{axis}}});
    } else if (kind == 4) {
      shape[axis] += 3;
      value =
          network.node("Pad", {value, network.integers({1, 2}), "", network.integers({real_axis})},
                       {{"mode", random.pick({"constant", "edge", "wrap"})}});
    } else {
      value = network.node("Mul", {value, network.weights({shape.begin() + axis, shape.end()})});
    }
  }
  network.output(value);
  check_against_emulator(network.finish(), 0);
}

TEST_CASE("the nodes behind a convolution run inside its kernel") {
  Network network;
  const Shape by_channel = {6, 1, 1};
  const std::string image = network.input({1, 6, 5, 7});
  const auto with = [&](const char* op, const std::string& value) {
    return network.node(op, {value, network.weights(by_channel)});
  };
  const auto layer = [&](const std::string& value) {
    return network.node("Conv", {value, network.weights({6, 6, 1, 1}), network.weights({6})});
  };
  const std::string variances = network.constant({6}, {1, 2, 3, 4, 5, 6});
  std::string x = network.node(
      "BatchNormalization",
      {layer(image), network.weights({6}), network.weights({6}), network.weights({6}), variances});
  x = with("PRelu", with("Sub", with("Mul", x)));
  x = layer(network.node("Relu", {network.node("Add", {image, x})}));
  x = network.node("Mul", {x, network.node("Sigmoid", {x})});
  x = network.node("Add", {network.node("Relu", {layer(x)}), x});
  x = network.node("Clip", {network.node("HardSwish", {layer(x)}), "", network.constant({}, {1})});
  network.output(x);
  CHECK(launch_count(network) == 4);
  check_against_emulator(network.finish(), kFloatTolerance);
  check_against_emulator(network.finish(), 2 * kHalfTolerance, true);
}

TEST_CASE("any mix of nodes behind a convolution is right, whatever of it is fused") {
  const uint32_t seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  Random random(seed);
  Network network;
  std::vector<std::string> values = {network.input({1, 5, 5, 5})};
  values.push_back(network.node("Conv", {values[0], network.weights({5, 5, 1, 1})}));
  for (int link = 0; link < 5; ++link) {
    const std::string op = random.pick(
        {"Add", "Add", "Mul", "Sub", "PRelu", "Clip", "Relu", "Sigmoid", "LeakyRelu", "Tanh"});
    std::vector<std::string> operands = {values.back()};
    if (op == "Clip") {
      operands.push_back(network.constant({}, {random.real(-1, 0.5)}));
      operands.push_back(network.constant({}, {random.real(0, 1)}));
    } else if (op.size() == 3 || op == "PRelu") {
      const std::string other =
          random.one_in(2)
              ? values[random.between(0, static_cast<int64_t>(values.size()) - 1)]
              : network.weights(random.pick<Shape>({{}, {5}, {5, 1, 1}, {1, 5, 5, 5}}));
      operands.insert(op != "PRelu" && random.one_in(2) ? operands.begin() : operands.end(), other);
    }
    values.push_back(network.node(op, operands));
  }
  network.output(values.back());
  if (random.one_in(4)) {
    network.output(values[random.between(1, 5)]);
  }
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("movement between two kernels launches nothing") {
  Network network;
  std::string x = network.node("Sigmoid", {network.input({1, 6, 4, 5})});
  x = network.node("Transpose", {x}, {{"perm", Integers{0, 2, 3, 1}}});
  x = network.node("Reshape", {x, network.integers({1, 40, 3})});
  network.output(network.node("Softmax", {x}));
  CHECK(launch_count(network) == 2);
}

TEST_CASE("a layer reads a slice of its input where it lies") {
  Network network;
  const std::string part =
      network.node("Slice", {network.input({2, 9, 4, 7}), network.integers({2, 3, 1}),
                             network.integers({7, 0, 6}), network.integers({1, 2, 3}),
                             network.integers({1, -1, 2})});
  network.output(network.node("Conv", {part, network.weights({3, 5, 1, 1})}));
  network.output(
      network.node("Conv", {part, network.weights({5, 1, 2, 2})}, {{"group", Integers{5}}}));
  const std::string rows = network.node("Transpose", {part}, {{"perm", Integers{0, 2, 3, 1}}});
  CHECK(launch_count(network) == 2);
  network.output(network.node("MatMul", {rows, network.weights({2, 1, 5, 6})}));
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("the curves that ONNX has no case for are right on OpenCL") {
  Network network;
  const std::string x = network.node("Mul", {network.input({99}), network.constant({}, {30})});
  for (const char* op : {"Gelu", "Mish", "Sigmoid", "Softplus", "Tanh"}) {
    network.output(network.node(op, {x}));
  }
  check_against_emulator(network.finish(), kFloatTolerance);
}

TEST_CASE("the CPU's nodes of a .rknn file run on OpenCL, between int8 or float16 tensors") {
  const Encoding stored = GENERATE(int8_range(-3, 5), kFloat16);
  const Encoding result = GENERATE(int8_range(-1, 1), kFloat16);
  const Shape shape = {1, 7, 3, 5};
  ModelWriter writer;
  const int x = writer.input({shape, stored});
  for (const char* op : {"exDataConvert", "exHardSwish", "exMish", "exSwish"}) {
    writer.output(writer.node(op, {x}, {{shape, result}}));
  }
  for (const char* op : {"Softmax", "exSoftmax13"}) {
    writer.output(writer.node(op, {x}, {{shape, result}}, {{"axis", 1}}));
  }
  for (const char* mode : {"nearest", "linear"}) {
    writer.output(writer.node("Resize", {x}, {{{1, 7, 6, 8}, result}}, {{"mode", mode}}));
  }
  writer.output(writer.node("AddRelu", {x, x}, {{shape, result}}));
  check_against_emulator(writer.finish(), is_float(result.type) ? kHalfTolerance : kOneStep);
}

TEST_CASE("an ONNX file's quantised tensors are rounded on OpenCL as on the CPU") {
  Network network;
  const auto steps = [&](const std::string& value) {
    return network.quantized(value, 0.25, 3, DataType::kInt8);
  };
  // All sums are exact, so that no tie can fall either way.
  const std::string weights = network.constant({2, 3, 1, 1}, {1, -0.625, 0.25, 2, 0.375, -1});
  const std::string sums = network.node("Conv", {steps(network.input({1, 3, 4, 5})), weights});
  network.output(network.node("Abs", {steps(sums)}));
  const ModelFile file = read_model(network.finish());
  Random random(1);
  const TensorId output = file.graph.outputs[0].tensor;
  const Tensors tensors = run_graph(file.graph, {&on_opencl()}, random_inputs(file.graph, random));
  for (const double value : reals_of(tensors[output], file.graph.tensors[output])) {
    CHECK(std::fmod(value, 0.25) == 0);
  }
  check_against_emulator(network.finish(), 0.25);
}

TEST_CASE("weights too large for float16 stay float32") {
  Network network;
  const std::string weights = network.constant({2, 1}, {1e6, -2e6});
  network.output(network.node("MatMul", {network.input({1, 2}), weights}));
  check_against_emulator(network.finish(), kFloatTolerance, true);
}

TEST_CASE("OpenCL refuses what it would not compute rightly, and says why", "[sanitize]") {
  Network network;
  const std::string image = network.input({1, 2, 4, 4});
  std::string reason;
  const auto refused = [&](const std::string& output, const char* words,
                           DataType type = DataType::kFloat32) {
    network.output(output, type);
    reason = words;
  };
  SECTION("an operator") { refused(network.node("Sin", {image}), "operator is not implemented"); }
  SECTION("an attribute") {
    refused(network.node("Relu", {image}, {{"gain", Reals{2}}}), "'gain'");
  }
  SECTION("a mode") { refused(network.node("Gelu", {image}, {{"approximate", "tanh"}}), "'tanh'"); }
  SECTION("integers") {
    const std::string counts = network.input({3}, DataType::kInt32);
    refused(network.node("Add", {counts, counts}), "is int32", DataType::kInt32);
  }
  SECTION("a limit that only a run knows") {
    refused(network.node("Clip", {image, network.input({})}), "must be a constant");
  }
  SECTION("a list that names an axis again and again") {
    refused(network.node("Resize", {image, "", "", network.integers({8, 8, 8, 8, 8})},
                         {{"axes", Integers{2, 2, 2, 2, 2}}}),
            "does not give");
  }
  SECTION("too many axes") {
    refused(network.node("Add",
                         {network.input({2, 1, 2, 1, 2, 1, 2}), network.input({2, 1, 2, 1, 2, 1})}),
            "more than 6 axes");
  }
  const ModelFile file = read_model(network.finish());
  const Status status = on_opencl().supports(file.graph, file.graph.nodes.back());
  CHECK(status.code() == RKNN_ERR_FAIL);
  CHECK_THAT(status.message(), Catch::Contains(reason));
  CHECK_FALSE(on_opencl().prepare(file.graph, isolate(file.graph, 0, 1)).is_ok());
}

TEST_CASE("the taps of a Resize on OpenCL count against the limit of memory", "[sanitize]") {
  // The result has 1 MB, and its taps 8.
  Network network;
  network.output(network.node("Resize", {network.input({2}), "", "", network.integers({262144})},
                              {{"mode", "cubic"}}));
  const ModelFile file = read_model(network.finish());
  const ScopedVariable limit("RKNN_MAX_MEMORY", "4");
  CHECK_THAT(on_opencl().supports(file.graph, file.graph.nodes.back()).message(),
             Catch::Contains("RKNN_MAX_MEMORY"));
}

TEST_CASE("OpenCL leaves int8 convolutions to exact arithmetic") {
  ConvolutionSpec spec;
  spec.weights = {1};
  spec.bias = {0};
  const TensorSpec image = {{1, 1, 2, 2}, int8_range(0, 1)};
  ModelWriter writer;
  writer.output(writer.convolution(writer.input(image), spec, image));
  const ModelFile file = read_model(writer.finish());
  CHECK_THAT(on_opencl().supports(file.graph, file.graph.nodes[0]).message(),
             Catch::Contains("its sums are integers"));
}

}  // namespace outcrop::test
