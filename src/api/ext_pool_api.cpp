// The functions of rknn_ext.h for pools.
#include "api/ext_objects.h"

namespace outcrop {

using extension::Pool;

RKNN_EXPORT int rknn_ext_pool_create(rknn_context context, uint32_t size, rknn_ext_pool* pool) {
  return create_object(__func__, pool, [&]() -> Result<std::shared_ptr<Pool>> {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> original, contexts().find(context));
    RETURN_IF_ERROR(check_function(original->soc(), "rknn_dup_context"));
    std::shared_ptr<Pool> created;
    RETURN_IF_ERROR(original->take_turn(Context::Queue::kWaitFor, [&]() -> Status {
      ASSIGN_OR_RETURN(created, Pool::create(*original, size));
      return Status::ok();
    }));
    return created;
  });
}

RKNN_EXPORT int rknn_ext_pool_size(rknn_ext_pool pool, uint32_t* size) {
  return with_object(__func__, pool, [&](const Pool& counted) {
    RETURN_IF_ERROR(check_given(size, "size"));
    *size = static_cast<uint32_t>(counted.size());
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_pool_submit(rknn_ext_pool pool, const rknn_input* inputs,
                                     uint32_t n_inputs, const rknn_output* outputs,
                                     uint32_t n_outputs, uint64_t* frame_id) {
  return with_object(__func__, pool, [&](Pool& fed) -> Status {
    RETURN_IF_ERROR(check_given(outputs, "outputs"));
    ASSIGN_OR_RETURN(const uint64_t frame,
                     fed.submit(inputs, n_inputs, {outputs, outputs + n_outputs}));
    if (frame_id != nullptr) {
      *frame_id = frame;
    }
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_pool_receive(rknn_ext_pool pool, uint64_t* frame_id, int32_t timeout_ms) {
  return with_object(__func__, pool, [&](Pool& awaited) {
    RETURN_IF_ERROR(check_given(frame_id, "frame_id"));
    return awaited.receive(*frame_id, deadline_after(timeout_ms));
  });
}

}  // namespace outcrop
