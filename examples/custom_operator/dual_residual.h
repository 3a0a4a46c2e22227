/* The operator cstDualResidual: from x and y it makes x * alpha - y and y * alpha - x. */
#ifndef DUAL_RESIDUAL_H
#define DUAL_RESIDUAL_H

#include "rknn_custom_op.h"

#ifdef __cplusplus
extern "C" {
#endif

rknn_custom_op* dual_residual_on_cpu(void);
rknn_custom_op* dual_residual_on_gpu(void);

/* A model file may give a node any tensors. This operator needs two and two, all of one size. */
int dual_residual_fits(const rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                       const rknn_custom_op_tensor* outputs, uint32_t n_outputs);

/* From inside a callback. */
float dual_residual_alpha(rknn_custom_op_context* op_ctx);

#ifdef __cplusplus
}
#endif

#endif
