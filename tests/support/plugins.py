"""Plug-ins for the tests of the command and of Python."""

import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"

DIFFERENCE_AND_SUM = """
#include "rknn_custom_op.h"

static float* values(rknn_custom_op_tensor* tensor) {
  return (float*)((char*)tensor->mem.virt_addr + tensor->mem.offset);
}

static int compute(rknn_custom_op_context* node, rknn_custom_op_tensor* inputs, uint32_t n_inputs,
                   rknn_custom_op_tensor* outputs, uint32_t n_outputs) {
  for (uint32_t i = 0; i < outputs[0].attr.n_elems; ++i) {
    values(&outputs[0])[i] = values(&inputs[0])[i] - values(&inputs[1])[i];
    values(&outputs[1])[i] = values(&inputs[0])[i] + values(&inputs[1])[i];
  }
  return 0;
}

rknn_custom_op* get_rknn_custom_op(void) {
  static rknn_custom_op op = {
      .version = 1, .target = RKNN_TARGET_TYPE_CPU, .op_type = OP_TYPE, .compute = compute};
  return &op;
}
"""


def difference_and_sum(folder, op_type):
    """For a node with two inputs and two outputs."""
    path = folder / "librkcst_test.so"
    command = ["gcc", "-shared", "-fPIC", "-I", INCLUDE, f'-DOP_TYPE="{op_type}"', "-o", path]
    subprocess.run([*command, "-xc", "-"], input=DIFFERENCE_AND_SUM, text=True, check=True)
    return path
