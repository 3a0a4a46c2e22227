#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "emulator/planner.h"
#include "model/choice.h"
#include "model/graph.h"

namespace outcrop::emulator {

enum class Tuning {
  kTuned,
  kReferenceOnly,  // Each operator's plain form, which the tuned one is tested against.
};

inline constexpr Encoding kIntegerValues = {DataType::kInt64};

// Whether a node's tensor holds integers, as opposed to reals.
bool holds_integers(const Node& node, Encoding encoding);

// One node, as its operator sees it while planning. The operands and results that the operator's
// row requires exist. Their shapes and all attributes come from a file, and must be checked.
class Operation {
 public:
  Operation(const Graph& graph, const Node& node, Planner& planner, Tuning tuning)
      : graph_(graph), node_(node), planner_(planner), tuning_(tuning) {}

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  Planner& planner() const { return planner_; }
  bool is_tuned() const { return tuning_ == Tuning::kTuned; }

  bool has_input(size_t number) const {
    return number < node_.inputs.size() && node_.inputs[number] != kNoTensor;
  }
  bool has_output(size_t number) const {
    return number < node_.outputs.size() && node_.outputs[number] != kNoTensor;
  }
  const Tensor& input(size_t number) const { return graph_.tensors[node_.inputs[number]]; }
  const Tensor& output(size_t number = 0) const { return graph_.tensors[node_.outputs[number]]; }

  // Left out counts as constant.
  bool are_constant(std::initializer_list<size_t> numbers) const;
  bool holds_integers(Encoding encoding) const { return emulator::holds_integers(node_, encoding); }

  // An operand as it is stored: in the layout that it has, or in a given one.
  Value operand(size_t number) const;
  Value operand(size_t number, Layout layout) const;
  // An operand repeated to the shape of the first result, by numpy's rule.
  Result<Value> broadcast_operand(size_t number, Layout layout) const;
  // An operand as float32.
  Value real_operand(size_t number, Layout layout) const;
  // An operand as row-major int64.
  Value integer_operand(size_t number) const;

  // Most operators compute integers in float32 too. That is exact up to 2^24, and a larger integer
  // on the way in or out fails the run. So this turns integers into float32, and leaves the rest.
  Value as_reals(const Value& value) const;
  // What such an operator stores its result as, before define() makes integers of it.
  Encoding real_encoding() const;
  // Room for the first result, as float32.
  Value real_result(Layout layout) const;

  void define(const Value& value, size_t number = 0) const;
  // Nothing if the node leaves that result out. Axes of size 1 may differ from the graph's.
  Status define_if_wanted(const Value& value, size_t number) const;

  // The identity on real values, within the bounds of a fused Relu if the node has one.
  ChannelFunction bounding() const;

  // An operand that must be a constant, or `fallback` if it is left out.
  Result<std::vector<int64_t>> constant_integers(size_t number,
                                                 std::vector<int64_t> fallback = {}) const;
  Result<double> constant_real(size_t number, double fallback) const;

  // Ok unless the operand is weights in integers, whose scales a .rknn file keeps elsewhere.
  Status expect_real_constant(size_t number) const;

  // The plan follows the shapes in the graph. If this operand, which decides them, is no constant,
  // each run checks that its `count` integers agree with the plan.
  Status verify(size_t number, size_t count, std::function<bool(const int64_t*)> agrees) const;

  // The place of a text attribute among `choices`, whose first is the default.
  template <typename Enum>
  Result<Enum> choice(std::string_view name,
                      std::initializer_list<std::string_view> choices) const {
    return read_choice<Enum>(attributes(), name, choices);
  }
  // The attribute "axis", in the first operand.
  Result<size_t> axis(int64_t fallback) const;

  // Ok if the first result has this shape.
  Status expect_shape(const Shape& shape) const;
  // The error for shapes that do not fit together.
  Status shape_mismatch() const;

 private:
  const Graph& graph_;
  const Node& node_;
  Planner& planner_;
  Tuning tuning_;
};

// Why a run fails whose operands ask for other shapes than the plan has.
inline constexpr const char* kOtherShape =
    "its operands ask for another shape than the file declares; check the inputs";

}  // namespace outcrop::emulator
