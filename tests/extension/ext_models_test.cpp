// Devices, models and their compilation.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <fstream>

#include "model/compiled_file.h"
#include "support/custom_ops.h"

namespace outcrop::test {
namespace {

// Its layers are packed in each way: directly, by Winograd's method, by depth, as patches, and as
// a matrix. Their weights are whole steps, so the first ones run in int8.
ext::Model packed_network(uint32_t seed = 1) {
  constexpr int64_t kChannels = 16;
  const ext::Value stored({}, RKNN_TENSOR_INT8, 0.25F, -3);
  Random random(seed);
  const ext::Graph graph;
  const auto weights = [&](const std::string& name, const ext::Shape& shape) {
    return graph.constant(name, {shape, RKNN_TENSOR_INT8, 0x1p-9F},
                          ext::in_memory(random.bytes(element_count(shape))));
  };
  graph.input("x", {{1, kChannels, 16, 16}, stored.type, stored.scale, stored.zero_point});
  graph.add("a", Op("Conv", {"x", weights("wa", {kChannels, kChannels, 3, 3})}).gives(stored));
  graph.add("b", Op("Conv", {"a", weights("wb", {kChannels, 1, 3, 3})})
                     .integers("group", {kChannels})
                     .gives(stored));
  graph.add(
      "c",
      Op("ConvTranspose", {"b", weights("wc", {kChannels, 2, 2, 2})}).integers("strides", {2, 2}));
  graph.output(graph.add("y", Op("MatMul", {"c", weights("wd", {24, 2})})));
  return graph.finish();
}

Values result_of(const ext::Compilation& compilation) {
  const ext::Shape shape = {1, 16, 16, 16};
  return infer(ext::Instance(compilation),
               tensor_of(shape, Random(2).reals(element_count(shape), -20, 20)));
}

void overwrite(const std::string& path, const std::vector<uint8_t>& bytes) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << std::string(bytes.begin(), bytes.end());
}

std::vector<std::string> names_of(rknn_ext_device_type type, uint32_t abilities = 0) {
  std::vector<std::string> names;
  for (const auto& device : ext::devices({sizeof(rknn_ext_device_filter), type, abilities, {}})) {
    names.emplace_back(device.name);
  }
  return names;
}

int read_counting_weights(void* calls, const char* location, uint64_t offset, uint64_t size,
                          void* target) {
  ++*static_cast<int*>(calls);
  std::fill_n(static_cast<float*>(target), size / sizeof(float), static_cast<float>(offset));
  return std::string(location) == "anywhere" ? 0 : 5;
}

int write_own_niceness(void* /*state*/, const rknn_ext_view* /*inputs*/,
                       const rknn_ext_view* outputs) {
  *static_cast<float*>(outputs->data) =
      static_cast<float>(getpriority(PRIO_PROCESS, static_cast<id_t>(syscall(SYS_gettid))));
  return 0;
}

}  // namespace

TEST_CASE("needs 1 and 2: devices are listed by kind and ability") {
  using Names = std::vector<std::string>;
  CHECK(names_of(RKNN_EXT_DEVICE_CPU) == Names{"emulator"});
  CHECK(names_of(RKNN_EXT_DEVICE_NPU).back() == "simulator");
  CHECK(names_of(RKNN_EXT_DEVICE_NPU, RKNN_EXT_CAN_RUN_GRAPHS).empty());
  const ext::Model model = one_node("Relu", {{2}});
  CHECK(std::string(ext::Compilation(model, on_devices(" Emulator,")).describe().devices) ==
        "emulator");
  check_throws(RKNN_ERR_PARAM_INVALID, "no device 'tpu'",
               [&] { ext::Compilation(model, on_devices("tpu")); });
}

