// The functions of rknn_api.h for contexts, queries and the general flow.
#include <utility>

#include "api/guard.h"
#include "api/load.h"
#include "core/query.h"
#include "rknn_api.h"

namespace outcrop {
namespace {

Status null_handle_pointer() {
  return Status::error(RKNN_ERR_CTX_INVALID,
                       "a pointer to a context is NULL; pass the address of an rknn_context");
}

}  // namespace

RKNN_EXPORT int rknn_init(rknn_context* context, void* model, uint32_t size, uint32_t flag,
                          rknn_init_extend* extend) {
  return guarded(__func__, [&]() -> Status {
    if (context == nullptr) {
      return null_handle_pointer();
    }
    *context = 0;
    ASSIGN_OR_RETURN(std::shared_ptr<const Model> loaded, load_model({model, size, flag, extend}));
    ASSIGN_OR_RETURN(std::shared_ptr<Context> created, Context::create(std::move(loaded), flag));
    *context = contexts().add(std::move(created));
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_dup_context(rknn_context* context_in, rknn_context* context_out) {
  if (context_in == nullptr || context_out == nullptr) {
    return guarded(__func__, null_handle_pointer);
  }
  return with_context(__func__, *context_in, [&](Context& original) -> Status {
    ASSIGN_OR_RETURN(std::shared_ptr<Context> duplicate, original.duplicate());
    *context_out = contexts().add(std::move(duplicate));
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_destroy(rknn_context context) {
  return guarded(__func__, [&] { return contexts().remove(context); });
}

RKNN_EXPORT int rknn_query(rknn_context context, rknn_query_cmd cmd, void* info, uint32_t size) {
  return with_context(__func__, context, [&](Context& queried) {
    return answer_query(queried, number_in(cmd), info, size);
  });
}

RKNN_EXPORT int rknn_inputs_set(rknn_context context, uint32_t n_inputs, rknn_input inputs[]) {
  return with_context(__func__, context,
                      [&](Context& fed) { return fed.set_inputs(inputs, n_inputs); });
}

RKNN_EXPORT int rknn_set_batch_core_num(rknn_context context, int core_num) {
  return with_context(__func__, context,
                      [&](Context& batched) { return batched.set_batch_cores(core_num); });
}

RKNN_EXPORT int rknn_set_core_mask(rknn_context context, rknn_core_mask core_mask) {
  return with_context(__func__, context,
                      [&](Context& pinned) { return pinned.set_core_mask(number_in(core_mask)); });
}

RKNN_EXPORT int rknn_run(rknn_context context, rknn_run_extend* extend) {
  return with_context(__func__, context, [&](Context& running) { return running.run(extend); });
}

RKNN_EXPORT int rknn_outputs_get(rknn_context context, uint32_t n_outputs, rknn_output outputs[],
                                 rknn_output_extend* extend) {
  return with_context(__func__, context, [&](Context& finished) -> Status {
    RETURN_IF_ERROR(finished.get_outputs(outputs, n_outputs));
    if (extend != nullptr) {
      extend->frame_id = finished.run_count();
    }
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_outputs_release(rknn_context context, uint32_t n_outputs,
                                     rknn_output outputs[]) {
  return with_context(__func__, context,
                      [&](Context& lender) { return lender.release_outputs(outputs, n_outputs); });
}

}  // namespace outcrop
