// Bindings, events, states, pipelines, pools and traces.
#include <poll.h>

#include <fstream>
#include <future>
#include <set>

#include "support/custom_ops.h"

namespace outcrop::test {
namespace {

// sum = total + x
ext::Model accumulator() {
  const ext::Graph graph;
  graph.output(graph.add("sum", Op("Add", {graph.input("x", {{1}}), graph.input("total", {{1}})})));
  graph.output(graph.add("y", Op("Neg", {"sum"})));
  return graph.finish();
}

// A processor that gives each value plus the number of its earlier runs. It fails for a negative
// one.
struct Counter {
  ext::Model model() {
    ext::Value numbers({RKNN_EXT_FREE});
    numbers.symbols = {"count"};
    const rknn_ext_value_info info = numbers.info();
    const rknn_ext_value_info* port = &info;
    const auto create = [](void* user, void** state) {
      *state = new Runs{*static_cast<Counter*>(user)};
      return 0;
    };
    const auto reset = [](void* state) { return static_cast<Runs*>(state)->count = 0; };
    const auto destroy = [](void* state) { delete static_cast<Runs*>(state); };
    const auto release = [](void* user) { ++static_cast<Counter*>(user)->releases; };
    return ext::Model(rknn_ext_processor{sizeof(rknn_ext_processor), &port, 1, &port, 1, this, run,
                                         create, reset, destroy, release});
  }

  struct Runs {
    Counter& counter;
    int count = 0;
  };

  static int run(void* state, const rknn_ext_view* inputs, const rknn_ext_view* outputs) {
    Runs& runs = *static_cast<Runs*>(state);
    if (runs.counter.gate != nullptr) {
      runs.counter.gate->enter();
    }
    const auto* values = static_cast<const float*>(inputs->data);
    runs.counter.last_input = values;
    std::transform(values, values + inputs->dims[0], static_cast<float*>(outputs->data),
                   [&](float value) { return value + static_cast<float>(runs.count); });
    ++runs.count;
    return values[0] < 0 ? RKNN_ERR_INPUT_INVALID : 0;
  }