TEST_CASE("need 3: a device tells which nodes it can run, without compiling") {
  std::vector<ext::Placement> nodes;
  const ext::Model model = open_bytes(chain_of({"Relu", "cstA"}).finish());
  const auto spans =
      spans_of(RKNN_EXT_TRACE_COMPILE, [&] { CHECK(!model.runs_on("emulator", &nodes)); });
  CHECK(count_holding(spans, "prepare") == 0);
  REQUIRE(nodes.size() == 2);
  CHECK(nodes[0].device == "emulator");
  CHECK(nodes[1].device.empty());
  CHECK(nodes[1].reason == "the operator is unknown");
  CHECK(one_node("Relu", {{2}}).runs_on("emulator"));
  CHECK(!one_node("Relu", {{2}}).runs_on("simulator"));
}

TEST_CASE("needs 5 and 6: nothing runs on a device that was not named, and the report says why") {
  const ext::Model model = one_node("Relu", {{2}});
  rknn_ext_compile_options options = on_devices("simulator");
  check_throws(RKNN_ERR_FAIL,
               "node 'y' (Relu): the model holds no NPU commands; name another device",
               [&] { ext::Compilation(model, options); });
  options.allows_cpu_fallback = 1;
  const ext::Compilation compilation(model, options);
  CHECK(std::string(compilation.describe().devices) == "simulator,emulator");
  CHECK(compilation.placement().at(0).device == "emulator");
  CHECK(compilation.placement().at(0).reason == "the model holds no NPU commands");
}

TEST_CASE("need 9: the contents pick the reader, from memory, a path or a descriptor") {
  Network network;
  network.output(network.node("Relu", {network.input({1, 2})}));
  const bool is_onnx = GENERATE(false, true);
  const std::vector<uint8_t> bytes = is_onnx ? network.finish() : chain_of({"Relu"}).finish();
  std::vector<uint8_t> padded(5);
  padded.insert(padded.end(), bytes.begin(), bytes.end());
  TemporaryFile file(padded);
  const UniqueFd fd(open(file.path(), O_RDONLY | O_CLOEXEC));
  for (const auto& source :
       {ext::in_memory(bytes), ext::in_file(file.path(), 5), ext::in_fd(fd.get(), 5)}) {
    const ext::Model model(source);
    CHECK(std::string(model.describe().format) == (is_onnx ? "onnx" : "rknn"));
    CHECK(infer(ext::Instance(model), tensor_of({1, 2}, {-1, 2})) == Values{0, 2});
  }
  check_throws(RKNN_ERR_MODEL_INVALID, "", [&] { ext::Model(ext::in_fd(fd.get())); });
}

TEST_CASE("need 10: the schema marks free axes, and an instance has none") {
  ext::Value picture({1, 3, RKNN_EXT_FREE, 4});
  picture.symbols = {"", "", "height"};
  const ext::Model model = one_node("Relu", picture);
  const ext::Value input = model.inputs().at(0);
  CHECK(input.name == "x");
  CHECK(input.shape == picture.shape);
  CHECK(input.symbols[2] == "height");
  CHECK(input.size == 0);
  check_throws(RKNN_ERR_PARAM_INVALID, "has a free axis", [&] { ext::Tensor{picture}; });

  const ext::Value seven_rows({1, 3, 7, 4});
  const rknn_ext_value_info chosen = seven_rows.info();
  const rknn_ext_value_info* shapes = &chosen;
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.input_shapes = &shapes;
  options.n_input_shapes = 1;
  const ext::Instance instance{ext::Compilation(model, options)};
  CHECK(instance.output("y").describe().shape == ext::Shape{1, 3, 7, 4});
  check_throws(RKNN_ERR_PARAM_INVALID, "it has output 0 ('y')",
               [&] { instance.output("x").describe(); });
}

TEST_CASE("need 14: the program supplies external weights, once for all shapes") {
  const auto bytes_for = [](const std::string& location) {
    Network network;
    network.writer.add_initializer(
        {"far", 1, {1}, {}, {}, {}, {{"location", location}, {"offset", "7"}}});
    network.output(network.node("Add", {network.input({1, -1}), "far"}));
    return network.finish();
  };
  int calls = 0;
  const rknn_ext_open_options options = {sizeof(options), read_counting_weights, &calls};
  const ext::Instance instance(ext::Model(ext::in_memory(bytes_for("anywhere")), &options));
  CHECK(infer(instance, tensor_of({1, 2}, {1, 2})) == Values{8, 9});
  CHECK(infer(instance, tensor_of({1, 1}, {3})) == Values{10});
  CHECK(calls == 1);
  check_throws(RKNN_ERR_MODEL_INVALID, "read_weights returned 5 for 4 bytes of 'elsewhere'",
               [&] { ext::Model(ext::in_memory(bytes_for("elsewhere")), &options); });
}

