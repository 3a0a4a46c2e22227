// The functions of rknn_api.h for contexts, queries and the general flow.
#include <utility>

#include "api/guard.h"
#include "api/load.h"
#include "core/query.h"
#include "rknn_api.h"

namespace outcrop {
namespace {

constexpr Context::Queue kBesideRuns = Context::Queue::kIgnore;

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
    ASSIGN_OR_RETURN(std::shared_ptr<const Compilation> loaded,
                     load_model({model, size, flag, extend}));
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
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> ended, contexts().find(context));
    RETURN_IF_ERROR(ended->check_not_called_back());
    RETURN_IF_ERROR(contexts().remove(context));
    ended->close();
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_query(rknn_context context, rknn_query_cmd cmd, void* info, uint32_t size) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> queried, contexts().find(context));
    const auto answer = [&] { return answer_query(*queried, number_in(cmd), info, size); };
    return queried->is_called_back() ? answer() : queried->take_turn(kBesideRuns, answer);
  });
}

RKNN_EXPORT int rknn_set_input_shapes(rknn_context ctx, uint32_t n_inputs,
                                      rknn_tensor_attr attr[]) {
  return with_context(__func__, ctx,
                      [&](Context& shaped) { return shaped.select_shapes(attr, n_inputs); });
}

RKNN_EXPORT int rknn_set_input_shape(rknn_context ctx, rknn_tensor_attr* attr) {
  return with_context(__func__, ctx,
                      [&](Context& shaped) { return shaped.select_shapes(attr, 1); });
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
  const auto run = [&](Context& running) { return running.run(extend); };
  return with_context(__func__, context, run, kBesideRuns);
}

RKNN_EXPORT int rknn_wait(rknn_context context, rknn_run_extend* extend) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> awaited, contexts().find(context));
    return awaited->wait(extend);
  });
}

RKNN_EXPORT int rknn_outputs_get(rknn_context context, uint32_t n_outputs, rknn_output outputs[],
                                 rknn_output_extend* extend) {
  const auto get = [&](Context& finished) {
    return finished.get_outputs(outputs, n_outputs,
                                extend == nullptr ? nullptr : &extend->frame_id);
  };
  return with_context(__func__, context, get, kBesideRuns);
}

RKNN_EXPORT int rknn_outputs_release(rknn_context context, uint32_t n_outputs,
                                     rknn_output outputs[]) {
  const auto release = [&](Context& lender) { return lender.release_outputs(outputs, n_outputs); };
  return with_context(__func__, context, release, kBesideRuns);
}

}  // namespace outcrop
