/* The operator cstDualResidual: from x and y it makes x * alpha - y and y * alpha - x. */
#ifndef DUAL_RESIDUAL_H
#define DUAL_RESIDUAL_H

#include "rknn_custom_op.h"

#ifdef __cplusplus
extern "C" {
#endif

rknn_custom_op* dual_residual_on_cpu(void);
rknn_custom_op* dual_residual_on_gpu(void);

/* From inside a callback. */
float dual_residual_alpha(rknn_custom_op_context* op_ctx);

#ifdef __cplusplus
}
#endif

#endif
