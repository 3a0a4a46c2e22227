// Custom operators, as tests write them.
#pragma once

#include "base/text.h"
#include "support/extension.h"

namespace outcrop::test {

using OpTensor = rknn_custom_op_tensor;
using OpCallback = decltype(rknn_custom_op::compute);

inline float* floats_in(const OpTensor& tensor) {
  return static_cast<float*>(tensor.mem.virt_addr);
}

// From a function of the context, the first operand and the first result.
template <int (*kBody)(rknn_custom_op_context&, OpTensor&, OpTensor&)>
int as_callback(rknn_custom_op_context* context, OpTensor* inputs, uint32_t /*input_count*/,
                OpTensor* outputs, uint32_t /*output_count*/) {
  return kBody(*context, *inputs, *outputs);
}

inline int twice(rknn_custom_op_context& /*context*/, OpTensor& input, OpTensor& output) {
  std::transform(floats_in(input), floats_in(input) + input.attr.n_elems, floats_in(output),
                 [](float value) { return 2 * value; });
  return 0;
}

inline rknn_custom_op cpu_op(std::string_view type, OpCallback compute = as_callback<twice>) {
  rknn_custom_op op{};
  op.version = 1;
  op.target = RKNN_TARGET_TYPE_CPU;
  copy_terminated(type, op.op_type);
  op.compute = compute;
  return op;
}

// One CPU node of each type in a row, on a tensor of this kind.
inline ModelWriter chain_of(std::initializer_list<std::string> types,
                            const TensorSpec& spec = {{1, 2}}) {
  ModelWriter writer;
  int tensor = writer.input(spec);
  for (const std::string& type : types) {
    tensor = writer.node(type, {tensor}, {spec});
    writer.nodes.back().is_for_npu = false;
  }
  writer.output(tensor);
  return writer;
}

}  // namespace outcrop::test