  Gate* gate = nullptr;
  std::atomic<const void*> last_input{nullptr};
  int releases = 0;
};

ext::RunOptions behind(std::vector<ext::Event> events, int32_t timeout_ms = 0) {
  return {1, timeout_ms, 0, std::move(events)};
}

}  // namespace

TEST_CASE("need 20: the caller's memory stays bound from run to run, and the batch follows it") {
  const ext::Instance instance(one_node("Neg", {{RKNN_EXT_FREE, 2}}));
  Values input = {1, 2, 3, 4};
  Values output(4);
  ext::bind(instance.input("x"), ext::Tensor(ext::Shape{2, 2}, ext::in_memory(input)));
  ext::bind(instance.output(0), ext::Tensor(ext::Shape{2, 2}, ext::in_memory(output)));
  instance.run();
  input[3] = 40;
  REQUIRE(rknn_run(instance.get(), nullptr) == RKNN_SUCC);
  CHECK(output == Values{-1, -2, -3, -40});

  Values other = {5, 6, 7, 8};
  rknn_input replacement = input_of(other, RKNN_TENSOR_FLOAT32);
  REQUIRE(rknn_inputs_set(instance.get(), 1, &replacement) == RKNN_SUCC);
  ext::bind(instance.output(), {});
  instance.run();
  CHECK(input == Values{1, 2, 3, 40});
  CHECK(output == Values{-1, -2, -3, -40});
}

TEST_CASE("one tensor may be both an input and an output") {
  const ext::Instance instance(one_node("Transpose", {{2, 2}}));
  const ext::Tensor tensor = tensor_of({2, 2}, {1, 2, 3, 4});
  ext::bind(instance.input(), tensor);
  ext::bind(instance.output(), tensor);
  instance.run();
  CHECK(tensor.read() == Values{1, 3, 2, 4});
}

TEST_CASE("needs 21 and 28: many threads wait for one event, and a lock waits for the run") {
  Gate gate;
  Counter counter = {&gate};
  const ext::Instance instance(counter.model());
  ext::bind(instance.input(), tensor_of({1}, {7}));
  const ext::Tensor output = ext::bind_new(instance.output());
  const ext::Event done = instance.start();
  gate.await_arrivals(1);
  const UniqueFd fd(done.new_fd());
  pollfd polled = {fd.get(), POLLIN, 0};
  CHECK(!done.wait(0));
  CHECK(poll(&polled, 1, 0) == 0);
  std::future<bool> waiters[] = {std::async(std::launch::async, [&] { return done.wait(); }),
                                 std::async(std::launch::async, [&] { return done.wait(); })};
  auto reader = std::async(std::launch::async, [&] { return output.read(); });
  CHECK(reader.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout);
  gate.let_pass();
  CHECK((waiters[0].get() && waiters[1].get()));
  CHECK(reader.get() == Values{7});
  CHECK(poll(&polled, 1, 0) == 1);
}

TEST_CASE("needs 22 and 31: a burst carries its state, and a reset starts it again") {
  const ext::Instance instance(accumulator());
  instance.keep_state("sum", "total");
  ext::bind(instance.input("x"), tensor_of({1}, {2}));
  const ext::Tensor y = ext::bind_new(instance.output("y"));
  instance.run({5, 0, 0, {}});
  instance.run();
  CHECK(y.read() == Values{-12});
  CHECK(instance.timing().copied_bytes == 0);
  instance.reset();
  instance.run();
  CHECK(y.read() == Values{-2});

  ext::bind(instance.input("total"), tensor_of({1}, {100}));
  instance.run({2, 0, 0, {}});
  CHECK(y.read() == Values{-104});
  instance.reset();
  instance.run();
  CHECK(y.read() == Values{-102});
  check_throws(RKNN_ERR_PARAM_INVALID, "is a state", [&] { ext::bind(instance.output("sum"), y); });
}

TEST_CASE("need 31: a state may grow, as a cache of keys does") {
  const ext::Graph graph;
  graph.input("token", {{1}});
  graph.add("present",
            Op("Concat", {graph.input("past", {{RKNN_EXT_FREE}}), "token"}).integers("axis", {0}));
  graph.output(graph.add("sum", Op("ReduceSum", {"present"})));
  graph.output("present");
  const ext::Instance instance(graph.finish());
  instance.keep_state("present", "past", GENERATE(0, 1024));
  for (int sequence = 0; sequence < 2; ++sequence) {
    for (const float token : {1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}) {
      CHECK(infer(instance, tensor_of({1}, {token})) == Values{token * (token + 1) / 2});
    }
    CHECK(instance.input("past").describe().shape == ext::Shape{7});
    instance.reset();
  }
}

TEST_CASE("need 23: a run waits for fences and runs, and fails if they do") {
  Counter counter;
  const ext::Instance first(counter.model());
  const ext::Instance second(one_node("Neg", {{1}}));
  const ext::Tensor input = ext::bind_new(first.input());
  ext::bind(second.input(), ext::bind_new(first.output()));
  const ext::Tensor output = ext::bind_new(second.output());

  const Fence fence;
  const ext::Event last =
      second.start(behind({first.start(behind({ext::Event::from_fd(fence.fd())}))}));
  CHECK(!last.wait(10));
  input.write(Values{4});
  fence.signal();
  CHECK(last.wait());
  CHECK(output.read() == Values{-4});

  input.write(Values{-1});
  const ext::Event failed = second.start(behind({first.start()}));
  check_throws(RKNN_ERR_INPUT_INVALID, "waits for work that failed: the processor's `run`",
               [&] { failed.wait(); });
  CHECK(output.read() == Values{-4});
}

TEST_CASE("need 17: a missed deadline or a cancellation leaves the instance usable") {
  const ext::Instance instance(one_node("Neg", {{1}}));
  const Fence fence;
  const ext::Event never = ext::Event::from_fd(fence.fd());
  check_throws(RKNN_ERR_TIMEOUT, "did not signal", [&] { instance.run(behind({never}, 5)); });
  check_throws(RKNN_ERR_TIMEOUT, "timeout_ms", [&] { instance.run({UINT32_MAX, 5, 0, {}}); });
  for (const ext::RunOptions& endless : {behind({never}), ext::RunOptions{UINT32_MAX, 0, 0, {}}}) {
    const ext::Event done = instance.start(endless);
    done.cancel();
    CHECK(rknn_ext_event_wait(done.get(), RKNN_EXT_FOREVER) == RKNN_EXT_ERR_CANCELLED);
  }
  CHECK(infer(instance, tensor_of({1}, {1})) == Values{-1});
}

TEST_CASE("need 24: a tensor that is too small is its own error, and the shape can be read") {
  const ext::Instance instance(one_node("Neg", {{RKNN_EXT_FREE}}));
  const ext::Tensor output{ext::Value({3}, RKNN_TENSOR_FLOAT16)};
  ext::bind(instance.output(), output);
  ext::bind(instance.input(), tensor_of({4}, {1, 2, 3, 4}));
  check_throws(RKNN_EXT_ERR_TOO_SMALL, "is [4] and needs 8 bytes", [&] { instance.run(); });
  CHECK(instance.output().describe().size == 8);
  ext::bind(instance.input(), tensor_of({2}, {1, 2}));
  instance.run();
  CHECK(instance.output().describe().shape == ext::Shape{2});
  CHECK(output.read() == Values{-1, -2, 0});
}

TEST_CASE("need 25: a run is timed, and a trace has its phases down to the nodes") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/trace.json";
  const ext::Graph graph;
  graph.output(graph.add("a \"quoted\"\n\\name", Op("Neg", {graph.input("x", {{1}})})));
  REQUIRE(rknn_ext_trace(RKNN_EXT_TRACE_ALL, path.c_str()) == RKNN_SUCC);
  graph.finish();
  const ext::Instance instance(open_bytes(chain_of({"Neg"}).finish()));
  instance.run();
  ext::Instance(graph.finish()).run();
  REQUIRE(rknn_ext_trace(0, nullptr) == RKNN_SUCC);
  std::set<std::string> spans;
  for (const nlohmann::json& event : nlohmann::json::parse(std::ifstream(path))) {
    CHECK((event["ph"] == "X" && event["dur"] >= 0 && event["ts"] > 0));
    spans.insert(event["cat"].get<std::string>() + " " + event["name"].get<std::string>());
  }
  for (const char* span :
       {"load,runtime read", "compile,emulator prepare", "run,runtime run", "run,host inputs",
        "run,emulator emulator", R"(run,node Neg a "quoted"\x0a\name)"}) {
    CAPTURE(span, spans);
    CHECK(spans.count(span) == 1);
  }
  CHECK(instance.timing().device_ns > 0);
  CHECK(instance.timing().host_ns > 0);
  CHECK(spans_of(RKNN_EXT_TRACE_COMPILE, [&] { instance.run(); }).empty());
  CHECK(!spans_of(RKNN_EXT_TRACE_RUN, [&] { instance.run(); }).empty());
}

