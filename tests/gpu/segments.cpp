// Instances of a segment: their memory, their times, and runs inside a caller's queue.
#include <future>

#include "gpu/plan.h"
#include "gpu/rig.h"

namespace outcrop::test {
namespace {

using opencl::api;

constexpr int kLayers = 6;

// A chain of layers, with what the emulator makes of one input.
struct Subject {
  Tensors inputs_of(uint32_t seed) const {
    Random random(seed);
    return random_inputs(graph, random);
  }

  double error_of(const Stored& result, uint32_t seed) const {
    const Tensors expected = run_graph(graph, {&on_emulator()}, inputs_of(seed));
    return largest_error(result, expected[output], graph.tensors[output]);
  }

  Stored run(SegmentInstance& instance, uint32_t seed, NodeTimes* times = nullptr) const {
    Tensors tensors = inputs_of(seed);
    must(instance.run(addresses_for(graph, part, tensors), {}, times));
    return tensors[output];
  }

  ModelFile file = read_model(chain_of_layers({1, 5, 3, 7}, kLayers));
  const Graph& graph = file.graph;
  GraphPart part = whole(graph);
  TensorId input = part.inputs[0];
  TensorId output = part.outputs[0];
  int64_t bytes = graph.tensors[input].byte_size();
};

// An application with a queue of its own, and buffers for two samples.
struct Caller : Subject {
  static constexpr int64_t kSamples = 2;

  std::vector<void*> buffers(cl_mem from, cl_mem to) const {
    std::vector<void*> list(graph.tensors.size());
    list[input] = from;
    list[output] = to;
    return list;
  }

  Status enqueue(cl_mem from, cl_mem to, int64_t sample = 0) const {
    return instance->enqueue(buffers(from, to), sample);
  }

  Stored samples() const {
    Stored all;
    for (uint32_t seed = 0; seed < kSamples; ++seed) {
      const Stored one = reordered(inputs_of(seed)[input], graph.tensors[input],
                                   Layout::kChannelsLast, Layout::kRowMajor);
      all.insert(all.end(), one.begin(), one.end());
    }
    return all;
  }

  Stored read_result(int64_t sample) const {
    Stored result(bytes);
    REQUIRE(api().clEnqueueReadBuffer(queue.get(), target.get(), CL_TRUE, sample * bytes, bytes,
                                      result.data(), 0, nullptr, nullptr) == CL_SUCCESS);
    return reordered(result, graph.tensors[output], Layout::kRowMajor, Layout::kChannelsLast);
  }

  opencl::Queue queue = must(shared_device()->create_queue());
  opencl::Buffer source = must(shared_device()->allocate(kSamples * bytes));
  opencl::Buffer target = must(shared_device()->allocate(kSamples * bytes));
  std::unique_ptr<Segment> segment =
      must(gpu::Gpu(must(opencl::Device::for_queue(queue.get()))).prepare(graph, part));
  std::unique_ptr<SegmentInstance> instance = must(segment->instantiate());
};

}  // namespace

TEST_CASE_METHOD(Subject, "a chain of layers takes turns in three buffers") {
  const auto segment = must(on_opencl().prepare(graph, part));
  CHECK(dynamic_cast<const gpu::Plan&>(*segment).slot_sizes.size() <= 3);
}

TEST_CASE_METHOD(Subject, "instances of one segment run at the same time", "[sanitize]") {
  const auto segment = must(on_opencl().prepare(graph, part));
  std::vector<std::future<Stored>> results;
  for (uint32_t seed = 0; seed < 3; ++seed) {
    results.push_back(std::async(std::launch::async, [&, seed] {
      const auto instance = must(segment->instantiate());
      for (uint32_t other = 10; other < 20; ++other) {
        run(*instance, other);
      }
      return run(*instance, seed);
    }));
  }
  for (uint32_t seed = 0; seed < results.size(); ++seed) {
    CHECK(error_of(results[seed].get(), seed) <= kFloatTolerance);
  }
}

TEST_CASE_METHOD(Subject, "a timed run charges each kernel to its node", "[sanitize]") {
  const auto segment = must(on_opencl().prepare(graph, part));
  NodeTimes times(graph.nodes.size());
  CHECK(error_of(run(*must(segment->instantiate()), 1, &times), 1) <= kFloatTolerance);
  for (size_t node = 0; node < times.size(); ++node) {
    CAPTURE(node);
    CHECK((times[node].count() > 0) == (graph.nodes[node].op == "Conv"));
  }
}

TEST_CASE_METHOD(Caller, "a run goes into the caller's queue without a wait", "[sanitize]") {
  // Nothing in the queue can start before the gate opens, so a wait would never end.
  const opencl::Event gate =
      must(opencl::create("make an event", api().clCreateUserEvent, shared_device()->context()));
  cl_event waits_for = gate.get();
  const Stored data = samples();
  REQUIRE(api().clEnqueueWriteBuffer(queue.get(), source.get(), CL_FALSE, 0, data.size(),
                                     data.data(), 1, &waits_for, nullptr) == CL_SUCCESS);
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    CHECK(enqueue(source.get(), target.get(), sample).is_ok());
  }
  cl_event marker = nullptr;
  CHECK(api().clEnqueueMarkerWithWaitList(queue.get(), 0, nullptr, &marker) == CL_SUCCESS);
  const opencl::Event end(marker);
  CHECK(must(opencl::query<cl_int>(api().clGetEventInfo, marker,
                                   CL_EVENT_COMMAND_EXECUTION_STATUS)) > CL_RUNNING);
  REQUIRE(api().clSetUserEventStatus(gate.get(), CL_COMPLETE) == CL_SUCCESS);

  SECTION("and may outlast its instance") {
    instance.reset();
    segment.reset();
  }
  SECTION("and a run on the host's tensors waits for it") {
    CHECK(error_of(run(*instance, 7), 7) <= kFloatTolerance);
  }
  for (uint32_t sample = 0; sample < kSamples; ++sample) {
    CHECK(error_of(read_result(sample), sample) <= kFloatTolerance);
  }
}

TEST_CASE_METHOD(Caller, "a caller's buffer that does not fit is refused by name", "[sanitize]") {
  const auto check_refusal = [&](const Status& status, TensorId id, const char* words) {
    CHECK(status.code() == RKNN_ERR_PARAM_INVALID);
    CHECK_THAT(status.message(), Catch::Contains(graph.tensors[id].name) && Catch::Contains(words));
  };
  const opencl::Buffer small = must(shared_device()->allocate(bytes - 1));
  const opencl::Buffer fixed = must(shared_device()->allocate(bytes, CL_MEM_READ_ONLY));
  cl_device_id id = shared_device()->id();
  const auto context =
      must(opencl::create("", api().clCreateContext, nullptr, 1, &id, nullptr, nullptr));
  const auto foreign = must(
      opencl::create("", api().clCreateBuffer, context.get(), CL_MEM_READ_WRITE, bytes, nullptr));
  check_refusal(enqueue(nullptr, target.get()), input, "no buffer");
  check_refusal(enqueue(source.get(), small.get()), output, "too few");
  check_refusal(enqueue(source.get(), target.get(), kSamples), input, "too few");
  check_refusal(enqueue(source.get(), fixed.get()), output, "may not write");
  check_refusal(enqueue(foreign.get(), target.get()), input, "another context");
  CHECK(error_of(run(*instance, 1), 1) <= kFloatTolerance);
}

}  // namespace outcrop::test
