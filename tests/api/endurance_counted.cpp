#include <deque>
#include <fstream>

#include "support/extension.h"
#include "support/heap.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

constexpr int kRounds = 100000;

// Heap bytes, open descriptors and mappings.
std::vector<int64_t> resources() {
  std::vector<int64_t> counts(3);
  counts[0] = heap_use().bytes;
  counts[1] = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  std::ifstream maps("/proc/self/maps");
  counts[2] = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  return counts;
}

// Returns how much each grew while round(number) ran that often, after some rounds to settle.
template <typename Round>
std::vector<int64_t> growth_during(Round round) {
  int failures = 0;
  for (int number = 0; number < 2000; ++number) {
    failures += round(number) ? 0 : 1;
  }
  std::vector<int64_t> before = resources();
  before[0] = heap_use().bytes;
  for (int number = 0; number < kRounds; ++number) {
    failures += round(number) ? 0 : 1;
  }
  const int64_t bytes = heap_use().bytes;
  const std::vector<int64_t> after = resources();
  CHECK(failures == 0);
  return {bytes - before[0], after[1] - before[1], after[2] - before[2]};
}

}  // namespace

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
  CHECK(growth_during(frame) == std::vector<int64_t>{0, 0, 0});

  const int64_t before = heap_use().allocations;
  const bool has_run = frame(0) && frame(1);
  const int64_t allocations = heap_use().allocations - before;
  CHECK(has_run);
  CHECK(allocations == 0);
}

TEST_CASE("creating, binding and destroying memory leaves nothing behind") {
  const Client client(echo_model());
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  const std::vector<int64_t> growth = growth_during([&](int number) {
    const uint64_t flags = number % 2 == 0 ? 0 : RKNN_MEM_FLAG_ALLOC_NO_CONTEXT;
    rknn_tensor_mem* own = rknn_create_mem2(client, 5000, flags);
    rknn_tensor_mem* imported = rknn_create_mem_from_fd(client, own->fd, nullptr, 4, 4);
    return rknn_set_io_mem(client, own, &attr) == RKNN_SUCC &&
           rknn_destroy_mem(client, imported) == RKNN_SUCC &&
           rknn_destroy_mem(client, own) == RKNN_SUCC;
  });
  CHECK(growth[0] < 1024);  // A queue's blocks come and go.
  CHECK(growth[1] == 0);
  CHECK(growth[2] == 0);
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
