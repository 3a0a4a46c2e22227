// A file past a limit is refused before it costs much. This counts the memory, and prints the time.
#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <ctime>
#include <new>

#include "base/limits.h"
#include "fuzz/npu_model.h"
#include "model/compiled_file.h"
#include "model/model_file.h"
#include "onnx/network.h"
#include "rknn_text.h"
#include "support/client.h"

namespace {

std::atomic<int64_t> held_bytes;
std::atomic<int64_t> most_held_bytes;

void* counted(void* block) {
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  const int64_t held = held_bytes += static_cast<int64_t>(malloc_usable_size(block));
  most_held_bytes = std::max<int64_t>(most_held_bytes, held);
  return block;
}

void release(void* block) {
  held_bytes -= static_cast<int64_t>(malloc_usable_size(block));
  std::free(block);
}

}  // namespace

void* operator new(size_t size) { return counted(std::malloc(size)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return counted(memalign(static_cast<size_t>(alignment), size));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }

namespace outcrop::test {
namespace {

using File = std::vector<uint8_t>;
using fuzz::NpuModel;

template <typename Call>
void check_cheap(const std::string& name, const std::string& cause, Call call) {
  constexpr double kMegabyte = 1 << 20;
  CAPTURE(name);
  const int64_t before = most_held_bytes = held_bytes.load();
  const std::clock_t start = std::clock();
  check_refusal(RKNN_ERR_MODEL_INVALID, cause, call);
  const double megabytes = static_cast<double>(most_held_bytes - before) / kMegabyte;
  fmt::print("{:<28}{:6.1f} MB{:6} ms\n", name, megabytes,
             (std::clock() - start) * 1000 / CLOCKS_PER_SEC);
  CHECK(megabytes > 0);
  CHECK(megabytes < 100);
}

void check_cheap_refusal(const std::string& name, const std::string& cause, File file) {
  rknn_context context = 0;
  check_cheap(name, cause,
              [&] { return rknn_init(&context, file.data(), file.size(), 0, nullptr); });
}

// `build` gives the name of the output.
template <typename Build>
File onnx_file(Build build) {
  Network network;
  network.output(build(network));
  return network.finish();
}

// A graph of nothing but empty entries of one field.
File onnx_entries(uint8_t field) {
  constexpr size_t kCount = 1 << 20;
  File file = {0x08, 0x08, 0x3A, 0x80, 0x80, 0x80, 0x01};
  for (size_t entry = 0; entry < kCount; ++entry) {
    file.insert(file.end(), {static_cast<uint8_t>(field << 3 | 2), 0});
  }
  return file;
}

std::string filled(Network& network, const Reals& shape) {
  return network.node("ConstantOfShape", {network.integers(shape)});
}

std::string nested_branches(Network& network, int depth) {
  const std::string condition = network.input({}, DataType::kBool);
  const auto branch_with = [](const onnx::NodeMessage& node) {
    onnx::Writer writer;
    writer.add_node(node);
    writer.add_output({"y", 0, {}});
    return writer.graph();
  };
  const std::string last = branch_with({"Not", "", {condition}, {"y"}, {}, {}});
  std::string inner = last;
  const auto choice = [&] {
    return onnx::NodeMessage{"If",  "", {condition},
                             {"y"}, {}, {{"then_branch", inner}, {"else_branch", last}}};
  };
  for (int level = 1; level < depth; ++level) {
    inner = branch_with(choice());
  }
  network.writer.add_node(choice());
  return "y";
}

File gguf_file(uint64_t tensors, uint64_t keys, uint64_t values) {
  File file = {'G', 'G', 'U', 'F', 3, 0, 0, 0};
  constexpr uint64_t kListOfBytes = 9;
  for (const uint64_t number : {tensors, keys, uint64_t{0}, kListOfBytes, values}) {
    file.resize(file.size() + sizeof(number));
    std::memcpy(&file[file.size() - sizeof(number)], &number, sizeof(number));
  }
  return file;
}

}  // namespace

TEST_CASE("an ONNX file has so many parts at most") {
  check_cheap_refusal("ONNX nodes", "RKNN_MAX_NODES", onnx_entries(1));
  check_cheap_refusal("ONNX weights", "RKNN_MAX_TENSORS", onnx_entries(5));
  check_cheap_refusal("ONNX outputs", "the limit is 4096", onnx_entries(12));
  check_cheap_refusal("ONNX axes", "the API allows 16",
                      onnx_file([](Network& net) { return net.input(Shape(100'000, 1)); }));
  check_cheap_refusal("ONNX elements", "too large", onnx_file([](Network& net) {
                        return filled(net, {1 << 15, 1 << 15});
                      }));
  check_cheap_refusal("ONNX nesting", "more than 16 deep",
                      onnx_file([](Network& net) { return nested_branches(net, 1000); }));
}

TEST_CASE("a small ONNX file cannot ask for much memory") {
  const auto check = [](const char* name, auto build) {
    check_cheap_refusal(name, "RKNN_MAX_MEMORY", onnx_file(build));
  };
  check("ONNX input", [](Network& net) { return net.node("Relu", {net.input({1 << 28})}); });
  check("ConstantOfShape", [](Network& net) { return filled(net, {1 << 14, 30'000}); });
  check("Resize, on its way", [](Network& net) {
    return net.node("Resize", {net.input({1 << 20, 1}), "", "", net.integers({1, 1 << 20})});
  });
  check("Conv, its padding", [](Network& net) {
    return net.node("Conv", {net.input({1, 1, 1, 1}), net.weights({1, 1, 2, 2})},
                    {{"pads", Integers(4, 1 << 18)}, {"dilations", Integers(2, 1 << 19)}});
  });
  check("folding", [](Network& net) {
    std::vector<std::string> operands(200);
    std::generate(operands.begin(), operands.end(), [&] { return filled(net, {1 << 22}); });
    return net.node("Sum", operands);
  });
  check("one constant, used often", [](Network& net) {
    const std::string constant = filled(net, {1 << 20});
    std::string x = net.input({1 << 20});
    for (int use = 0; use < 1000; ++use) {
      x = net.node("Add", {x, constant});
    }
    return x;
  });
}

TEST_CASE("a small ONNX file cannot ask for endless work") {
  check_cheap_refusal("MaxPool", "RKNN_MAX_WORK", onnx_file([](Network& net) {
                        return net.node("MaxPool", {net.input({1, 1, 4096, 4096})},
                                        {{"kernel_shape", Integers(2, 2048)}});
                      }));
  check_cheap_refusal("Einsum", "RKNN_MAX_WORK", onnx_file([](Network& net) {
                        const std::string x = net.input({1024});
                        return net.node("Einsum", {x, x, x, x, x}, {{"equation", "a,b,c,d,e->ab"}});
                      }));
}

TEST_CASE("external weights cannot be read again and again") {
  constexpr int64_t kSize = 1 << 20;
  TemporaryFile weights{File(2 * kSize)};
  Network network;
  const std::string location = std::filesystem::path(weights.path()).filename();
  for (int offset = 0; offset < 4000; ++offset) {
    const onnx::Entries place = {{"location", location}, {"offset", std::to_string(offset)}};
    network.writer.add_initializer({"w", 2, {kSize}, {}, {}, {}, place});
  }
  network.output("w");
  TemporaryFile model(network.finish());
  rknn_context context = 0;
  check_cheap("ONNX external weights", "unfolds",
              [&] { return rknn_init(&context, model.path(), 0, 0, nullptr); });
}

TEST_CASE("a small .rknn file cannot ask for much") {
  const TensorSpec small = {{1, 4}};
  ModelWriter writer = identity_model(small);
  SECTION("memory") {
    check_cheap_refusal(".rknn tensor", "RKNN_MAX_MEMORY", identity_model({{1 << 28}}).finish());
  }
  SECTION("batch") {
    writer.batch_size = 1 << 30;
    check_cheap_refusal(".rknn batch", "not a number up to 4096", writer.finish());
  }
  SECTION("tensors") {
    writer.tensors.resize(140'000);
    check_cheap_refusal(".rknn tensors", "RKNN_MAX_TENSORS", writer.finish());
  }
  SECTION("references") {
    writer.tensors[1].name.assign(100'000, 'x');
    writer.nodes[0].inputs.assign(100'000, 1);
    check_cheap_refusal(".rknn references", "unfolds", writer.finish());
  }
  SECTION("channels") {
    ConvolutionSpec spec;
    spec.weights = spec.bias = {1};
    const TensorSpec pixel = {{1, 1, 1, 1}};
    const int result = writer.convolution(writer.input(pixel), spec, pixel);
    writer.tensors[result].shape[kChannelAxis] = 1 << 22;
    check_cheap_refusal(".rknn channels", "unfolds", writer.finish());
  }
  SECTION("the NPU's memory") {
    NpuModel model("rk3588");
    model.tensors[fuzz::kSums].offset = 3U << 30;
    check_cheap_refusal(".rknn internal memory", "RKNN_MAX_MEMORY", model.finish());
  }
  SECTION("its size") {
    TemporaryFile file(writer.finish());
    REQUIRE(truncate(file.path(), INT32_MAX) == 0);
    rknn_context context = 0;
    check_cheap("file size", "under 2 GiB",
                [&] { return rknn_init(&context, file.path(), 0, 0, nullptr); });
  }
}

TEST_CASE("each node pays for unpacking the compressed weights that it uses") {
  NpuModel model("rk3588");
  model.compress_weights();
  model.tensors[fuzz::kWeights].native_shape[0] = 20'000;  // 10 MB of the 16 that are allowed.
  model.nodes[1] = model.nodes[0];
  model.nodes[1].output = fuzz::kSums;
  TemporaryFile file(model.finish());
  const Graph graph = read_model_file(read_model_bytes(file.path()).value()).value().graph;
  CHECK(graph.nodes[0].problem.is_ok());
  CHECK_THAT(graph.nodes[1].problem.message(), Catch::Contains("unfolds"));
}

TEST_CASE("the tables of a .rknn file cannot share one long text") {
  flatbuffers::FlatBufferBuilder builder;
  const auto name = builder.CreateString(std::string(1 << 18, 'x'));
  std::vector<flatbuffers::Offset<file::Node>> nodes(20'000);
  std::generate(nodes.begin(), nodes.end(), [&] { return file::CreateNode(builder, name); });
  const std::vector graphs = {file::CreateGraphDirect(builder, nullptr, &nodes)};
  file::FinishModelBuffer(builder, file::CreateModelDirect(builder, 0, nullptr, &graphs));
  constexpr size_t kSizeOffset = 16;
  constexpr size_t kHeaderSize = 64;
  const uint64_t size = builder.GetSize();
  File file = NpuModel("rk3588").finish();
  file.resize(kHeaderSize);
  std::memcpy(&file[kSizeOffset], &size, sizeof(size));
  file.insert(file.end(), builder.GetBufferPointer(), builder.GetBufferPointer() + size);
  file.resize(file.size() + sizeof(uint64_t));
  check_cheap_refusal(".rknn shared text", "unfolds", file);
}

TEST_CASE("the sections of a compiled file cannot share one long name") {
  CompiledFile compiled;
  compiled.layers.entries[std::string(1 << 18, 'x')].resize(20'000);
  TemporaryFile file({});
  REQUIRE(write_compiled_file(file.path(), compiled).is_ok());
  check_cheap_refusal("compiled sections", "unfolds", read_bytes(file.path()));
}

TEST_CASE("a GGUF file has so many parts at most") {
  constexpr uint64_t kMany = uint64_t{1} << 40;
  for (const auto& [subject, bytes] :
       {std::pair("tensors", gguf_file(kMany, 0, 0)), std::pair("keys", gguf_file(0, kMany, 0)),
        std::pair("values", gguf_file(0, 1, kMany))}) {
    TemporaryFile file(bytes);
    rknn_text_model model = 0;
    check_cheap(fmt::format("GGUF {}", subject), fmt::format("has {} {}", kMany, subject),
                [&] { return rknn_text_model_load(file.path(), nullptr, &model); });
  }
}

TEST_CASE("an estimate that is no number is past its limit") {
  CHECK(limits::kWork.check(std::nan("")).code() == RKNN_ERR_MODEL_INVALID);
}

TEST_CASE("a variable moves its limit") {
  const auto [variable, enough] =
      GENERATE(table<std::string, std::string>({{"RKNN_MAX_NODES", "2"},
                                                {"RKNN_MAX_TENSORS", "3"},
                                                {"RKNN_MAX_MEMORY", " 16 "},
                                                {"RKNN_MAX_WORK", "5"}}));
  const File file = onnx_file(
      [](Network& net) { return net.node("Neg", {net.node("Relu", {net.input({1 << 20})})}); });
  const auto check_with = [&, name = variable](const std::string& value, int code) {
    const ScopedVariable setting(name, value);
    check_init_refusal(code, name, file);
  };
  check_with(std::to_string(std::stoi(enough) - 1), RKNN_ERR_MODEL_INVALID);
  check_with("0", RKNN_ERR_PARAM_INVALID);
  check_with("2G", RKNN_ERR_PARAM_INVALID);
  const ScopedVariable setting(variable, enough);
  CHECK(rknn_run(Client(file), nullptr) == RKNN_SUCC);
}

}  // namespace outcrop::test
