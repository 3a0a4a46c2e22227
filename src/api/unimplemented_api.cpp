// The functions that this release lacks. They are exported, so that programs link, and say so.
#include "api/guard.h"
#include "rknn_api.h"
#include "rknn_custom_op.h"

// NOLINTBEGIN(readability-named-parameter): none is read.
namespace outcrop {
namespace {

Status not_implemented() {
  return Status::unsupported("not implemented in this release of Outcrop; see docs/api.md");
}

int refuse(const char* function) { return guarded(function, not_implemented); }

// A stale handle, or a SoC that lacks the function, is the more useful thing to hear.
int refuse(const char* function, rknn_context context) {
  return with_context(function, context, [](Context&) { return not_implemented(); });
}

int refuse_shapes(const char* function, rknn_context context) {
  return with_context(function, context, [](Context& shaped) {
    return shaped.model().info().is_dynamic
               ? not_implemented()
               : Status::invalid_model("the model has static shapes; leave the call out");
  });
}

}  // namespace

// ---- Asynchronous runs and dynamic shapes

RKNN_EXPORT int rknn_wait(rknn_context context, rknn_run_extend*) {
  return refuse(__func__, context);
}

RKNN_EXPORT int rknn_set_input_shape(rknn_context ctx, rknn_tensor_attr*) {
  return refuse_shapes(__func__, ctx);
}

RKNN_EXPORT int rknn_set_input_shapes(rknn_context ctx, uint32_t, rknn_tensor_attr*) {
  return refuse_shapes(__func__, ctx);
}

// ---- Custom operators

RKNN_EXPORT int rknn_register_custom_ops(rknn_context ctx, rknn_custom_op*, uint32_t) {
  return refuse(__func__, ctx);
}

RKNN_EXPORT void rknn_custom_op_get_op_attr(rknn_custom_op_context*, const char*,
                                            rknn_custom_op_attr* op_attr) {
  refuse(__func__);
  if (op_attr != nullptr) {
    op_attr->n_elems = 0;  // The only way in which this function can fail.
  }
}

}  // namespace outcrop
// NOLINTEND(readability-named-parameter)
