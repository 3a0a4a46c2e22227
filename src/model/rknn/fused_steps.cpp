#include "model/rknn/fused_steps.h"

#include <utility>

#include "base/text.h"

namespace outcrop::rknn {
namespace {

constexpr std::pair<std::string_view, Bend> kBends[] = {
    {"LeakyRelu", Bend::kLeakyRelu}, {"PRelu", Bend::kPRelu},     {"Sigmoid", Bend::kTable},
    {"Tanh", Bend::kTable},          {"Elu", Bend::kTable},       {"Softplus", Bend::kTable},
    {"HardSigmoid", Bend::kTable},   {"HardSwish", Bend::kTable}, {"ExSwish", Bend::kTable},
    {"ExMish", Bend::kTable},
};

// Removes `word` from the front of `text`, if it is there.
bool take(std::string_view& text, std::string_view word) {
  const bool is_there = starts_with(text, word);
  text.remove_prefix(is_there ? word.size() : 0);
  return is_there;
}

Bend take_bend(std::string_view& text) {
  for (const auto& [word, bend] : kBends) {
    if (take(text, word)) {
      return bend;
    }
  }
  return Bend::kNone;
}

Limit take_limit(std::string_view& text) {
  if (take(text, "Relu")) {
    return Limit::kRelu;
  }
  return take(text, "Clip") ? Limit::kClip : Limit::kNone;
}

}  // namespace

bool is_convolution(std::string_view op) { return starts_with(op, "Conv"); }

Result<FusedSteps> parse_fused_steps(std::string_view op) {
  std::string_view rest = op;
  FusedSteps steps;
  take(rest, "Conv");
  steps.is_transposed = take(rest, "Transpose");
  steps.bend = take_bend(rest);
  steps.limit = take_limit(rest);
  steps.adds = take(rest, "Add");
  if (steps.adds) {
    steps.limit_before_add = std::exchange(steps.limit, take_limit(rest));
  }
  if (!rest.empty()) {
    return Status::unsupported("the fused step '{}' is unknown", rest);
  }
  return steps;
}

}  // namespace outcrop::rknn
