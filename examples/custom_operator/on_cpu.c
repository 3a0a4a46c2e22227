/* This file alone is also a plug-in. */
#include "dual_residual.h"

static float* floats_of(const rknn_custom_op_tensor* tensor) {
  return (float*)((char*)tensor->mem.virt_addr + tensor->mem.offset);
}

int dual_residual_fits(const rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                       const rknn_custom_op_tensor* outputs, uint32_t n_outputs) {
  if (n_inputs != 2 || n_outputs != 2) {
    return 0;
  }
  const uint32_t count = inputs[0].attr.n_elems;
  return inputs[1].attr.n_elems == count && outputs[0].attr.n_elems == count &&
         outputs[1].attr.n_elems == count;
}

float dual_residual_alpha(rknn_custom_op_context* op_ctx) {
  rknn_custom_op_attr alpha;
  rknn_custom_op_get_op_attr(op_ctx, "alpha", &alpha);
  return alpha.n_elems == 1 && alpha.dtype == RKNN_TENSOR_FLOAT32 ? *(float*)alpha.data : 1.0F;
}

static int compute(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                   rknn_custom_op_tensor* outputs, uint32_t n_outputs) {
  if (!dual_residual_fits(inputs, n_inputs, outputs, n_outputs)) {
    return -1;
  }
  const float alpha = dual_residual_alpha(op_ctx);
  const float* x = floats_of(&inputs[0]);
  const float* y = floats_of(&inputs[1]);
  for (uint32_t i = 0; i < inputs[0].attr.n_elems; ++i) {
    floats_of(&outputs[0])[i] = x[i] * alpha - y[i];
    floats_of(&outputs[1])[i] = y[i] * alpha - x[i];
  }
  return 0;
}

rknn_custom_op* dual_residual_on_cpu(void) {
  static rknn_custom_op op = {
      .version = 1,
      .target = RKNN_TARGET_TYPE_CPU,
      .op_type = "cstDualResidual",
      .compute = compute,
  };
  return &op;
}

RKNN_CUSTOM_OP_EXPORT rknn_custom_op* get_rknn_custom_op(void) { return dual_residual_on_cpu(); }
