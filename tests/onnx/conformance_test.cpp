// ONNX's own test cases, through the C API.
#include <catch2/catch.hpp>
#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "model/onnx/read_model.h"
#include "support/onnx_cases.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using Path = std::filesystem::path;

// A case whose operators are all listed may be refused only for a limit that docs/onnx.md states.
constexpr std::string_view kDocumentedLimits[] = {
    "is not implemented; export the network with float32",
    "no elements, which the API cannot show",
    "its shape depends on the values of",
    "training",
};

enum class Verdict { kPassed, kRefused, kWrong };

struct Outcome {
  Verdict verdict = Verdict::kPassed;
  std::string detail;
};

// The tolerances of ONNX's own runner. Integers must be equal.
bool is_close(double ours, double theirs, DataType type) {
  constexpr double kRelative = 1e-3;
  constexpr double kAbsolute = 1e-7;
  return ours == theirs || (std::isnan(ours) && std::isnan(theirs)) ||
         (is_float(type) && std::isfinite(theirs) &&
          std::abs(ours - theirs) <= kAbsolute + kRelative * std::abs(theirs));
}

Outcome compare_output(rknn_context context, uint32_t index, const Tensor& expected) {
  rknn_tensor_attr attr{};
  attr.index = index;
  REQUIRE(rknn_query(context, RKNN_QUERY_OUTPUT_ATTR, &attr, sizeof(attr)) == RKNN_SUCC);
  const Shape shape(attr.dims, attr.dims + attr.n_dims);
  if (shape != expected.shape || static_cast<DataType>(attr.type) != expected.type()) {
    return {Verdict::kWrong, fmt::format("output {} is {} of type {}", index, to_string(shape),
                                         static_cast<int>(attr.type))};
  }
  std::vector<uint8_t> bytes(expected.byte_size());
  rknn_output output = {0, 1, index, bytes.data(), static_cast<uint32_t>(bytes.size())};
  REQUIRE(rknn_outputs_get(context, 1, &output, nullptr) == RKNN_SUCC);
  const std::vector<double> theirs = expected.stored_values();
  for (size_t i = 0; i < theirs.size(); ++i) {
    const double ours = load_element(expected.type(), bytes.data(), static_cast<int64_t>(i));
    if (!is_close(ours, theirs[i], expected.type())) {
      return {Verdict::kWrong,
              fmt::format("output {}[{}] is {}, not {}", index, i, ours, theirs[i])};
    }
  }
  return {};
}

Outcome run_data_set(rknn_context context, const Path& folder) {
  rknn_input_output_num counts{};
  REQUIRE(rknn_query(context, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts)) == RKNN_SUCC);
  for (uint32_t index = 0; index < counts.n_input; ++index) {
    Tensor tensor = read_case_tensor(folder, "input", index);
    rknn_input input = {index,
                        const_cast<uint8_t*>(tensor.data.data()),
                        static_cast<uint32_t>(tensor.data.size()),
                        0,
                        static_cast<rknn_tensor_type>(tensor.type()),
                        RKNN_TENSOR_NCHW};
    REQUIRE(rknn_inputs_set(context, 1, &input) == RKNN_SUCC);
  }
  if (rknn_run(context, nullptr) != RKNN_SUCC) {
    return {Verdict::kRefused, {}};
  }
  Outcome outcome;
  for (uint32_t index = 0; index < counts.n_output && outcome.detail.empty(); ++index) {
    outcome = compare_output(context, index, read_case_tensor(folder, "output", index));
  }
  return outcome;
}

Outcome run_case(const Path& folder) {
  std::string path = folder / "model.onnx";
  LogCapture log;
  rknn_context context = 0;
  Outcome outcome = {Verdict::kRefused, {}};
  if (rknn_init(&context, path.data(), 0, 0, nullptr) == RKNN_SUCC) {
    outcome = run_data_set(context, folder / "test_data_set_0");
    rknn_destroy(context);
  }
  if (outcome.verdict == Verdict::kRefused) {
    const std::vector<std::string> lines = log.take_lines();
    REQUIRE(lines.size() == 1);
    outcome.detail = lines.front();
  }
  return outcome;
}

void add_operators(const onnx::GraphMessage& graph, std::set<std::string>& operators) {
  for (const onnx::NodeMessage& node : graph.nodes) {
    operators.insert(node.op);
    if (node.op == "If" || node.op == "Loop") {
      for (const auto& [name, branch] : node.nested) {
        add_operators(onnx::parse_graph(branch).value(), operators);
      }
    }
  }
}

std::set<std::string> operators_of(const Path& folder) {
  const AlignedBuffer file = read_file(folder / "model.onnx").value();
  std::set<std::string> operators;
  add_operators(onnx::parse_model(file.bytes().text()).value().graph, operators);
  return operators;
}

struct Tally {
  std::map<Verdict, int> counts;
  int refused_for_a_limit = 0;
  std::set<std::string> passed_operators;
};

Tally run_suite(const std::string& suite) {
  // The cases from PyTorch have opset 6, whose rule for broadcasting is refused.
  const bool must_name_a_limit = suite == "node";
  const ScopedVariable threads("RKNN_THREADS", "1");
  const std::set<std::string_view> listed = onnx::known_operators();
  Tally tally;
  for (const Path& folder : std::filesystem::directory_iterator(onnx_case_folder() / suite)) {
    if (!exists(folder / "model.onnx")) {
      continue;
    }
    CAPTURE(folder);
    const Outcome outcome = run_case(folder);
    const std::set<std::string> operators = operators_of(folder);
    CAPTURE(outcome.detail);
    CHECK(outcome.verdict != Verdict::kWrong);
    ++tally.counts[outcome.verdict];
    if (outcome.verdict == Verdict::kPassed) {
      tally.passed_operators.insert(operators.begin(), operators.end());
    }
    if (outcome.verdict == Verdict::kRefused &&
        std::includes(listed.begin(), listed.end(), operators.begin(), operators.end())) {
      const auto is_named = [&](std::string_view limit) {
        return outcome.detail.find(limit) != std::string::npos;
      };
      CHECK((!must_name_a_limit ||
             std::any_of(std::begin(kDocumentedLimits), std::end(kDocumentedLimits), is_named)));
      ++tally.refused_for_a_limit;
    }
  }
  fmt::print(
      "{}: {} passed, with {} operators; {} refused, {} of them with listed operators only; "
      "{} wrong\n",
      suite, tally.counts[Verdict::kPassed], tally.passed_operators.size(),
      tally.counts[Verdict::kRefused], tally.refused_for_a_limit, tally.counts[Verdict::kWrong]);
  return tally;
}

}  // namespace

TEST_CASE("ONNX's node tests pass for every listed operator") {
  const Tally tally = run_suite("node");
  // ONNX 1.12 has no case for these, and all of its Loops collect a result from each round.
  // onnxruntime_peer.cpp holds them against ONNX Runtime.
  constexpr std::string_view kWithoutCases =
      "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Gelu GlobalLpPool GroupNormalization "
      "Loop LpNormalization LpPool Mish RMSNormalization";
  for (const std::string_view op : onnx::known_operators()) {
    CAPTURE(op);
    CHECK((tally.passed_operators.count(std::string(op)) > 0 || has_word(kWithoutCases, op)));
  }
  CHECK(tally.counts.at(Verdict::kPassed) > 700);
}

TEST_CASE("ONNX's models from PyTorch pass") {
  const std::string suite = GENERATE("pytorch-converted", "pytorch-operator");
  CHECK(run_suite(suite).counts[Verdict::kPassed] >= (suite == "pytorch-operator" ? 28 : 80));
}

}  // namespace outcrop::test
