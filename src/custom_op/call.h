#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"
#include "custom_op/definition.h"
#include "custom_op/operand.h"

namespace outcrop::custom_op {

// One context's state for one custom node, from `init` to `destroy`. It borrows nothing.
class Call {
 public:
  static Result<std::unique_ptr<Call>> start(std::shared_ptr<const Definition> definition,
                                             const Graph& graph, const Node& node, const Cpu& cpu,
                                             DescribeMemory describe_memory);
  // The call that a callback was given this for.
  static Result<Call*> find(const rknn_custom_op_context* context);

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Its `init` has asked for the runtime's own operator.
  bool prefers_builtin() const { return prefers_builtin_; }

  // `node` is the one that it was started for, in any plan of the same shapes.
  Status run(const Node& node, const TensorAddresses& tensors);

  // For the callbacks. An attribute that is missing has no elements.
  void describe_attribute(const std::string& name, rknn_custom_op_attr& attribute);
  Result<cl_mem> buffer_of(const rknn_custom_op_tensor* tensor);

 private:
  using Callback = decltype(rknn_custom_op::compute);

  struct Attribute {
    rknn_tensor_type type;
    uint32_t count;
    AlignedBuffer data;
  };

  explicit Call(std::shared_ptr<const Definition> definition);

  void copy_attributes(const Node& node);
  Status open_kernel();
  Status invoke(Callback callback, std::string_view name);

  std::shared_ptr<const Definition> definition_;
  rknn_custom_op_context context_{};
  rknn_custom_op_interal_context serial_;
  opencl::Queue queue_;
  opencl::Kernel kernel_;
  size_t input_count_ = 0;
  std::vector<Operand> operands_;  // The inputs, then the outputs.
  std::vector<rknn_custom_op_tensor> descriptions_;
  std::map<std::string, Attribute> attributes_;
  bool is_started_ = false;
  bool prefers_builtin_ = false;
};

}  // namespace outcrop::custom_op
