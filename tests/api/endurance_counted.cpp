#include <deque>
#include <fstream>

#include "base/environment.h"
#include "support/descriptors.h"
#include "support/extension.h"
#include "support/heap.h"
#include "support/subject.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

struct Resources {
  int64_t heap_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t descriptors = 0;
  int64_t mappings = 0;

  static Resources now() {
    Resources held;
    held.descriptors = count_descriptors();
    {
      std::ifstream maps("/proc/self/maps");
      held.mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
      int64_t all_pages = 0;
      std::ifstream("/proc/self/statm") >> all_pages >> held.resident_bytes;
      held.resident_bytes *= getpagesize();
    }
    held.heap_bytes = heap_use().bytes;
    return held;
  }
};

// `make soak` asks for the long form.
bool is_soak() { return environment_variable("OUTCROP_SOAK") == "1"; }

// Calls round(number) that often, after some rounds to settle. Each must return true.
template <typename Round>
void check_nothing_grows(int rounds, Round round, int settling_rounds = 100) {
  // Less than a byte for each round: the blocks of a queue come and go, and so do the heap's pages.
  constexpr int64_t kHeapSlack = 1000;
  constexpr int64_t kResidentSlack = int64_t{512} * 1024;
  const auto count_failures = [&](int count) {
    int failures = 0;
    for (int number = 0; number < count; ++number) {
      failures += round(number) ? 0 : 1;
    }
    return failures;
  };
  REQUIRE(count_failures(settling_rounds) == 0);
  Resources::now();  // Its own code becomes resident.
  const Resources before = Resources::now();
  const int failures = count_failures(rounds);
  const Resources after = Resources::now();
  CHECK(failures == 0);
  CHECK(after.heap_bytes - before.heap_bytes < kHeapSlack);
  CHECK(after.resident_bytes - before.resident_bytes < kResidentSlack);
  CHECK(after.descriptors == before.descriptors);
  CHECK(after.mappings == before.mappings);
  if (is_soak()) {
    fmt::print("{} rounds: heap {:+} bytes, resident {:+} bytes, descriptors {:+}, mappings {:+}\n",
               rounds, after.heap_bytes - before.heap_bytes,
               after.resident_bytes - before.resident_bytes, after.descriptors - before.descriptors,
               after.mappings - before.mappings);
  }
}

}  // namespace

TEST_CASE("inferences leave nothing behind", "[soak]") {
  std::vector<uint8_t> model = subject_model();
  const ext::Instance instance = load_model(model);
  const Frame frames[] = {{instance.get(), 1}, {instance.get(), 2}};
  REQUIRE(frames[0].results() != frames[1].results());
  check_nothing_grows(is_soak() ? 1000000 : 2000,
                      [&](int number) { return frames[number % 2].infer(instance.get()); });
}

TEST_CASE("cycles of init, run and destroy leave nothing behind", "[soak]") {
  std::vector<uint8_t> model = subject_model();
  const Frame frame(load_model(model).get(), 1);
  check_nothing_grows(is_soak() ? 10000 : 1000,
                      [&](int /*number*/) { return frame.infer(load_model(model).get()); });
}

TEST_CASE("frames over a ring of buffers allocate and map nothing") {
  const Client client(identity_model({{1, 3, 8, 10}, {DataType::kInt8, 1, -128}}));
  rknn_tensor_attr input = client.attr(RKNN_QUERY_NATIVE_INPUT_ATTR);
  rknn_tensor_attr output = client.attr(RKNN_QUERY_NATIVE_OUTPUT_ATTR);
  input.type = RKNN_TENSOR_UINT8;
  const uint32_t size = input.size_with_stride;
  const UniqueFd fd = make_memfd(4 * off_t{size});
  std::deque<Memory> ring;
  for (uint32_t slot = 0; slot < 4; ++slot) {
    ring.emplace_back(client,
                      rknn_create_mem_from_fd(client, fd.get(), nullptr, size, slot * size));
  }
  const Memory result(client, output.size_with_stride);
  const auto frame = [&](int number) {
    const Memory& slot = ring[number % 4];
    slot.data<uint8_t>()[0] = number % 200;
    return rknn_set_io_mem(client, slot, &input) == RKNN_SUCC &&
           rknn_set_io_mem(client, result, &output) == RKNN_SUCC &&
           rknn_run(client, nullptr) == RKNN_SUCC && result.data()[0] == number % 200 - 128;
  };
  check_nothing_grows(100000, frame);

  const int64_t before = heap_use().allocations;
  const bool has_run = frame(0) && frame(1);
  const int64_t allocations = heap_use().allocations - before;
  CHECK(has_run);
  CHECK(allocations == 0);
}

TEST_CASE("creating, binding and destroying memory leaves nothing behind", "[soak]") {
  constexpr int kMoreThanAreKept = 1100;  // The structs of destroyed memory are reused late.
  std::vector<uint8_t> model = subject_model();
  const Client client(model);
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_NATIVE_INPUT_ATTR);
  attr.pass_through = 1;
  const auto round = [&](int number) {
    const uint64_t flags = number % 2 == 0 ? 0 : RKNN_MEM_FLAG_ALLOC_NO_CONTEXT;
    rknn_tensor_mem* own = rknn_create_mem2(client, attr.size_with_stride, flags);
    rknn_tensor_mem* imported = rknn_create_mem_from_fd(client, own->fd, nullptr, 4, 4);
    return rknn_set_io_mem(client, own, &attr) == RKNN_SUCC &&
           rknn_destroy_mem(client, imported) == RKNN_SUCC &&
           rknn_destroy_mem(client, own) == RKNN_SUCC;
  };
  check_nothing_grows(is_soak() ? 100000 : 2000, round, kMoreThanAreKept);
}

TEST_CASE("other shapes and duplicates add no copy of the weights") {
  constexpr int64_t kSide = 1024;
  constexpr int64_t kWeightBytes = kSide * kSide * sizeof(float);
  const ext::Graph graph;
  add_floats(graph, "weights", {kSide, kSide}, Random(1).reals(kSide * kSide, -1, 1));
  graph.output(
      graph.add("y", Op("MatMul", {graph.input("x", {{RKNN_EXT_FREE, kSide}}), "weights"})));
  const ext::Instance instance(graph.finish());
  const int64_t before = heap_use().bytes;
  for (int64_t rows = 2; rows < 5; ++rows) {
    infer(instance, ext::Tensor(ext::Value({rows, kSide})));
  }
  const ext::Pool duplicates(instance.get(), 3);
  CHECK(heap_use().bytes - before < kWeightBytes / 2);
}

TEST_CASE("a burst with state allocates nothing") {
  const ext::Graph graph;
  graph.output(graph.add("next", Op("Cos", {graph.input("last", {{4}})})));
  const ext::Instance instance(graph.finish());
  instance.keep_state("next", "last");
  const ext::RunOptions burst = {100, 0, 0, {}};
  instance.run(burst);
  const int64_t before = heap_use().allocations;
  instance.run(burst);
  const int64_t allocations = heap_use().allocations - before;
  CHECK(allocations == 0);
}

}  // namespace outcrop::test
