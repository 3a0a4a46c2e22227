#include <iostream>

#include "base/file.h"
#include "model/model_file.h"
#include "support/client.h"
#include "support/heap.h"

namespace outcrop::test {
namespace {

// The most bytes of activations that one node needs to exist at once.
int64_t largest_live_bytes(const Graph& graph) {
  const auto end = static_cast<int64_t>(graph.nodes.size());
  std::vector<int64_t> first(graph.tensors.size(), 0);
  std::vector<int64_t> last(graph.tensors.size(), -1);
  for (int64_t step = 0; step < end; ++step) {
    for (const TensorId id : graph.nodes[step].inputs) {
      if (id != kNoTensor && !graph.tensors[id].is_constant) {
        last[id] = step;
      }
    }
    for (const TensorId id : graph.nodes[step].outputs) {
      first[id] = last[id] = step;
    }
  }
  for (const Port& output : graph.outputs) {
    last[output.tensor] = end;
  }
  int64_t largest = 0;
  for (int64_t step = 0; step < end; ++step) {
    int64_t live = 0;
    for (size_t id = 0; id < graph.tensors.size(); ++id) {
      live += first[id] <= step && step <= last[id] ? graph.tensors[id].byte_size() : 0;
    }
    largest = std::max(largest, live);
  }
  return largest;
}

// Whole inferences from uint8 to float32, in the caller's buffers.
class Frames {
 public:
  explicit Frames(const Client& client) : context_(client) {
    const auto counts = client.query<rknn_input_output_num>(RKNN_QUERY_IN_OUT_NUM);
    for (uint32_t index = 0; index < counts.n_input; ++index) {
      data_.emplace_back(client.attr(RKNN_QUERY_INPUT_ATTR, index).n_elems, 1);
      inputs_.push_back(input_of(data_.back(), RKNN_TENSOR_UINT8));
      own_bytes += inputs_.back().size;
    }
    for (uint32_t index = 0; index < counts.n_output; ++index) {
      const uint32_t size = client.attr(RKNN_QUERY_OUTPUT_ATTR, index).n_elems * sizeof(float);
      outputs_.push_back({1, 1, index, data_.emplace_back(size).data(), size});
      own_bytes += size;
    }
  }

  bool run() {
    return rknn_inputs_set(context_, inputs_.size(), inputs_.data()) == RKNN_SUCC &&
           rknn_run(context_, nullptr) == RKNN_SUCC &&
           rknn_outputs_get(context_, outputs_.size(), outputs_.data(), nullptr) == RKNN_SUCC &&
           rknn_outputs_release(context_, outputs_.size(), outputs_.data()) == RKNN_SUCC;
  }

  int64_t own_bytes = 0;

 private:
  rknn_context context_;
  std::vector<std::vector<uint8_t>> data_;
  std::vector<rknn_input> inputs_;
  std::vector<rknn_output> outputs_;
};

}  // namespace

TEST_CASE("a context stays within its budget, and later frames allocate nothing", "[.real]") {
  const ScopedVariable threads("RKNN_THREADS", "8");  // The most that is chosen by default.
  for (const std::filesystem::path& folder : corpus_cases("first")) {
    const Result<ModelFile> file = read_model_file(read_file(folder / "model.rknn").value());
    if (!file.is_ok()) {
      CHECK_THAT(folder.filename(), Catch::StartsWith("refuse_"));
      continue;
    }
    CAPTURE(folder.filename());
    const int64_t budget = 3 * file.value().contents.bytes.size() +
                           2 * largest_live_bytes(file.value().graph) + 8000000;
    const int64_t before = heap_use().bytes;
    const Client client(read_bytes(folder / "model.rknn"));
    Frames frames(client);
    REQUIRE(frames.run());
    const HeapUse first = heap_use();
    const bool has_run = frames.run() && frames.run();
    const HeapUse later = heap_use();

    const int64_t taken = first.bytes - before - frames.own_bytes;
    std::cout << folder.filename().string() << ": " << taken << " of " << budget << " bytes\n";
    CHECK(has_run);
    CHECK(later.allocations == first.allocations);
    CHECK(taken > file.value().contents.bytes.size());  // Or the counting is broken.
    CHECK(taken <= budget);
  }
}

}  // namespace outcrop::test
