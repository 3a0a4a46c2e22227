#include "soc/matmul_rules.h"

#include <initializer_list>
#include <utility>

namespace outcrop {
namespace {

constexpr uint32_t bits(std::initializer_list<int> types) {
  uint32_t mask = 0;
  for (const int type : types) {
    mask |= 1U << type;
  }
  return mask;
}

constexpr uint32_t kBasicTypes = bits({1, 2});
constexpr uint32_t kV2Types = bits({1, 2, 3, 4, 9, 10});
// The vendor's tables lack 6, 12 and 15, but its header has them, and they are of this kind.
constexpr uint32_t kMixedTypes = bits({1, 2, 4, 5, 6, 7, 8, 11, 12, 15});

using Commands = MatmulCommands;

// clang-format off
constexpr std::pair<std::string_view, MatmulRules> kRules[] = {
    //                           float16      int8          int4          [N, K] depth  segments
    {"RKNPU lite", {kBasicTypes, {4, 8, 16},  {8, 16, 32},  {},           false, 10240, false, Commands::kLite}},
    {"RKNPU t4",   {kBasicTypes, {8, 8, 32},  {16, 16, 32}, {},           true,  10240, false, Commands::kT4}},
    {"RKNPU v2",   {kV2Types,    {8, 16, 32}, {16, 32, 32}, {32, 64, 32}, true,  8192,  true,  Commands::kV2}},
    {"RKNPU f2",   {kMixedTypes, {8, 16, 32}, {16, 32, 32}, {32, 64, 32}, true,  4096,  true,  Commands::kF2}},
    {"RKNPU f3",   {kMixedTypes, {8, 16, 32}, {16, 32, 32}, {32, 64, 32}, true,  4096,  true,  Commands::kUnknown}},
};
// clang-format on

}  // namespace

const MatmulRules* find_matmul_rules(const SocInfo& soc) {
  for (const auto& [design, rules] : kRules) {
    if (design == soc.npu_design) {
      return &rules;
    }
  }
  return nullptr;
}

}  // namespace outcrop
