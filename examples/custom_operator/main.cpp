// Runs a model that has the operator cstDualResidual, on the CPU or through OpenCL.
#include <cstdio>
#include <numeric>

#include "common/model.h"
#include "common/program.h"
#include "custom_operator/dual_residual.h"

namespace example {
namespace {

void run_with_operator(const Arguments& arguments) {
  const Context context(arguments[0]);
  rknn_custom_op* op = arguments[1] == "gpu" ? dual_residual_on_gpu() : dual_residual_on_cpu();
  check(rknn_register_custom_ops(context.handle(), op, 1), "rknn_register_custom_ops");

  // x is 0, 1, 2, ... and y is 1, 2, 3, ...
  for (uint32_t index = 0; index < 2; ++index) {
    std::vector<float> values(context.attr(RKNN_QUERY_INPUT_ATTR, index).n_elems);
    std::iota(values.begin(), values.end(), static_cast<float>(index));
    rknn_input input = {
        index, values.data(),       static_cast<uint32_t>(values.size() * sizeof(float)),
        0,     RKNN_TENSOR_FLOAT32, RKNN_TENSOR_NCHW};
    check(rknn_inputs_set(context.handle(), 1, &input), "rknn_inputs_set");
  }
  check(rknn_run(context.handle(), nullptr), "rknn_run");

  for (const Output& output : get_outputs(context)) {
    for (const float value : output.values) {
      std::printf("%g ", value);
    }
    std::printf("\n");
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 2, "MODEL cpu|gpu", example::run_with_operator);
}
