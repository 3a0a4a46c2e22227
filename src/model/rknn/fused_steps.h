// The steps that the vendor's compiler fuses behind a convolution, as in "ConvAddRelu".
#pragma once

#include <string_view>

#include "base/status.h"

namespace outcrop::rknn {

enum class Bend { kNone, kLeakyRelu, kPRelu, kTable };
enum class Limit { kNone, kRelu, kClip };

// In the order in which they apply.
struct FusedSteps {
  bool is_transposed = false;
  Bend bend = Bend::kNone;
  Limit limit_before_add = Limit::kNone;
  bool adds = false;
  Limit limit = Limit::kNone;
};

// Whether the name is that of a convolution with or without fused steps, known ones or not.
bool is_convolution(std::string_view op);

Result<FusedSteps> parse_fused_steps(std::string_view op);

}  // namespace outcrop::rknn
