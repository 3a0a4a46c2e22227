// The extension API, and its C++ classes, on a failing machine.
#include <array>
#include <climits>

#include "faults/sweep.h"
#include "support/extension.h"
#include "support/subject.h"

namespace outcrop::test {
namespace {

// y = x * [1, 10], for any number of rows.
ext::Model weighted_sum() {
  const ext::Graph graph;
  add_floats(graph, "weights", {2, 1}, {1, 10});
  graph.output(graph.add("y", Op("MatMul", {graph.input("x", {{RKNN_EXT_FREE, 2}}), "weights"})));
  return graph.finish();
}

bool sums_rows(const ext::Instance& instance, int64_t rows) {
  return infer(instance, tensor_of({rows, 2}, Values(2 * rows, 2))) == Values(rows, 22);
}

// Its one output is its one input, plus 1. `releases` counts the calls of `release`, and turns
// negative if one follows an error.
ext::Model incrementer(int& releases) {
  const ext::Value one({1, 1});
  const rknn_ext_value_info info = one.info();
  const rknn_ext_value_info* ports[] = {&info};
  auto processor = ext::defaults<rknn_ext_processor>();
  processor.inputs = processor.outputs = ports;
  processor.n_inputs = processor.n_outputs = 1;
  processor.user = &releases;
  processor.run = [](void* /*state*/, const rknn_ext_view* inputs, const rknn_ext_view* outputs) {
    *static_cast<float*>(outputs->data) = *static_cast<const float*>(inputs->data) + 1;
    return 0;
  };
  processor.release = [](void* user) { ++*static_cast<int*>(user); };
  rknn_ext_model handle = nullptr;
  const int before = releases;
  const int code = rknn_ext_model_from_processor(&processor, &handle);
  if (code != RKNN_SUCC && releases != before) {
    releases = INT_MIN;
  }
  ext::check(code);
  return ext::Model(handle);
}

}  // namespace

TEST_CASE("a graph that is built, and takes other shapes", "[cpu]") {
  sweep([&](Trial& trial) {
    const ext::Instance instance(weighted_sum());
    for (const int64_t rows : {2, 3}) {
      trial.expect(trial.step([&] { return sums_rows(instance, rows); }), kIsRight);
    }
  });
}

TEST_CASE("a compilation that is cached, saved and opened again", "[cpu]") {
  const ext::Model model = weighted_sum();
  const TemporaryFolder folder;
  const std::string saved = folder.path() + "/saved";
  const std::string cache = folder.path() + "/cache";
  auto options = on_devices("emulator");
  options.cache_folder = cache.c_str();
  sweep([&](Trial& trial) {
    const ext::Compilation compilation(model, options);
    trial.step([&] { compilation.save(saved); });
    trial.expect(sums_rows(ext::Instance(ext::Model(saved)), 1), kIsRight);
  });
  CHECK(folder.files() == std::vector<std::filesystem::path>{cache, saved});
}

TEST_CASE("a pipeline with a processor, whose runs are queued", "[cpu]") {
  const ext::Compilation compilation(weighted_sum());
  int releases = 0;
  sweep([&](Trial& trial) {
    trial.expect(releases >= 0, "`release` is not called after an error");
    const ext::Instance first(compilation);
    const ext::Instance second(incrementer(releases));
    ext::bind(first.input(), tensor_of({1, 2}, {1, 2}));
    const ext::Tensor result = ext::bind_new(second.output());
    const ext::Pipeline pipeline = trial.step([&] {
      return ext::Pipeline({first, second}, {{first.output(), second.input()}});
    });
    trial.step([&] { pipeline.start().wait(); });
    trial.step([&] { pipeline.reset(); });
    trial.expect(result.read() == Values{22}, kIsRight);
  });
}

TEST_CASE("a state goes on from the last run that ended well", "[cpu]") {
  const ext::Graph graph;
  add_floats(graph, "one", {1}, {1});
  graph.output(graph.add("next", Op("Add", {graph.input("last", {{1}}), "one"})));
  const ext::Compilation compilation(graph.finish());
  sweep([&](Trial& trial) {
    const ext::Instance instance(compilation);
    trial.step([&] { instance.keep_state("next", "last"); });
    for (int run = 0; run < 3; ++run) {
      rknn_ext_event done = nullptr;
      trial.step([&] {
        ext::check(rknn_ext_run(instance.get(), nullptr, &done));
        const int code = rknn_ext_event_wait(done, RKNN_EXT_FOREVER);
        rknn_ext_release(done);
        ext::check(code);
      });
    }
    float count = 0;
    rknn_output output = {1, 1, 0, &count, sizeof(count)};
    trial.step([&] { ext::check(rknn_outputs_get(instance.get(), 1, &output, nullptr)); });
    trial.expect(count == 3, "each run counts once");
  });
}

TEST_CASE("a pool", "[any]") {
  std::vector<uint8_t> model = subject_model();
  const ext::Instance original = load_model(model);
  const Frame frame(original.get(), 1);
  std::vector<std::vector<uint8_t>> pixels = frame.pixels();
  std::vector<rknn_input> inputs;
  inputs.reserve(pixels.size());
  for (std::vector<uint8_t>& each : pixels) {
    inputs.push_back(input_of(each, RKNN_TENSOR_UINT8));
  }
  const Values& expected = frame.results().at(0);
  sweep([&](Trial& trial) {
    const Values blank(expected.size(), -1);
    std::array<Values, 2> results = {blank, blank};  // One for each attempt.
    size_t attempts = 0;
    const Values* refused = &blank;
    const ext::Pool pool(original.get(), 1);
    trial.step([&] {
      Values& result = results.at(attempts++);
      const Values* earlier = std::exchange(refused, &result);
      const uint64_t number = pool.submit(
          inputs, {{1, 1, 0, result.data(), static_cast<uint32_t>(result.size() * sizeof(float))}});
      refused = earlier;
      pool.receive(number);
    });
    trial.expect(results.at(attempts - 1) == expected, kIsRight);
    trial.expect(*refused == blank, "a frame that was refused does not run");
    trial.expect(pool.receive() == 0, "no frame is left over");
  });
}

TEST_CASE("tensors that are made for their ports", "[any]") {
  std::vector<uint8_t> model = subject_model();
  const ext::Instance original = load_model(model);
  const Values values = Random(1).reals(element_count(original.input().describe().shape), -1, 1);
  const auto infer_values = [&](const ext::Instance& instance) {
    const ext::Tensor input = ext::bind_new(instance.input());
    input.write(values);
    return infer(instance, input);
  };
  const Values expected = infer_values(duplicate(original));
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(original);
    trial.expect(trial.step([&] { return infer_values(instance); }) == expected, kIsRight);
  });
}

}  // namespace outcrop::test
