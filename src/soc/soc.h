// What differs between the SoCs. Other code asks for a property, never for the name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace outcrop {

inline constexpr int kMostNpuCores = 3;

// Which of the vendor's runtimes a SoC has. That decides most of its functions and queries.
enum class Runtime {
  kFull,      // librknnrt.so
  kMini,      // librknnmrt.so: the zero-copy flow alone.
  kFirmware,  // Like kMini, without Linux and so without descriptors.
};

struct SocInfo {
  std::string_view name;
  // As model files name it. SoCs with one design take the same files. Empty if no file was seen.
  std::string_view npu_design;
  int npu_cores;
  // The bytes of one pixel's channel block (C2), to which the rows of an input are padded too.
  int atom_bytes;
  Runtime runtime;
  // An NHWC output's channels are padded to whole blocks, unless there is only one.
  bool pads_nhwc_outputs;
  // The blocks of an NC1HWC2 input have room for a multiple of 4 pixels, as those of outputs do.
  bool pads_input_surfaces;

  bool has_general_flow() const { return runtime == Runtime::kFull; }
};

std::vector<const SocInfo*> all_socs();

// All names, for a message.
std::string soc_names();

// In any letter case, and with the suffix of a variant such as rk3588s. Null if there is none.
const SocInfo* find_soc(std::string_view name);

// The SoC that a file was compiled for. Where its two names disagree, the design is right.
Result<const SocInfo*> find_target_soc(std::string_view soc_name, std::string_view npu_design);

bool takes_same_models(const SocInfo& left, const SocInfo& right);

// The SoC in a device tree's `compatible`, that of the root or of the NPU. Its names end with NUL
// or a new line. Null if none is a SoC's.
const SocInfo* find_soc_in_compatible(std::string_view compatible);

// The SoC that this process runs on. Null on any other machine.
const SocInfo* detect_board();

}  // namespace outcrop
