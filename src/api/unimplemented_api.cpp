// The functions that this release lacks. They are exported, so that programs link, and say so.
#include "api/guard.h"
#include "rknn_api.h"
#include "rknn_custom_op.h"
#include "rknn_matmul_api.h"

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

// ---- Matrix products

RKNN_EXPORT int rknn_matmul_create(rknn_matmul_ctx*, rknn_matmul_info*, rknn_matmul_io_attr*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_create_dynamic_shape(rknn_matmul_ctx*, rknn_matmul_info*, int,
                                                 rknn_matmul_shape*, rknn_matmul_io_attr*) {
  return refuse(__func__);
}

// Its name in the 2.0.0 beta.
RKNN_EXPORT int rknn_matmul_create_dyn_shape(rknn_matmul_ctx*, rknn_matmul_info*, int,
                                             rknn_matmul_shape*, rknn_matmul_io_attr*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_set_io_mem(rknn_matmul_ctx, rknn_tensor_mem*,
                                       rknn_matmul_tensor_attr*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_set_core_mask(rknn_matmul_ctx, rknn_core_mask) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_set_quant_params(rknn_matmul_ctx, rknn_quant_params*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_get_quant_params(rknn_matmul_ctx, rknn_quant_params*, float*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_set_dynamic_shape(rknn_matmul_ctx, rknn_matmul_shape*) {
  return refuse(__func__);
}

RKNN_EXPORT int rknn_matmul_run(rknn_matmul_ctx) { return refuse(__func__); }

RKNN_EXPORT int rknn_matmul_destroy(rknn_matmul_ctx) { return refuse(__func__); }

RKNN_EXPORT int rknn_B_normal_layout_to_native_layout(void*, void*, int, int, rknn_matmul_info*) {
  return refuse(__func__);
}

}  // namespace outcrop
// NOLINTEND(readability-named-parameter)
