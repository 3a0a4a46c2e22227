// Real networks on OpenCL.
#include <cmath>

#include "gpu/rig.h"
#include "model/onnx/read_model.h"
#include "rknn/array.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using Path = std::filesystem::path;

// OpenCL, but for every so many nodes.
class Gapped final : public Backend {
 public:
  Gapped(const Backend& backend, int64_t period) : backend_(backend), period_(period) {}

  std::string_view name() const override { return backend_.name(); }
  Status supports(const Graph& graph, const Node& node) const override {
    return (&node - graph.nodes.data() + 1) % period_ == 0 ? Status::unsupported("it is left out")
                                                           : backend_.supports(graph, node);
  }
  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override {
    return backend_.prepare(graph, part);
  }

 private:
  const Backend& backend_;
  int64_t period_;
};

tool::Array read_array(const Path& path) {
  return must(tool::parse_npy(must(read_file(path)).bytes()));
}

// The corpus's measure: the worst output's |ours - theirs| / |theirs|.
double distance_from_onnxruntime(const Path& folder, const Graph& graph, const Runners& backends) {
  Tensors tensors(graph.tensors.size());
  tensors[graph.inputs[0].tensor] = read_array(folder / "input_0.npy").bytes;
  tensors = run_graph(graph, backends, tensors);
  double worst = 0;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const TensorId id = graph.outputs[index].tensor;
    const Tensor& tensor = graph.tensors[id];
    const tool::Array expected = read_array(folder / fmt::format("expected_{}.npy", index));
    const std::vector<double> ours =
        reals_of(reordered(tensors[id], tensor, Layout::kChannelsLast, Layout::kRowMajor), tensor);
    REQUIRE(tensor.count() == expected.count());
    double gap = 0;
    double length = 0;
    for (int64_t i = 0; i < expected.count(); ++i) {
      gap += std::pow(ours[i] - expected.at(i), 2);
      length += std::pow(expected.at(i), 2);
    }
    REQUIRE(std::isfinite(gap));
    worst = std::max(worst, std::sqrt(gap / length));
  }
  return worst;
}

// Returns how many nodes OpenCL takes.
int check_each_node(const Path& folder) {
  const ModelFile file = must(read_model_file(must(read_model_bytes(folder / "model.rknn"))));
  const Graph& graph = file.graph;
  Random random(1);
  int count = 0;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    if (!on_opencl().supports(graph, node).is_ok()) {
      continue;
    }
    CAPTURE(folder, describe(node));
    REQUIRE(on_emulator().supports(graph, node).is_ok());
    const GraphPart part = isolate(graph, number, number + 1);
    const Tensors inputs = random_tensors(graph, part.inputs, random, 4);
    const Tensors expected = run_part(graph, part, on_emulator(), inputs);
    const Tensors actual = run_part(graph, part, on_opencl(), inputs);
    for (const TensorId id : part.outputs) {
      const Tensor& tensor = graph.tensors[id];
      CHECK(largest_error(actual[id], expected[id], tensor) <=
            (is_float(tensor.type()) ? kHalfTolerance : kOneStep));
    }
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("ONNX vision networks agree with ONNX Runtime, on OpenCL and split with the CPU",
          "[.][real]") {
  constexpr double kCorpusLimit = 1e-3;
  constexpr double kFloat16Limit = 0.015;  // That of the corpus's float16 networks.
  const Path folder = test_data() / "corpus" / GENERATE("onnx_ppocr_cls", "onnx_ultraface");
  CAPTURE(folder);
  const Shape pixels = read_array(folder / "input_0.npy").shape;
  const ModelFile file = must(onnx::read_model(must(read_model_bytes(folder / "model.onnx")),
                                               {{pixels[0], pixels[3], pixels[1], pixels[2]}}));
  const Graph& graph = file.graph;
  const Gapped gapped(on_opencl(), 7);
  const Runners split = {&gapped, &on_emulator()};
  CHECK(must(partition(graph, split)).size() > 20);

  const double alone = distance_from_onnxruntime(folder, graph, {&on_opencl()});
  const double shared = distance_from_onnxruntime(folder, graph, split);
  const double narrow = distance_from_onnxruntime(folder, graph, {&on_opencl(true)});
  fmt::print("{}: {:.1e} on OpenCL, {:.1e} split, {:.1e} in float16\n", folder.filename().string(),
             alone, shared, narrow);
  CHECK(alone <= kCorpusLimit);
  CHECK(shared <= kCorpusLimit);
  CHECK(narrow <= kFloat16Limit);
}

TEST_CASE("each node of a .rknn file that OpenCL takes is within a step of the emulator",
          "[.][real]") {
  int count = 0;
  for (const Path& folder : corpus_cases("")) {
    if (read_model_file(must(read_model_bytes(folder / "model.rknn"))).is_ok()) {
      count += check_each_node(folder);
    }
  }
  fmt::print("{} nodes on {}\n", count, shared_device()->name());
  CHECK(count > 1000);
}

}  // namespace outcrop::test