TEST_CASE(
    "need 15: an instance outlives its bytes, model and compilation, and is an rknn_context") {
  std::vector<uint8_t> bytes = chain_of({"Neg"}).finish();
  const ext::Instance first(open_bytes(bytes));
  const Client from_init(bytes);
  std::fill(bytes.begin(), bytes.end(), 0);
  CHECK(infer(first, tensor_of({1, 2}, {1, 2})) == Values{-1, -2});
  Values values(2);
  rknn_output output = {1, 1, 0, values.data(), 8};
  CHECK(rknn_outputs_get(first.get(), 1, &output, nullptr) == RKNN_SUCC);
  CHECK(values == Values{-1, -2});

  rknn_ext_compilation compilation = nullptr;
  REQUIRE(rknn_ext_instance_compilation(from_init, &compilation) == RKNN_SUCC);
  CHECK(infer(ext::Instance(ext::Compilation(compilation)), tensor_of({1, 2}, {3, 4})) ==
        Values{-3, -4});
  check_refusal(RKNN_ERR_CTX_INVALID, "no live object",
                [&] { return rknn_ext_release(compilation); });
}

TEST_CASE("a handle of another kind, and a struct of no size or of a later release, are refused") {
  const ext::Graph graph;
  const ext::Model model = one_node("Relu", {{2}});
  rknn_ext_compilation compilation = nullptr;
  check_refusal(RKNN_ERR_CTX_INVALID, "no live model", [&] {
    return rknn_ext_compile(reinterpret_cast<rknn_ext_model>(graph.get()), nullptr, &compilation);
  });
  struct Later {
    rknn_ext_compile_options known;
    uint64_t added;
  } options{};
  const auto compile = [&] { return rknn_ext_compile(model.get(), &options.known, &compilation); };
  check_refusal(RKNN_ERR_PARAM_INVALID, "struct_size", compile);
  options.known.struct_size = sizeof(options);
  CHECK((compile() | rknn_ext_release(compilation)) == RKNN_SUCC);
  options.added = 1;
  check_refusal(RKNN_ERR_PARAM_INVALID, "a later release", compile);
}

TEST_CASE("need 16: the preference decides how many threads a run takes") {
  const ScopedVariable threads("RKNN_THREADS", "3");
  const auto threads_for = [](rknn_ext_preference preference) {
    auto options = ext::defaults<rknn_ext_compile_options>();
    options.preference = preference;
    return ext::Compilation(one_node("Relu", {{2}}), options).describe().cpu_threads;
  };
  CHECK(threads_for(RKNN_EXT_PREFER_LATENCY) == 3);
  CHECK(threads_for(RKNN_EXT_PREFER_THROUGHPUT) == 1);
  CHECK(threads_for(RKNN_EXT_PREFER_LOW_POWER) == 1);
}

TEST_CASE("need 17: queued runs of a lower priority are nicer") {
  const ext::Value one_number({1});
  const rknn_ext_value_info number = one_number.info();
  const rknn_ext_value_info* outputs = &number;
  auto processor = ext::defaults<rknn_ext_processor>();
  processor.outputs = &outputs;
  processor.n_outputs = 1;
  processor.run = write_own_niceness;
  const auto niceness_for = [&](rknn_ext_priority priority) {
    auto options = ext::defaults<rknn_ext_compile_options>();
    options.priority = priority;
    const ext::Instance instance{ext::Compilation(ext::Model(processor), options)};
    const ext::Tensor result = ext::bind_new(instance.output());
    instance.start().wait();
    return result.read()[0];
  };
  constexpr float kNicest = 19;
  CHECK(niceness_for(RKNN_EXT_PRIORITY_LOW) ==
        std::min(niceness_for(RKNN_EXT_PRIORITY_HIGH) + 10, kNicest));
}

