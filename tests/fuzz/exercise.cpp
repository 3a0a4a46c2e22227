#include "fuzz/exercise.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "rknn_ext.h"

namespace outcrop::fuzz {
namespace {

using Attrs = std::vector<rknn_tensor_attr>;

enum Variant : uint32_t { kZeroCopy = 1, kLastShapes = 2, kAllCores = 4, kTimed = 8 };

template <typename Answer>
int query(rknn_context context, rknn_query_cmd command, Answer& answer) {
  return rknn_query(context, command, &answer, sizeof(answer));
}

// Empty if the context does not answer this one.
Attrs query_all(rknn_context context, rknn_query_cmd command, uint32_t count) {
  Attrs attrs(count);
  for (uint32_t index = 0; index < count; ++index) {
    attrs[index].index = index;
    if (query(context, command, attrs[index]) != RKNN_SUCC) {
      return {};
    }
  }
  return attrs;
}

// A free axis gets a small size. A static model refuses the query, and stays as it is.
bool choose_shapes(rknn_context context, uint32_t count, uint32_t variant) {
  static rknn_input_range range;  // It is large.
  Attrs attrs = query_all(context, RKNN_QUERY_INPUT_ATTR, count);
  for (rknn_tensor_attr& attr : attrs) {
    range.index = attr.index;
    if (query(context, RKNN_QUERY_INPUT_DYNAMIC_RANGE, range) != RKNN_SUCC ||
        range.shape_number == 0) {
      return false;
    }
    const uint32_t* sizes = range.dyn_range[(variant & kLastShapes) * (range.shape_number - 1) / 2];
    std::replace_copy(sizes, sizes + range.n_dims, attr.dims, 0U, 2 + variant % 3);
  }
  return !attrs.empty() && rknn_set_input_shapes(context, count, attrs.data()) == RKNN_SUCC;
}

// Zeros are valid as indices too. The other bytes make numbers of every size, and some NaNs.
void fill(void* data, size_t size, uint32_t variant) {
  auto* bytes = static_cast<uint8_t*>(data);
  std::memset(bytes, 0, size);
  for (size_t index = 0; variant % 3 != 0 && index < std::min<size_t>(size, 512); ++index) {
    bytes[index] = static_cast<uint8_t>((index + variant) * 37);
  }
}

int run(rknn_context context) {
  rknn_ext_run_options options{};
  options.struct_size = sizeof(options);
  options.loop_timeout_ms = 2;
  return rknn_ext_run(context, &options, nullptr);
}

bool lacks_general_flow() {
  return std::strstr(rknn_ext_last_error(), "not available on") != nullptr;
}

int run_in_general_flow(rknn_context context, const Attrs& inputs, uint32_t output_count,
                        uint32_t variant) {
  for (const rknn_tensor_attr& attr : inputs) {
    std::vector<uint8_t> data(attr.size);
    fill(data.data(), data.size(), variant);
    const bool is_picture = attr.type == RKNN_TENSOR_INT8 && attr.fmt == RKNN_TENSOR_NHWC;
    rknn_input input = {
        attr.index, data.data(), attr.size, 0, is_picture ? RKNN_TENSOR_UINT8 : attr.type,
        attr.fmt};
    if (const int code = rknn_inputs_set(context, 1, &input); code != RKNN_SUCC) {
      return code;
    }
  }
  std::vector<rknn_output> outputs(output_count);
  for (uint32_t index = 0; index < output_count; ++index) {
    outputs[index].index = index;
    outputs[index].want_float = 1;
  }
  int code = run(context);
  code =
      code != RKNN_SUCC ? code : rknn_outputs_get(context, output_count, outputs.data(), nullptr);
  return code != RKNN_SUCC ? code : rknn_outputs_release(context, output_count, outputs.data());
}

int run_in_zero_copy_flow(rknn_context context, Attrs ports, uint32_t variant) {
  std::vector<rknn_tensor_mem*> memories;
  int code = RKNN_SUCC;
  for (size_t port = 0; port < ports.size() && code == RKNN_SUCC; ++port) {
    rknn_tensor_mem* memory = rknn_create_mem(context, ports[port].size_with_stride);
    if (memory == nullptr) {
      code = RKNN_ERR_MALLOC_FAIL;
      break;
    }
    memories.push_back(memory);
    fill(memory->virt_addr, memory->size, variant);
    ports[port].pass_through = ports[port].fmt == RKNN_TENSOR_NC1HWC2 ? 1 : 0;
    code = rknn_set_io_mem(context, memory, &ports[port]);
  }
  code = code != RKNN_SUCC ? code : run(context);
  for (rknn_tensor_mem* memory : memories) {
    rknn_destroy_mem(context, memory);
  }
  return code;
}

}  // namespace

int exercise_context(rknn_context context, uint32_t variant) {
  rknn_input_output_num counts{};
  if (const int code = query(context, RKNN_QUERY_IN_OUT_NUM, counts); code != RKNN_SUCC) {
    return code;
  }
  const bool is_chosen = choose_shapes(context, counts.n_input, variant);
  rknn_mem_size sizes{};
  rknn_custom_string text{};
  query(context, RKNN_QUERY_MEM_SIZE, sizes);
  query(context, RKNN_QUERY_CUSTOM_STRING, text);
  query_all(context, RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR, counts.n_input);
  query_all(context, RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR, counts.n_output);
  if ((variant & kAllCores) != 0) {
    rknn_set_core_mask(context, variant % 3 == 0 ? RKNN_NPU_CORE_0_1 : RKNN_NPU_CORE_ALL);
  }
  const Attrs inputs = query_all(
      context, is_chosen ? RKNN_QUERY_CURRENT_INPUT_ATTR : RKNN_QUERY_INPUT_ATTR, counts.n_input);
  int code = (variant & kZeroCopy) != 0
                 ? RKNN_ERR_FAIL
                 : run_in_general_flow(context, inputs, counts.n_output, variant);
  if ((variant & kZeroCopy) != 0 || (code != RKNN_SUCC && lacks_general_flow())) {
    Attrs ports = query_all(
        context, is_chosen ? RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR : RKNN_QUERY_NATIVE_INPUT_ATTR,
        counts.n_input);
    const Attrs outputs = query_all(
        context, is_chosen ? RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR : RKNN_QUERY_NATIVE_OUTPUT_ATTR,
        counts.n_output);
    ports.insert(ports.end(), outputs.begin(), outputs.end());
    code = run_in_zero_copy_flow(context, ports, variant);
  }
  if (rknn_perf_detail detail{}; code == RKNN_SUCC && (variant & kTimed) != 0) {
    query(context, RKNN_QUERY_PERF_DETAIL, detail);
  }
  return code;
}

int exercise_model(const uint8_t* data, size_t size, const char* backend, uint32_t variant) {
  if (size == 0) {
    return RKNN_ERR_MODEL_INVALID;  // rknn_init would take the bytes for a path.
  }
  setenv("RKNN_BACKEND", backend, 1);
  rknn_context context = 0;
  int code = rknn_init(&context, const_cast<uint8_t*>(data), static_cast<uint32_t>(size),
                       (variant & kTimed) != 0 ? RKNN_FLAG_COLLECT_PERF_MASK : 0, nullptr);
  if (code == RKNN_SUCC) {
    code = exercise_context(context, variant);
    rknn_destroy(context);
  }
  return code;
}

}  // namespace outcrop::fuzz
