// ONNX's own test cases, wholly on OpenCL.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "base/text.h"
#include "gpu/operators.h"
#include "gpu/rig.h"
#include "model/onnx/read_model.h"
#include "support/onnx_cases.h"

namespace outcrop::test {
namespace {

using Path = std::filesystem::path;

// A case whose operators are all listed may be refused only for a limit that docs/gpu.md states.
constexpr std::string_view kDocumentedLimits[] = {
    "not float or quantised int8",  "is empty",
    "only signals and images",      "training",
    "must be a constant",           "its attribute 'broadcast'",
    "the reader has no plain form",
};

// With the tolerances of ONNX's own runner.
void check_output(const Stored& actual, const Tensor& tensor, const Tensor& expected) {
  constexpr double kRelative = 1e-3;
  constexpr double kAbsolute = 1e-7;
  REQUIRE(tensor.shape == expected.shape);
  REQUIRE(tensor.type() == expected.type());
  const std::vector<double> ours =
      reals_of(reordered(actual, tensor, Layout::kChannelsLast, Layout::kRowMajor), tensor);
  const std::vector<double> theirs = expected.stored_values();
  const auto is_close = [](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) ||
           (std::isfinite(y) && std::abs(x - y) <= kAbsolute + kRelative * std::abs(y));
  };
  const auto [our, their] = std::mismatch(ours.begin(), ours.end(), theirs.begin(), is_close);
  if (our != ours.end()) {
    FAIL_CHECK("element " << our - ours.begin() << " is " << *our << ", not " << *their);
  }
}

// The cases feed every operand as an input. In a network, those behind the first are mostly
// constants, and OpenCL needs that for the ones that decide a shape.
Status run_case(const Path& folder, Graph graph, bool makes_constants) {
  Tensors inputs(graph.tensors.size());
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const TensorId id = graph.inputs[index].tensor;
    Tensor& tensor = graph.tensors[id];
    const SharedBytes data = read_case_tensor(folder / "test_data_set_0", "input", index).data;
    if (makes_constants && index > 0) {
      tensor.is_constant = true;
      tensor.data = data;
    } else {
      inputs[id] =
          reordered({data.begin(), data.end()}, tensor, Layout::kRowMajor, Layout::kChannelsLast);
    }
  }
  RETURN_IF_ERROR(partition(graph, {&on_opencl()}).status());
  const Tensors outputs = run_graph(graph, {&on_opencl()}, inputs);
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const TensorId id = graph.outputs[index].tensor;
    check_output(outputs[id], graph.tensors[id],
                 read_case_tensor(folder / "test_data_set_0", "output", index));
  }
  return Status::ok();
}

struct Tally {
  int passed = 0;
  int refused = 0;
  std::set<std::string> operators;
};

bool has_only_listed_operators(const Graph& graph) {
  return !graph.nodes.empty() &&
         std::all_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const Node& node) { return gpu::find_operator(node.op) != nullptr; });
}

Tally run_suite(const std::string& suite) {
  Tally tally;
  for (const Path& folder : std::filesystem::directory_iterator(onnx_case_folder() / suite)) {
    Result<FileBytes> bytes = read_model_bytes(folder / "model.onnx");
    const Result<ModelFile> file = bytes.is_ok() ? read_model_file(bytes.value()) : bytes.status();
    if (!file.is_ok() || !has_only_listed_operators(file.value().graph)) {
      continue;
    }
    const Graph& graph = file.value().graph;
    CAPTURE(folder);
    const Status as_given = run_case(folder, graph, false);
    const Status with_constants = run_case(folder, graph, true);
    if (as_given.is_ok() || with_constants.is_ok()) {
      ++tally.passed;
      for (const Node& node : graph.nodes) {
        tally.operators.insert(node.op);
      }
      continue;
    }
    ++tally.refused;
    CAPTURE(with_constants.message());
    CHECK(std::any_of(std::begin(kDocumentedLimits), std::end(kDocumentedLimits),
                      [&](std::string_view limit) {
                        return with_constants.message().find(limit) != std::string::npos;
                      }));
  }
  fmt::print("{} on {}: {} passed, with {} operators; {} refused for a limit\n", suite,
             shared_device()->name(), tally.passed, tally.operators.size(), tally.refused);
  return tally;
}

}  // namespace

TEST_CASE("ONNX's node tests pass for every operator on OpenCL") {
  const Tally tally = run_suite("node");
  // ONNX 1.12 has no case for these. layers.cpp holds them against the emulator.
  constexpr std::string_view kWithoutCases =
      "ChannelFunction Gelu Mish exDataConvert exHardSwish exMish exSoftmax13 exSwish";
  for (const auto& [op, row] : gpu::all_operators()) {
    CAPTURE(op);
    CHECK((tally.operators.count(std::string(op)) > 0) != has_word(kWithoutCases, op));
  }
  CHECK(tally.passed > 300);
}

TEST_CASE("ONNX's models from PyTorch pass on OpenCL") {
  CHECK(run_suite("pytorch-converted").passed >= 60);
}

TEST_CASE("docs/gpu.md lists every operator on OpenCL", "[docs]") {
  std::ostringstream page;
  page << std::ifstream(OUTCROP_SOURCE_DIR "/docs/gpu.md").rdbuf();
  for (const auto& [op, row] : gpu::all_operators()) {
    CAPTURE(op);
    CHECK(page.str().find(fmt::format("`{}`", op)) != std::string::npos);
  }
}

}  // namespace outcrop::test