TEST_CASE("need 17: compiling ends at its deadline") {
  const ext::Graph graph;
  std::string value = graph.input("x", {{1, 512}});
  add_floats(graph, "weights", {512, 512}, Values(512 * 512, 1));
  for (int layer = 0; layer < 200; ++layer) {
    value = graph.add(std::to_string(layer), Op("MatMul", {value, "weights"}));
  }
  graph.output(value);
  const ext::Model model = graph.finish();
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.timeout_ms = 1;
  check_throws(RKNN_ERR_TIMEOUT, "timeout_ms", [&] { ext::Compilation(model, options); });
}

TEST_CASE("need 18: the cache serves the same model, and is made again when stale or damaged") {
  const TemporaryFolder folder;
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.cache_folder = folder.path().c_str();
  options.cache_token = "../my model";
  const auto check_compilation = [&](uint32_t seed, bool is_stored) {
    const ext::Compilation compilation(packed_network(seed), options);
    CHECK((compilation.describe().was_stored != 0) == is_stored);
    CHECK(result_of(compilation) == result_of(ext::Compilation(packed_network(seed))));
    REQUIRE(folder.files().size() == 1);
  };
  check_compilation(1, false);
  check_compilation(1, true);
  check_compilation(2, false);
  check_compilation(2, true);
  const std::string path = folder.files()[0];
  const std::vector<uint8_t> whole = read_bytes(path);
  for (const size_t place : {size_t{0}, size_t{8}, size_t{12}, size_t{40}, whole.size() - 1}) {
    std::vector<uint8_t> damaged = whole;
    damaged[place] ^= 1;
    overwrite(path, damaged);
    check_compilation(2, false);
    damaged.resize(place);
    overwrite(path, damaged);
    check_compilation(2, false);
  }
  check_compilation(2, true);
}

TEST_CASE("a cache that cannot be written says so, and the model compiles") {
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.cache_folder = "/dev/null/cache";
  LogCapture log;
  CHECK(ext::Compilation(packed_network(), options).describe().was_stored == 0);
  CHECK(count_holding(log.take_lines(), "the model is not cached") == 1);
}

TEST_CASE("a cache folder with an empty name is none") {
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.cache_folder = "";
  LogCapture log;
  for (int time = 0; time < 2; ++time) {
    CHECK(ext::Compilation(packed_network(), options).describe().was_stored == 0);
  }
  CHECK(count_holding(log.take_lines(), "the model is not cached") == 0);
}

TEST_CASE("need 19: a saved compilation opens as any model does, on any CPU") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/model.outcrop";
  const ext::Compilation original(packed_network());
  original.save(path);
  const ext::Compilation loaded{ext::Model(path)};
  CHECK(loaded.describe().was_stored == 1);
  CHECK(result_of(loaded) == result_of(original));
  CHECK(Client(read_bytes(path)).attr(RKNN_QUERY_OUTPUT_ATTR).n_elems == 96);

  CompiledFile file = read_compiled_file(read_file(path).value()).value();
  file.layers.target = "another release";
  REQUIRE(write_compiled_file(path, file).is_ok());
  const ext::Compilation again{ext::Model(path)};
  CHECK(again.describe().was_stored == 0);
  CHECK(result_of(again) == result_of(original));

  std::vector<uint8_t> bytes = read_bytes(path);
  bytes.pop_back();
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "its checksum is wrong", bytes);
}

// If the results differ, the packing has changed: raise kPackingVersion. The file stays as it is.
TEST_CASE("a compiled file of format 1 gives the results of its model") {
  const ScopedVariable scalar("RKNN_ISA", "scalar");
  const std::string path = OUTCROP_SOURCE_DIR "/tests/extension/format_1.outcrop";
  CHECK(result_of(ext::Compilation(ext::Model(path))) ==
        result_of(ext::Compilation(packed_network())));
}

}  // namespace outcrop::test
