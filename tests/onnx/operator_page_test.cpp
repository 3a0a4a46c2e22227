// docs/operators.md comes from the operator table. With OUTCROP_WRITE_DOCS=1 this test rewrites it.
#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <set>

#include "base/environment.h"
#include "base/text.h"
#include "emulator/operators.h"
#include "model/onnx/read_model.h"
#include "model/onnx/shapes.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using emulator::Computes;
using emulator::Operator;

constexpr std::string_view kIntroduction = R"(# Operators

The emulator runs {} of ONNX's operators, and the vendor's own. This page is generated from its operator table: after changing that, run `OUTCROP_WRITE_DOCS=1 ctest --test-dir build -R operator_page`.

- **Values.** Reals are float32, float16 and quantised int8. Integers are the other integer types, and bool.
- **Attributes.** These are the ones that decide values. An ONNX node with another one is refused by name, unless it only shapes the result, as `keepdims` does.
- **In `.rknn`.** "CPU" means only as a node that the vendor leaves to the CPU, since the compiler folds or tiles the operands of its form for the NPU. The convolutions and `BatchNormalization` are the exceptions: the reader [lifts](file-format.md#what-the-reader-lifts) those.

[ONNX](onnx.md) has the limits and the test results.
)";

constexpr std::string_view kTableHead =
    "| operator | values | attributes | in `.rknn` |\n|---|---|---|---|\n";

std::string_view name_of(Computes computes) {
  switch (computes) {
    case Computes::kReals: return "reals";
    case Computes::kIntegers: return "integers";
    default: return "reals, integers";
  }
}

std::string as_code(const std::vector<std::string_view>& words) {
  return words.empty() ? "" : fmt::format("`{}`", fmt::join(words, "`, `"));
}

std::string table_row(const Operator& row) {
  std::vector<std::string_view> attributes = split(row.attributes, " ");
  // The reader's own note of the opset.
  attributes.erase(std::remove(attributes.begin(), attributes.end(), "flatten"), attributes.end());
  return fmt::format("| `{}` | {} | {} | {} |\n", row.name, name_of(row.computes),
                     as_code(attributes), (row.traits & emulator::kNotForNpu) != 0 ? "CPU" : "any");
}

std::string operator_page() {
  const std::set<std::string_view> of_onnx = onnx::known_operators();
  std::string onnx_rows;
  std::string vendor_rows;
  for (const auto& [name, row] : emulator::all_operators()) {
    if (name != kChannelFunctionOp) {
      (of_onnx.count(name) > 0 ? onnx_rows : vendor_rows) += table_row(row);
    }
  }
  std::vector<std::string_view> rewritten;
  std::copy_if(of_onnx.begin(), of_onnx.end(), std::back_inserter(rewritten),
               [](std::string_view name) { return emulator::find_operator(name) == nullptr; });
  return fmt::format(kIntroduction, of_onnx.size()) +
         fmt::format(
             "\n## ONNX's operators\n\n{0}{1}\nIn an ONNX file these also run, as constants or as "
             "the operators above: {2}.\n\n## The vendor's operators\n\n{0}{3}",
             kTableHead, onnx_rows, as_code(rewritten), vendor_rows);
}

}  // namespace

TEST_CASE("the page of operators is current") {
  const std::string path = OUTCROP_SOURCE_DIR "/docs/operators.md";
  if (!environment_variable("OUTCROP_WRITE_DOCS").empty()) {
    std::ofstream(path) << operator_page();
  }
  const std::vector<uint8_t> page = read_bytes(path);
  INFO("run this test with OUTCROP_WRITE_DOCS=1");
  CHECK((std::string(page.begin(), page.end()) == operator_page()));
}

TEST_CASE("the ONNX reader and the emulator know the same operators") {
  for (const std::string_view name : onnx::operators_with_rules()) {
    CAPTURE(name);
    const bool is_always_folded = name == "Shape" || name == "Size";
    CHECK((emulator::find_operator(name) != nullptr || is_always_folded));
  }
  for (const auto& [name, row] : emulator::all_operators()) {
    CAPTURE(name);
    const bool is_ours_or_the_vendors = name == kChannelFunctionOp || starts_with(name, "ex");
    const bool has_shapes_from_bodies = name == "If" || name == "Loop";
    CHECK((onnx::find_shape_rule(name) != nullptr || is_ours_or_the_vendors ||
           has_shapes_from_bodies));
  }
}

}  // namespace outcrop::test
