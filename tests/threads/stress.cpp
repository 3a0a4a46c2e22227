// Eight threads that create, duplicate, run and destroy contexts. It is meant for ThreadSanitizer,
// and uses no test framework, since that would be most of its build.
//
// Usage: thread_stress MODEL
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>

#include "rknn.hpp"

namespace {

constexpr int kThreads = 8;
constexpr int kRounds = 3;

using Scores = std::vector<float>;

std::atomic<int> failures{0};

void expect(bool holds, const char* claim) {
  if (!holds) {
    std::fprintf(stderr, "failed: %s\n", claim);
    ++failures;
  }
}

void on_all_threads(const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&work, thread] {
      try {
        work(thread);
      } catch (const std::exception& error) {
        expect(false, error.what());
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

rknn::Instance load(std::string path, uint32_t flags = 0) {
  rknn_context context = 0;
  rknn::check(rknn_init(&context, path.data(), 0, flags, nullptr));
  return rknn::Instance(context);
}

rknn::Instance duplicate(rknn_context original) {
  rknn_context copy = 0;
  rknn::check(rknn_dup_context(&original, &copy));
  return rknn::Instance(copy);
}

// One thread's picture, and room for its scores.
struct Frame {
  Frame(const rknn::Instance& instance, int thread)
      : pixels(instance.input().describe().size), scores(instance.output().describe().shape.at(1)) {
    for (size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = static_cast<uint8_t>(i * (2 * thread + 1));
    }
  }

  rknn_input input() {
    return {0, pixels.data(),     static_cast<uint32_t>(pixels.size()),
            0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC};
  }
  rknn_output output() {
    return {1, 1, 0, scores.data(), static_cast<uint32_t>(scores.size() * sizeof(float))};
  }

  std::vector<uint8_t> pixels;
  Scores scores;
};

Scores infer(const rknn::Instance& instance, int thread, int32_t non_block = 0) {
  Frame frame(instance, thread);
  rknn_input input = frame.input();
  rknn_output output = frame.output();
  rknn_run_extend extend = {0, non_block, 0, -1};
  rknn::check(rknn_inputs_set(instance.get(), 1, &input));
  rknn::check(rknn_run(instance.get(), &extend));
  rknn::check(rknn_wait(instance.get(), nullptr));
  rknn::check(rknn_outputs_get(instance.get(), 1, &output, nullptr));
  return frame.scores;
}

void stress_contexts(const std::string& path, const std::vector<Scores>& expected) {
  const rknn::Instance shared = load(path);
  on_all_threads([&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      const uint32_t flags = thread % 2 == 0 ? RKNN_FLAG_ASYNC_MASK : RKNN_FLAG_COLLECT_PERF_MASK;
      const rknn::Instance own = duplicate(load(path, flags).get());
      expect(infer(own, thread) == expected[thread], "a context of its own gives the same result");
      expect(infer(duplicate(shared.get()), thread, 1) == expected[thread], "so does a duplicate");
      rknn::check(rknn_run(shared.get(), nullptr));
      rknn::check(rknn_destroy_mem(shared.get(), rknn_create_mem(own.get(), 1)));
    }
  });
}

// All memory is made and destroyed through one context, while the others run in it.
void stress_memory(const std::string& path, const std::vector<Scores>& expected) {
  const rknn::Instance shared = load(path);
  on_all_threads([&](int thread) {
    const rknn::Instance own = duplicate(shared.get());
    const Frame frame(own, thread);
    const auto bind_new = [&](rknn_query_cmd query, rknn_tensor_type type, size_t size) {
      rknn_tensor_attr attr{};
      rknn::check(rknn_query(own.get(), query, &attr, sizeof(attr)));
      attr.type = type;
      attr.w_stride = 0;
      rknn_tensor_mem* memory = rknn_create_mem(shared.get(), size);
      rknn::check(rknn_set_io_mem(own.get(), memory, &attr));
      return memory;
    };
    for (int round = 0; round < kRounds; ++round) {
      rknn_tensor_mem* input =
          bind_new(RKNN_QUERY_INPUT_ATTR, RKNN_TENSOR_UINT8, frame.pixels.size());
      rknn_tensor_mem* output = bind_new(RKNN_QUERY_OUTPUT_ATTR, RKNN_TENSOR_FLOAT32,
                                         frame.scores.size() * sizeof(float));
      std::copy(frame.pixels.begin(), frame.pixels.end(), static_cast<uint8_t*>(input->virt_addr));
      rknn_run_extend without_blocking = {0, 1, 0, -1};
      rknn::check(rknn_run(own.get(), &without_blocking));
      rknn::check(rknn_destroy_mem(shared.get(), input));
      rknn::check(rknn_wait(own.get(), nullptr));
      const Scores& scores = expected[thread];
      expect(std::equal(scores.begin(), scores.end(), static_cast<float*>(output->virt_addr)),
             "memory outlasts the run that uses it");
      rknn::check(rknn_destroy_mem(shared.get(), output));
    }
  });
}

void stress_destruction(const std::string& path) {
  for (int round = 0; round < kRounds; ++round) {
    rknn_context context = 0;
    rknn::check(rknn_init(&context, std::string(path).data(), 0, 0, nullptr));
    std::atomic<int> started{0};
    on_all_threads([&](int thread) {
      rknn_run_extend extend = {0, thread % 2, 0, -1};
      rknn_perf_run time{};
      int code = RKNN_SUCC;
      while (code == RKNN_SUCC && (thread > 0 || started < 2 * kThreads)) {
        ++started;
        code = rknn_run(context, &extend);
        code = code != RKNN_SUCC ? code
                                 : rknn_query(context, RKNN_QUERY_PERF_RUN, &time, sizeof(time));
      }
      expect(thread == 0 ? rknn_destroy(context) == RKNN_SUCC : code != RKNN_SUCC,
             "a destroyed context ends");
    });
  }
}

void stress_pool(const std::string& path, const std::vector<Scores>& expected) {
  const rknn::Instance original = load(path);
  const rknn::Pool pool(original.get(), 3);
  on_all_threads([&](int thread) {
    for (int round = 0; round < kRounds; ++round) {
      Frame frame(original, thread);
      pool.receive(pool.submit({frame.input()}, {frame.output()}));
      expect(frame.scores == expected[thread], "each caller of a pool gets its own frame");
    }
  });
}

// All threads plan the same shapes at once, and their runs wait for each other's.
void stress_extension() {
  using Node = rknn::Graph::Node;
  const rknn::Graph graph;
  graph.constant("weights", {{2, 1}}, rknn::in_memory(Scores{1, 10}));
  graph.output(graph.add("y", Node("MatMul", {graph.input("x", {{RKNN_EXT_FREE, 2}}), "weights"})));
  const rknn::Compilation compilation(graph.finish());
  const rknn::Instance gate(compilation);
  on_all_threads([&](int thread) {
    const rknn::Instance instance(compilation);
    for (int64_t rows = 1; rows < kThreads; ++rows) {
      const Scores values(2 * rows, static_cast<float>(thread));
      rknn::bind(instance.input(), rknn::Tensor(rknn::Shape{rows, 2}, rknn::in_memory(values)));
      const rknn::Tensor output = rknn::bind_new(instance.output());
      instance.start({1, 0, 0, {gate.start()}}).wait();
      expect(output.read() == Scores(rows, static_cast<float>(11 * thread)), "each shape is right");
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "";
  std::vector<Scores> expected;
  expected.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    expected.push_back(infer(load(path), thread));
  }
  expect(expected[0] != expected[1], "the threads' results differ");
  stress_contexts(path, expected);
  stress_memory(path, expected);
  stress_destruction(path);
  stress_pool(path, expected);
  stress_extension();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
