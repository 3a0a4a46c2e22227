// What an ONNX file looks like through the API, and what happens to one that is wrong.
#include <filesystem>
#include <fstream>

#include "model/model_file.h"
#include "onnx/network.h"
#include "support/client.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;
using Path = std::filesystem::path;

Network identity_network(const Shape& shape) {
  Network network;
  network.output(network.node("Identity", {network.input(shape)}));
  return network;
}

// It has a node of most kinds, so that damage reaches most of the reader and the planner.
Network small_network() {
  Network network;
  network.metadata = {{"mean", "1 2 3 4"}};
  std::string x = network.quantized(network.input({1, 4, 6, 6}), 0.02, 3, DataType::kInt8);
  const std::string kernels =
      network.node("DequantizeLinear",
                   {network.weights({4, 2, 2, 2}, DataType::kInt8), network.constant({}, {0.01})});
  x = network.node("Conv", {x, kernels}, {{"group", Integers{2}}, {"pads", Integers{1, 0, 0, 1}}});
  x = network.node("MaxPool", {x}, {{"kernel_shape", Integers{2, 2}}, {"strides", Integers{2, 2}}});
  x = network.node("Resize", {x, "", network.constant({4}, {1, 1, 2, 1})}, {{"mode", "linear"}});
  x = network.node("Pad", {x, network.integers({0, 0, 1, 0, 0, 0, 0, 1})}, {{"mode", "reflect"}});
  x = network.node("Slice",
                   {x, network.integers({1}), network.integers({3}), network.integers({1})});
  const std::string rows =
      network.node("Gather", {network.node("Shape", {x}), network.integers({2})});
  const std::string shape =
      network.node("Concat", {rows, network.integers({1, -1})}, {{"axis", Integers{0}}});
  x = network.node("Reshape", {x, shape});
  x = network.node("GRU", {x, network.weights({1, 6, 8}), network.weights({1, 6, 2})});
  x = network.node("Transpose", {x}, {{"perm", Integers{1, 2, 0, 3}}});
  x = network.node("MatMul", {x, network.weights({2, 3})});
  x = network.node("ReduceMean", {x, network.integers({2})});
  network.output(network.node("Softmax", {x}));
  return network;
}

Result<ModelFile> read_back(const std::vector<uint8_t>& model) {
  return read_model_file(
      AlignedBuffer::copy_of({model.data(), static_cast<int64_t>(model.size())}));
}

// A folder with model/model.onnx in it, which adds two floats from a file to its input.
class ExternalWeights {
 public:
  ExternalWeights() : root_(std::string(unique_.path()) + ".folder") {
    create_directories(root_ / "model/inner");
  }
  ExternalWeights(const ExternalWeights&) = delete;
  ExternalWeights& operator=(const ExternalWeights&) = delete;
  ~ExternalWeights() { remove_all(root_); }

  Path path(const std::string& name) const { return root_ / name; }

  void write_floats(const std::string& name, const Floats& values) const {
    write(name, Bytes(values.data(), static_cast<int64_t>(values.size() * sizeof(float))).text());
  }

  static std::vector<uint8_t> model(const onnx::Entries& place) {
    Network network;
    network.writer.add_initializer(
        {"far", onnx_number_of(DataType::kFloat32), {2}, {}, {}, {}, place});
    network.output(network.node("Add", {network.input({2}), "far"}));
    return network.finish();
  }

  int init(rknn_context* context, const onnx::Entries& place) const {
    const std::vector<uint8_t> bytes = model(place);
    write("model/model.onnx", Bytes(bytes.data(), static_cast<int64_t>(bytes.size())).text());
    return rknn_init(context, path("model/model.onnx").string().data(), 0, 0, nullptr);
  }

 private:
  void write(const std::string& name, std::string_view bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
  }

  TemporaryFile unique_{{}};
  Path root_;
};

}  // namespace

TEST_CASE("a 4-D input is NHWC, with mean and std from the metadata") {
  Network network = identity_network({1, 2, 1, 3});
  network.metadata =
      GENERATE(onnx::Entries{{"mean", "[10, 20]"}, {"std", "2"}},
               onnx::Entries{{"mean", "0"}, {"mean.input0", "10 20"}, {"std.input0", "2,2"}});
  const Client client(network.finish());
  const rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  CHECK(attr.fmt == RKNN_TENSOR_NHWC);
  CHECK(Shape(attr.dims, attr.dims + attr.n_dims) == Shape{1, 1, 3, 2});

  std::vector<uint8_t> pixels = {10, 40, 12, 42, 14, 44};
  rknn_input input = input_of(pixels, RKNN_TENSOR_UINT8);
  REQUIRE(rknn_inputs_set(client, 1, &input) == RKNN_SUCC);
  REQUIRE(rknn_run(client, nullptr) == RKNN_SUCC);
  CHECK(client.get() == Floats{0, 1, 2, 10, 11, 12});
}

