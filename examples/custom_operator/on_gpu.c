#include <CL/cl.h>
#include <dlfcn.h>

#include "dual_residual.h"
#include "rknn_ext.h"

static char kernel_source[] =
    "kernel void dual_residual(global const float* x, global const float* y,\n"
    "                          global float* first, global float* second, float alpha) {\n"
    "  const size_t i = get_global_id(0);\n"
    "  first[i] = x[i] * alpha - y[i];\n"
    "  second[i] = y[i] * alpha - x[i];\n"
    "}\n";

enum { TENSORS = 4 };

/* Looked up and not linked, so that the program also starts on a machine without OpenCL. */
static __typeof__(clSetKernelArg)* set_kernel_arg;
static __typeof__(clEnqueueNDRangeKernel)* enqueue_kernel;

/* A node's kernel and buffers are its own and never change, so the arguments are set once. */
static int init(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                rknn_custom_op_tensor* outputs, uint32_t n_outputs) {
  if (!dual_residual_fits(inputs, n_inputs, outputs, n_outputs) || set_kernel_arg == NULL ||
      enqueue_kernel == NULL) {
    return -1;
  }
  const rknn_custom_op_tensor* tensors[TENSORS] = {&inputs[0], &inputs[1], &outputs[0],
                                                   &outputs[1]};
  for (cl_uint i = 0; i < TENSORS; ++i) {
    void* buffer = NULL;
    if (rknn_ext_custom_op_cl_buffer(op_ctx, tensors[i], &buffer) != RKNN_SUCC ||
        set_kernel_arg(op_ctx->gpu_ctx.cl_kernel, i, sizeof(buffer), &buffer) != CL_SUCCESS) {
      return -1;
    }
  }
  const float alpha = dual_residual_alpha(op_ctx);
  return set_kernel_arg(op_ctx->gpu_ctx.cl_kernel, TENSORS, sizeof(alpha), &alpha);
}

/* The runtime then waits for the queue. */
static int compute(rknn_custom_op_context* op_ctx, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                   rknn_custom_op_tensor* outputs, uint32_t n_outputs) {
  (void)n_inputs;
  (void)outputs;
  (void)n_outputs;
  const size_t count = inputs[0].attr.n_elems;
  return enqueue_kernel(op_ctx->gpu_ctx.cl_command_queue, op_ctx->gpu_ctx.cl_kernel, 1, NULL,
                        &count, NULL, 0, NULL, NULL);
}

rknn_custom_op* dual_residual_on_gpu(void) {
  static rknn_custom_op op = {
      .version = 1,
      .target = RKNN_TARGET_TYPE_GPU,
      .op_type = "cstDualResidual",
      .cl_kernel_name = "dual_residual",
      .cl_kernel_source = kernel_source,
      .cl_source_size = sizeof(kernel_source),
      .init = init,
      .compute = compute,
  };
  void* opencl = dlopen("libOpenCL.so.1", RTLD_NOW);
  if (opencl != NULL) {
    set_kernel_arg = (__typeof__(set_kernel_arg))dlsym(opencl, "clSetKernelArg");
    enqueue_kernel = (__typeof__(enqueue_kernel))dlsym(opencl, "clEnqueueNDRangeKernel");
  }
  return &op;
}
