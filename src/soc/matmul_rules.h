// What each SoC's matmul API takes, and how its NPU tiles the matrices.
#pragma once

#include <cstdint>

#include "soc/soc.h"

namespace outcrop {

// Of the native layouts, in elements. They follow the type of A.
struct MatmulTiles {
  int a_depth = 0;    // Elements of one row of A that lie together.
  int b_columns = 0;  // N is a multiple of this,
  int b_depth = 0;    // and K of this.
};

// Which of the known streams of register commands the NPU takes.
enum class MatmulCommands { kUnknown, kLite, kV2, kT4, kF2 };

struct MatmulRules {
  uint32_t types = 0;  // A bit for each rknn_matmul_type.
  MatmulTiles float16;
  MatmulTiles int8;
  MatmulTiles int4;
  bool takes_transposed_b = true;
  // A native B is cut into segments of this many rows. If K cannot exceed it, there is only one.
  int64_t segment_depth = 0;
  bool has_segments = false;
  MatmulCommands commands = MatmulCommands::kUnknown;
};

// Null if the SoC has no matmul.
const MatmulRules* find_matmul_rules(const SocInfo& soc);

}  // namespace outcrop