TEST_CASE("need 30: a pipeline mixes formats and processors, and its stages share each link") {
  Counter counter;
  {
    const ext::Instance file(open_bytes(chain_of({"Neg"}, {{2}, {DataType::kFloat32}}).finish()));
    const ext::Instance processor(counter.model());
    const ext::Instance graph(one_node("Sqrt", {{RKNN_EXT_FREE}}));
    const ext::Tensor link = ext::bind_new(file.output());
    const ext::Pipeline pipeline({file, processor, graph}, {{file.output(), processor.input()},
                                                            {processor.output(), graph.input()}});
    ext::bind(file.input(), tensor_of({2}, {-3, -8}));
    const ext::Tensor result = ext::bind_new(graph.output());
    CHECK(pipeline.start({2, 0, 0, {}}).wait());
    CHECK(result.read() == Values{2, 3});
    CHECK(counter.last_input.load() == link.lock<const float>().begin());
    CHECK(file.timing().copied_bytes + processor.timing().copied_bytes +
              graph.timing().copied_bytes ==
          0);

    pipeline.reset();
    ext::bind(file.input(), tensor_of({2}, {-16, -25}));
    pipeline.run();
    CHECK(result.read() == Values{4, 5});
    ext::bind(file.input(), tensor_of({2}, {1, 1}));
    check_throws(RKNN_ERR_INPUT_INVALID, "stage 1", [&] { pipeline.run(); });
    CHECK(counter.releases == 0);
  }
  CHECK(counter.releases == 1);
}

TEST_CASE("a pipeline's links follow the shapes, and a processor's state outlasts them") {
  Counter counter;
  const ext::Instance first(counter.model());
  const ext::Instance second(one_node("ReduceSum", {{RKNN_EXT_FREE}}));
  const ext::Pipeline pipeline({first, second}, {{first.output(), second.input()}});
  const ext::Tensor sum = ext::bind_new(second.output());
  for (int64_t count = 1; count < 7; ++count) {
    ext::bind(first.input(), tensor_of({count}, Values(count, 1)));
    pipeline.run();
    CHECK(sum.read() == Values{static_cast<float>(count * count)});
  }
}

TEST_CASE("a link that cannot hold is refused") {
  const ext::Instance two(one_node("Neg", {{2}}));
  const ext::Instance also_two(one_node("Neg", {{2}}));
  const ext::Instance three(one_node("Neg", {{3}}));
  using Links = std::vector<std::pair<ext::Port, ext::Port>>;
  const std::pair<Links, std::string> cases[] = {
      {{{two.output(), three.input()}}, "is [2], but input 0 ('x') is [3]"},
      {{{also_two.output(), two.input()}}, "links go forward"},
      {{{two.input(), also_two.input()}}, "from an output"},
      {{{two.output(), also_two.input()}, {two.output(), also_two.input()}},
       "feeds the same input"},
  };
  for (const auto& each : cases) {
    check_throws(RKNN_ERR_PARAM_INVALID, each.second, [&] {
      ext::Pipeline({two, also_two, three}, each.first);
    });
  }
}

TEST_CASE("a pool runs frames side by side, and gives them back in order") {
  Gate gate;
  Counter counter = {&gate};
  std::vector<Values> frames = {{10}, {-1}, {30}};
  const ext::Pool pool(ext::Instance(counter.model()).get(), 3);
  for (Values& frame : frames) {
    pool.submit({input_of(frame, RKNN_TENSOR_FLOAT32)}, {{1, 1, 0, frame.data(), sizeof(float)}});
  }
  gate.await_arrivals(3);
  uint64_t frame = 0;
  CHECK(rknn_ext_pool_receive(pool.get(), &frame, 0) == RKNN_EXT_ERR_PENDING);
  gate.let_pass(3);
  CHECK(pool.receive() == 1);
  check_throws(RKNN_ERR_INPUT_INVALID, "frame 2", [&] { pool.receive(); });
  CHECK(pool.receive() == 3);
  CHECK(pool.receive() == 0);
  CHECK(frames.back() == Values{30});
  check_throws(RKNN_ERR_PARAM_INVALID, "each frame needs all 1", [&] {
    pool.submit({}, {{1, 1, 0, &frame, 4}});
  });
}

}  // namespace outcrop::test
