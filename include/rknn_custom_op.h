/*
 * Operators that the program supplies, for nodes that the runtime does not know.
 *
 * Register them after rknn_init and before the first rknn_run. Errors and threads are as in
 * rknn_api.h. The RV110x SoCs and RK2118 have none of these calls.
 */
#ifndef _RKNN_CUSTOM_OP_H
#define _RKNN_CUSTOM_OP_H

#include <stdint.h>

#include "rknn_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returned by an `init` callback: use the runtime's own operator of this name instead. */
#define RKNN_WARNING_SKIP_CUSTOM_OP_COMPUTE -14

/* These size nothing in this API. */
#define RKNN_CUSTOM_OP_MAX_STR_LEN 64
#define RKNN_CUSTOM_OP_MAX_VALUE_LEN 32

/* Marks get_rknn_custom_op in a plug-in. */
#define RKNN_CUSTOM_OP_EXPORT __attribute__((visibility("default")))

/* The runtime's way back to a node. */
#ifdef __arm__
typedef uint32_t rknn_custom_op_interal_context;
#else
typedef uint64_t rknn_custom_op_interal_context;
#endif

/* Where an operator runs. */
typedef enum _rknn_target_type {
  RKNN_TARGET_TYPE_CPU = 1,
  RKNN_TARGET_TYPE_GPU = 2,
  RKNN_TARGET_TYPE_MAX = 3
} rknn_target_type;

/* The OpenCL objects of a GPU operator. The callback sets arguments, enqueues and waits. */
typedef struct _rknn_gpu_op_context {
  void* cl_context;
  void* cl_command_queue;
  void* cl_kernel;
} rknn_gpu_op_context;

/* One node, as the callbacks see it. */
typedef struct _rknn_custom_op_context {
  rknn_target_type target;
  rknn_custom_op_interal_context internal_ctx;
  rknn_gpu_op_context gpu_ctx;
  void* priv_data; /* The program's. It is kept from callback to callback. */
} rknn_custom_op_context;

/* An operand or a result, at mem.virt_addr + mem.offset. It is dense float32, NCHW if 4-D, even in
 * a quantised model. int64 tensors stay int64. */
typedef struct _rknn_custom_op_tensor {
  rknn_tensor_attr attr;
  rknn_tensor_mem mem;
} rknn_custom_op_tensor;

/* An attribute of a node: int64, float32, or text as NUL-terminated uint8. */
typedef struct _rknn_custom_op_attr {
  char name[RKNN_MAX_NAME_LEN];
  rknn_tensor_type dtype;
  uint32_t n_elems; /* 0 if the node has no such attribute. */
  void* data;       /* The runtime's. */
} rknn_custom_op_attr;

/* One operator, which serves every node of its type. Callbacks return 0, or the call fails. */
typedef struct _rknn_custom_op {
  uint32_t version;
  rknn_target_type target;
  char op_type[RKNN_MAX_NAME_LEN]; /* As in the source model. */

  /* For the GPU: the kernel's name, its source and the compiler's options. With a size of 0 the
   * source is the path of a file. */
  char cl_kernel_name[RKNN_MAX_NAME_LEN];
  char* cl_kernel_source;
  uint64_t cl_source_size;
  char cl_build_options[RKNN_MAX_NAME_LEN];

  /* Optional. Called for each node during registration. */
  int (*init)(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
              rknn_custom_op_tensor* outputs, uint32_t n_outputs);
  /* Optional. Called in each run, before `compute`. */
  int (*prepare)(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                 rknn_custom_op_tensor* outputs, uint32_t n_outputs);
  /* Required. Called in each run. */
  int (*compute)(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                 rknn_custom_op_tensor* outputs, uint32_t n_outputs);
  /* Reserved: NULL. */
  int (*compute_native)(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs,
                        uint32_t n_inputs, rknn_custom_op_tensor* outputs, uint32_t n_outputs);
  /* Optional. Called for each node in rknn_destroy. */
  int (*destroy)(rknn_custom_op_context* op_ctx);
} rknn_custom_op;

/* The type of get_rknn_custom_op, which a plug-in exports. The program loads plug-ins itself,
 * or through rknn_ext_load_custom_ops. */
typedef rknn_custom_op* (*get_custom_op_func)(void);

/* Registers copies of `custom_op_num` operators. */
int rknn_register_custom_ops(rknn_context ctx, rknn_custom_op* op, uint32_t custom_op_num);

/* Looks up an attribute of the node, from inside a callback. "name" gives the node's name. */
void rknn_custom_op_get_op_attr(rknn_custom_op_context* op_ctx, const char* attr_name,
                                rknn_custom_op_attr* op_attr);

#ifdef __cplusplus
}
#endif

#endif /* _RKNN_CUSTOM_OP_H */