TEST_CASE("metadata that does not fit is named") {
  Network network = identity_network({1, 3, 2, 2});
  const std::string value = GENERATE("1 2", "1 2 x", "1 0 1", "");
  network.metadata = {{"std", value}};
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "the metadata 'std' is '" + value, network.finish());
}

TEST_CASE("a batch size is one whole number") {
  Network network = identity_network({1, 2});
  network.metadata = {{"rknn.batch_size", GENERATE("0", "2.5", "4097")}};
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "not a number from 1 to 4096", network.finish());
}

TEST_CASE("an open batch is 1, and another open size must be chosen") {
  const Client client(identity_network({-1, 5}).finish());
  CHECK(client.attr(RKNN_QUERY_OUTPUT_ATTR).n_elems == 5);
  const Client waiting(identity_network({1, 3, -1, 8}).finish());
  check_refusal(RKNN_ERR_FAIL, "rknn_set_input_shapes", [&] { return rknn_run(waiting, nullptr); });
}

TEST_CASE("a QDQ pair becomes an int8 tensor under its ONNX name") {
  Network network;
  const std::string rectified = network.node("Relu", {network.input({3})});
  network.output(network.node("Neg", {network.quantized(rectified, 0.5, 1, DataType::kUInt8)}));
  const std::vector<uint8_t> bytes = network.finish();
  const ModelFile file = read_back(bytes).value();
  CHECK(file.info.format == ModelFormat::kOnnx);
  REQUIRE(file.graph.nodes.size() == 2);
  const Tensor& between = file.graph.tensors[file.graph.nodes[0].outputs[0]];
  CHECK(between.name == rectified);
  CHECK(between.encoding == Encoding{DataType::kInt8, 0.5, -127});
  CHECK(Client(bytes).run({{-1, 0.8, 500}}) == Floats{0, -1, -127});
}

TEST_CASE("nodes may come in any order, but not in a circle") {
  const auto network_from = [](const std::string& source) {
    Network network;
    network.input({2});
    network.writer.add_node({"Neg", "", {"between"}, {"y"}, {}, {}});
    network.writer.add_node({"Relu", "", {source}, {"between"}, {}, {}});
    network.output("y");
    return network.finish();
  };
  CHECK(Client(network_from("input0")).run({{1, -2}}) == Floats{-1, 0});
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "reads 'y', which nothing", network_from("y"));
}

TEST_CASE("an If with a constant condition needs only its own branch") {
  const bool condition = GENERATE(true, false);
  Network network;
  const std::string x = network.input({2});
  const auto branch = [&](const std::string& op) {
    Network inner;
    inner.output(inner.node(op, {x}));
    return inner.writer.graph();
  };
  const std::string known = branch("Neg");
  const std::string unknown = branch("Wobble");
  const std::string flag = network.constant({}, {condition ? 1.0 : 0.0}, DataType::kBool);
  onnx::NodeMessage choice = {"If", "", {flag}, {"y"}, {}, {}};
  choice.nested["then_branch"] = condition ? known : unknown;
  choice.nested["else_branch"] = condition ? unknown : known;
  network.writer.add_node(choice);
  network.output("y");
  CHECK(Client(network.finish()).run({{1, -2}}) == Floats{-1, 2});
}

TEST_CASE("all that an ONNX model lacks is named at once") {
  Network network;
  const std::string x = network.input({1, 1, 2, 2});
  const std::string odd_mode =
      network.node("Pad", {x, network.integers(Reals(8))}, {{"mode", "twirl"}});
  const std::string odd_attribute = network.node("Relu", {x}, {{"slope", Reals{2}}});
  const std::string behind_unknown = network.node("exSwish", {network.node("NonZero", {odd_mode})});
  network.output(network.node("Add", {odd_attribute, behind_unknown}));
  // These could be custom operators, so the run is what fails.
  const Client client(network.finish());
  const std::string cause =
      GENERATE("(NonZero): the operator is unknown", "(exSwish): the operator is unknown",
               "the mode 'twirl'", "its attribute 'slope'");
  check_refusal(RKNN_ERR_FAIL, cause, [&] { return rknn_run(client, nullptr); });
}

