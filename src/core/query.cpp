#include "core/query.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/text.h"
#include "base/version.h"
#include "core/shape_choice.h"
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

Result<uint32_t> index_in(const Reply& reply, size_t count) {
  const auto index = load_unaligned<uint32_t>(reply.info);
  if (index >= count) {
    return Status::invalid_argument("`index` is {}, but must be below {}; set it before the query",
                                    index, count);
  }
  return index;
}

Status send_attr(const Reply& reply, const std::vector<Endpoint>& endpoints,
                 rknn_tensor_attr (*describe)(const Endpoint&)) {
  RETURN_IF_ERROR(reply.check_room<rknn_tensor_attr>(kOldAttrSize));
  ASSIGN_OR_RETURN(const uint32_t index, index_in(reply, endpoints.size()));
  return reply.send(describe(endpoints[index]), kOldAttrSize);
}

Status send_layer_report(const Reply& reply, Context& context) {
  context.finish_runs();
  std::string& report = context.make_layer_report();
  return reply.send(rknn_perf_detail{report.data(), report.size()});
}

Status send_run_time(const Reply& reply, Context& context) {
  context.finish_runs();
  const auto time = std::chrono::ceil<std::chrono::microseconds>(context.last_cost().total);
  return reply.send(rknn_perf_run{time.count()});
}

Status send_memory_sizes(const Reply& reply, const Context& context, const Model& model) {
  rknn_mem_size sizes{};
  sizes.total_weight_size = static_cast<uint32_t>(model.info().weight_size);
  sizes.total_internal_size = static_cast<uint32_t>(model.info().internal_size);
  sizes.total_dma_allocated_size = model.outputs().empty() ? 0 : context.inside_size();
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
Status refuse_as_static(int code) {
  return Status::error(code, "the model has static shapes; use the plain attribute queries")
      .as_warning();
}

// A model whose only free axis is its batch runs without a choice, so it passes for a static one.
Status send_range(const Reply& reply, const Model& first) {
  if (!first.info().is_dynamic && !first.info().awaits_shapes) {
    return refuse_as_static(RKNN_ERR_MODEL_INVALID);
  }
  RETURN_IF_ERROR(reply.check_room<rknn_input_range>());
  ASSIGN_OR_RETURN(const uint32_t index, index_in(reply, first.inputs().size()));
  describe_range(first, index, *static_cast<rknn_input_range*>(reply.info));
  return Status::ok();
}

Status send_current_attr(const Reply& reply, const Context& context, int command) {
  const bool is_native = command == RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR ||
                         command == RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR;
  const bool is_input =
      command == RKNN_QUERY_CURRENT_INPUT_ATTR || command == RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR;
  RETURN_IF_ERROR(reply.check_room<rknn_tensor_attr>());
  const std::shared_ptr<const Model> model = context.shared_model();
  const ModelInfo& info = model->info();
  if (context.has_selected_shapes()) {
    return send_attr(reply, is_input ? model->inputs() : model->outputs(),
                     is_native ? native_attr : plain_attr);
  }
  if (info.is_dynamic || info.awaits_shapes) {
    return Status::error(RKNN_ERR_CTX_INVALID,
                         "no shapes are selected yet; call rknn_set_input_shapes first");
  }
  return refuse_as_static(is_native ? RKNN_ERR_CTX_INVALID : RKNN_ERR_MODEL_INVALID);
}

Status send_nhwc_output_attr(const Reply& reply, const Model& model) {
  if (model.info().is_dynamic) {
    return Status::invalid_argument(
        "a dynamic model does not answer this; use RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR");
  }
  return send_attr(reply, model.outputs(), native_nhwc_output_attr);
}

}  // namespace

Status answer_query(Context& context, int command, void* info, uint32_t size) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Compilation> compilation, context.compilation());
  const std::shared_ptr<const Model> selected = context.shared_model();
  const Model& model = *selected;
  // With listed shapes, the native queries stay with the first set.
  const Model& native = model.info().is_dynamic ? *compilation->first() : model;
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
    case RKNN_QUERY_PERF_RUN: return send_run_time(reply, context);
    case RKNN_QUERY_SDK_VERSION: return send_version(reply, model);
    case RKNN_QUERY_CUSTOM_STRING: return send_custom_string(reply, model);
    case RKNN_QUERY_MEM_SIZE: return send_memory_sizes(reply, context, model);
    case RKNN_QUERY_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR: return send_attr(reply, native.inputs(), native_attr);
    case RKNN_QUERY_NATIVE_OUTPUT_ATTR: return send_attr(reply, native.outputs(), native_attr);
    case RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR: return send_nhwc_output_attr(reply, model);
    case RKNN_QUERY_DEVICE_MEM_INFO: return send_file_memory(reply, context);
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE: return send_range(reply, *compilation->first());
    case RKNN_QUERY_CURRENT_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR: return send_current_attr(reply, context, command);
    default: return Status::invalid_argument("{} is no rknn_query_cmd", command);
  }
}

}  // namespace outcrop
