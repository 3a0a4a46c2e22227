#include "core/query.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/text.h"
#include "base/version.h"
#include "core/tensor_attr.h"
#include "soc/availability.h"

namespace outcrop {
namespace {

// The caller's struct.
struct Reply {
  void* info;
  uint32_t size;

  // `old_size` is that of the struct in an older header, whose fields it starts with.
  template <typename Struct>
  Status check_room(size_t old_size = sizeof(Struct)) const {
    if (size < sizeof(Struct) && size != old_size) {
      return Status::invalid_argument("`size` is {}, but this query's struct has {} bytes", size,
                                      sizeof(Struct));
    }
    return Status::ok();
  }

  template <typename Struct>
  Status send(const Struct& answer, size_t old_size = sizeof(Struct)) const {
    RETURN_IF_ERROR(check_room<Struct>(old_size));
    std::memcpy(info, &answer, std::min<size_t>(size, sizeof(Struct)));
    return Status::ok();
  }
};

constexpr size_t kOldAttrSize = offsetof(rknn_tensor_attr, h_stride);

Status send_attr(const Reply& reply, const std::vector<Endpoint>& endpoints,
                 rknn_tensor_attr (*describe)(const Endpoint&)) {
  RETURN_IF_ERROR(reply.check_room<rknn_tensor_attr>(kOldAttrSize));
  const auto index = load_unaligned<uint32_t>(reply.info);
  if (index >= endpoints.size()) {
    return Status::invalid_argument("`index` is {}, but must be below {}; set it before the query",
                                    index, endpoints.size());
  }
  return reply.send(describe(endpoints[index]), kOldAttrSize);
}

Status send_layer_report(const Reply& reply, Context& context) {
  std::string& report = context.make_layer_report();
  return reply.send(rknn_perf_detail{report.data(), report.size()});
}

Status send_memory_sizes(const Reply& reply, Context& context) {
  const Model& model = context.model();
  rknn_mem_size sizes{};
  sizes.total_weight_size = static_cast<uint32_t>(model.info().weight_size);
  sizes.total_internal_size = static_cast<uint32_t>(model.info().internal_size);
  sizes.total_dma_allocated_size =
      model.outputs().empty() ? 0 : context.outside_memory().inside_size();
  if (model.accelerator() != nullptr) {
    const SramSizes sram = model.accelerator()->sram_sizes();
    sizes.total_sram_size = sram.total;
    sizes.free_sram_size = sram.free;
  }
  // The struct has grown in several steps, and the vendor takes any short one.
  constexpr size_t kOldestSize = offsetof(rknn_mem_size, total_dma_allocated_size);
  return reply.send(sizes, std::max<size_t>(reply.size, kOldestSize));
}

Status send_file_memory(const Reply& reply, Context& context) {
  ASSIGN_OR_RETURN(const mem::Buffer* file, context.shareable_file());
  return reply.send(rknn_tensor_mem{file->start(), 0, file->fd(), 0,
                                    static_cast<uint32_t>(file->size()),
                                    RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE, nullptr});
}

Status send_version(const Reply& reply, const Model& model) {
  rknn_sdk_version version{};
  copy_terminated(kVersionText, version.api_version);
  copy_terminated(model.driver_version(), version.drv_version);
  return reply.send(version);
}

Status send_custom_string(const Reply& reply, const Model& model) {
  rknn_custom_string text{};
  copy_terminated(model.info().custom_string, text.string);
  return reply.send(text);
}

// Programs tell static from dynamic models by this error.
Status refuse_dynamic_query(const Model& model, int code) {
  if (model.info().is_dynamic) {
    return Status::unsupported("dynamic shapes are not implemented; the first set is in use");
  }
  return Status::error(code, "the model has static shapes; use the plain attribute queries")
      .as_warning();
}

}  // namespace

Status answer_query(Context& context, int command, void* info, uint32_t size) {
  const Model& model = context.model();
  if (info == nullptr) {
    return Status::invalid_argument("`info` is NULL; pass the address of the query's struct");
  }
  RETURN_IF_ERROR(check_query(model.soc(), command));
  const Reply reply = {info, size};
  switch (command) {
    case RKNN_QUERY_IN_OUT_NUM:
      return reply.send(rknn_input_output_num{static_cast<uint32_t>(model.inputs().size()),
                                              static_cast<uint32_t>(model.outputs().size())});
    case RKNN_QUERY_INPUT_ATTR:
      return send_attr(reply, model.inputs(),
                       model.soc().has_general_flow() ? plain_attr : native_attr);
    case RKNN_QUERY_OUTPUT_ATTR: return send_attr(reply, model.outputs(), plain_attr);
    case RKNN_QUERY_PERF_DETAIL: return send_layer_report(reply, context);
    case RKNN_QUERY_PERF_RUN:
      return reply.send(rknn_perf_run{
          std::chrono::ceil<std::chrono::microseconds>(context.last_run_time()).count()});
    case RKNN_QUERY_SDK_VERSION: return send_version(reply, model);
    case RKNN_QUERY_CUSTOM_STRING: return send_custom_string(reply, model);
    case RKNN_QUERY_MEM_SIZE: return send_memory_sizes(reply, context);
    case RKNN_QUERY_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR: return send_attr(reply, model.inputs(), native_attr);
    case RKNN_QUERY_NATIVE_OUTPUT_ATTR: return send_attr(reply, model.outputs(), native_attr);
    case RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR:
      return send_attr(reply, model.outputs(), native_nhwc_output_attr);
    case RKNN_QUERY_DEVICE_MEM_INFO: return send_file_memory(reply, context);
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE: return refuse_dynamic_query(model, RKNN_ERR_MODEL_INVALID);
    case RKNN_QUERY_CURRENT_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR:
      RETURN_IF_ERROR(reply.check_room<rknn_tensor_attr>());
      return refuse_dynamic_query(model, RKNN_ERR_MODEL_INVALID);
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR:
      RETURN_IF_ERROR(reply.check_room<rknn_tensor_attr>());
      return refuse_dynamic_query(model, RKNN_ERR_CTX_INVALID);
    default: return Status::invalid_argument("{} is no rknn_query_cmd", command);
  }
}

}  // namespace outcrop