TEST_CASE("external weights come from the model's folder, and from nowhere else") {
  const ExternalWeights folder;
  folder.write_floats("model/inner/weights", {0, 10, 20});
  folder.write_floats("outside", {1, 2});
  create_symlink(folder.path("model/inner/weights"), folder.path("model/near"));
  create_symlink(folder.path("outside"), folder.path("model/far"));
  create_directory_symlink(folder.path(""), folder.path("model/up"));
  rknn_context context = 0;
  const auto check_place = [&](const std::string& cause, const onnx::Entries& place) {
    check_refusal(RKNN_ERR_MODEL_INVALID, cause, [&] { return folder.init(&context, place); });
  };

  for (const char* location : {"inner/weights", "near"}) {
    REQUIRE(folder.init(&context, {{"location", location}, {"offset", "4"}}) == RKNN_SUCC);
    Floats values = {1, 2};
    rknn_input input = input_of(values, RKNN_TENSOR_FLOAT32);
    rknn_output output = {1, 1, 0, values.data(), input.size};
    CHECK(rknn_inputs_set(context, 1, &input) == RKNN_SUCC);
    CHECK(rknn_run(context, nullptr) == RKNN_SUCC);
    CHECK(rknn_outputs_get(context, 1, &output, nullptr) == RKNN_SUCC);
    CHECK(values == Floats{11, 22});
    rknn_destroy(context);
  }
  for (const std::string& location : std::vector<std::string>{
           "../outside", "inner/../../outside", folder.path("outside"), "far", "up/outside"}) {
    check_place("leaves the model's folder", {{"location", location}});
  }
  check_place("cannot find", {{"location", "missing"}});
  check_place("constant 'far'", {{"location", "inner"}});
  check_place("constant 'far'", {{"location", "near"}, {"offset", "8"}});
  check_place("offset '-4'", {{"location", "near"}, {"offset", "-4"}});
  check_place("names '12' bytes", {{"location", "near"}, {"length", "12"}});
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "came from memory",
                     ExternalWeights::model({{"location", "near"}}));
}

TEST_CASE("a Split whose sizes add up only with a negative one is refused") {
  Network network;
  network.writer.add_node(
      {"Split", "", {network.weights({2}), network.integers({-4096, 4098})}, {"a", "b"}, {}, {}});
  network.output("b");
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "do not fit together", network.finish());
}

TEST_CASE("a Constant's value is its attribute, whatever operand it names") {
  Network network;
  network.output(network.node("Constant", {network.input({1})}, {{"value_ints", Integers{7, 8}}}));
  CHECK(Client(network.finish()).run({{1}}) == Floats{7, 8});
}

TEST_CASE("a Constant without a number does not become a scalar") {
  Network network;
  Attributes::Map attributes;
  if (GENERATE(true, false)) {
    attributes = {{"value_float", "text"}};
  } else {
    network.writer.add_initializer({"", onnx_number_of(DataType::kFloat32), {0}, {}, {}, {}, {}});
  }
  network.input({1});
  network.output(network.node("Neg", {network.node("Constant", {}, attributes)}));
  CHECK(!runs_or_logs_one_line(network.finish()));
}

TEST_CASE("a quantised output needs values to quantise") {
  Network network;
  network.metadata = {{"rknn.quantized_ports", "1"}};
  // An operand of unknown shape keeps the reader from checking the others.
  const std::string unknown = network.node("Wobble", {network.input({2})});
  network.writer.add_node(
      {"QuantizeLinear", "", {"", network.constant({}, {0.5}), "", unknown}, {"y"}, {}, {}});
  network.writer.add_output(onnx::describe_value("y", DataType::kInt8, {2}));
  const ModelFile file = read_back(network.finish()).value();
  CHECK(file.graph.nodes.back().op == "QuantizeLinear");
}

TEST_CASE("an ONNX file that is cut is refused") {
  Network network = small_network();
  network.metadata = {};  // It is last, and a file without it is whole.
  const std::vector<uint8_t> model = network.finish();
  for (size_t size = 3; size < model.size(); size += (size + 20 > model.size()) ? 1 : 13) {
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "truncated", {model.data(), &model[size]});
  }
}

TEST_CASE("a damaged ONNX file runs or is refused with one line") {
  const ScopedVariable threads("RKNN_THREADS", "1");
  // A damaged pad or scale can make a valid network of a gigabyte, which would only be slow.
  const ScopedVariable memory("RKNN_MAX_MEMORY", "1");
  const std::vector<uint8_t> original = small_network().finish();
  REQUIRE(Client(original).run({Floats(144, 1)}).size() == 3);
  Random random(3);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<uint8_t> model = original;
    const int64_t place = random.between(0, static_cast<int64_t>(model.size()) - 1);
    model[place] = random.pick<uint8_t>({0, 1, 2, 3, 4, 7, 9, 16, '1', 0x7f, 0x80, 0xff});
    CAPTURE(round, place);
    refused += runs_or_logs_one_line(std::move(model)) ? 0 : 1;
  }
  CHECK(refused > 700);
  CHECK(refused < 1900);
}

}  // namespace outcrop::test
