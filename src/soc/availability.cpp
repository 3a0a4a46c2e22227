#include "soc/availability.h"

namespace outcrop {
namespace {

bool has_full_runtime(const SocInfo& soc) { return soc.runtime == Runtime::kFull; }
bool has_descriptors(const SocInfo& soc) { return soc.runtime != Runtime::kFirmware; }
bool has_several_cores(const SocInfo& soc) { return soc.npu_cores > 1; }
bool never(const SocInfo& /*soc*/) { return false; }

struct Limit {
  bool (*is_met_by)(const SocInfo&);
  std::string_view reason;
};

constexpr Limit kGeneralFlow = {
    has_full_runtime, "it has only the zero-copy flow; use rknn_create_mem and rknn_set_io_mem"};
constexpr Limit kFullRuntime = {has_full_runtime, "its runtime has only the zero-copy calls"};
constexpr Limit kCores = {has_several_cores, "its NPU has one core; leave the call out"};
constexpr Limit kDescriptors = {has_descriptors, "it runs no Linux; use rknn_create_mem_from_phys"};
constexpr Limit kNoMediaBlocks = {never, "no SoC has it; use rknn_create_mem_from_fd"};

struct LimitedFunction {
  std::string_view name;
  Limit limit;
  int code = RKNN_ERR_FAIL;
};

// Every SoC has the functions that are not listed.
constexpr LimitedFunction kLimitedFunctions[] = {
    {"rknn_inputs_set", kGeneralFlow},
    {"rknn_outputs_get", kGeneralFlow},
    {"rknn_outputs_release", kGeneralFlow},
    {"rknn_set_core_mask", kCores, RKNN_ERR_TARGET_PLATFORM_UNMATCH},
    {"rknn_set_batch_core_num", kCores},
    {"rknn_matmul_set_core_mask", kCores},
    {"rknn_create_mem_from_fd", kDescriptors},
    {"rknn_create_mem_from_mb_blk", kNoMediaBlocks},
    {"rknn_dup_context", kFullRuntime},
    {"rknn_set_input_shape", kFullRuntime},
    {"rknn_set_input_shapes", kFullRuntime},
    {"rknn_register_custom_ops", kFullRuntime},
    {"rknn_custom_op_get_op_attr", kFullRuntime},
    {"rknn_matmul_create", kFullRuntime},
    {"rknn_matmul_create_dynamic_shape", kFullRuntime},
    {"rknn_matmul_set_io_mem", kFullRuntime},
    {"rknn_matmul_set_quant_params", kFullRuntime},
    {"rknn_matmul_get_quant_params", kFullRuntime},
    {"rknn_matmul_set_dynamic_shape", kFullRuntime},
    {"rknn_matmul_run", kFullRuntime},
    {"rknn_matmul_destroy", kFullRuntime},
    {"rknn_B_normal_layout_to_native_layout", kFullRuntime},
};

bool has_query(const SocInfo& soc, int query) {
  switch (query) {
    case RKNN_QUERY_PERF_DETAIL:
    case RKNN_QUERY_PERF_RUN:
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE:
    case RKNN_QUERY_CURRENT_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR: return has_full_runtime(soc);
    case RKNN_QUERY_DEVICE_MEM_INFO: return !has_full_runtime(soc);
    default: return true;
  }
}

}  // namespace

Status check_function(const SocInfo& soc, std::string_view function) {
  for (const LimitedFunction& limited : kLimitedFunctions) {
    if (limited.name == function && !limited.limit.is_met_by(soc)) {
      return Status::error(limited.code, "not available on {}: {}", soc.name, limited.limit.reason);
    }
  }
  return Status::ok();
}

Status check_query(const SocInfo& soc, int query) {
  if (!has_query(soc, query)) {
    Status refusal = Status::unsupported("query {} is not available on {}", query, soc.name);
    // Programs tell static from dynamic models by this one.
    return query == RKNN_QUERY_INPUT_DYNAMIC_RANGE ? std::move(refusal).as_warning() : refusal;
  }
  return Status::ok();
}

}  // namespace outcrop
