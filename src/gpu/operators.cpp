#include "gpu/operators.h"

#include <algorithm>

#include "base/text.h"
#include "gpu/kernels/finish.h"
#include "gpu/kernels/map.h"

namespace outcrop::gpu {
namespace {

using Origin = Attributes::Origin;

// These show in the shapes and types of a node's results, or matter only to training.
constexpr std::string_view kSettledAttributes =
    "allowzero blocksize consumed_inputs is_test keepdims momentum noop_with_empty_axes "
    "num_outputs saturate to";

Status check_attributes(const Node& node, const Operator& row) {
  const Origin origin = node.attributes.origin();
  if ((origin == Origin::kAbsent || origin == Origin::kUnreadable) && !row.attributes.empty() &&
      !node.convolution) {
    return Status::unsupported("the file does not hold its attributes in a known form");
  }
  for (const auto& [name, value] : node.attributes.all()) {
    if (origin == Origin::kOnnx && !has_word(row.attributes, name) &&
        !has_word(kSettledAttributes, name)) {
      return Status::unsupported("its attribute '{}' is not implemented", name);
    }
  }
  if (is_bounded(node.function.activation.bounds) && (row.traits & kTakesBounds) == 0) {
    return Status::unsupported("its fused Relu is not implemented");
  }
  return Status::ok();
}

// In a .rknn file an int8 tensor is quantised even if its scale is 1, but the scales of such
// weights are kept elsewhere.
bool holds_reals(const Node& node, const Tensor& tensor) {
  if (tensor.type() != DataType::kInt8) {
    return tensor.encoding == kRealValues || tensor.encoding == kHalfValues;
  }
  return !is_plain_integer(tensor.encoding) ||
         (node.attributes.origin() != Origin::kOnnx && !tensor.is_constant);
}

Status check_data(const Node& node, const Tensor& tensor) {
  if (!holds_reals(node, tensor)) {
    return Status::unsupported("'{}' is {}, not float or quantised int8", tensor.name,
                               name_of(tensor.type()));
  }
  if (!tensor.is_shape_known || !is_within(tensor.shape, kMostElements) || tensor.count() == 0) {
    return Status::unsupported("'{}' is empty, too large or of unknown shape", tensor.name);
  }
  const Shape& shape = tensor.shape;
  if (shape.size() - std::count(shape.begin(), shape.end(), 1) > kMostAxes) {
    return Status::unsupported("'{}' has more than {} axes", tensor.name, kMostAxes);
  }
  if (tensor.is_constant && static_cast<int64_t>(tensor.data.size()) != tensor.byte_size()) {
    return Status::unsupported("the file does not hold '{}' in a plain form", tensor.name);
  }
  return Status::ok();
}

Status check_tensors(const Graph& graph, const Node& node, const Operator& row) {
  const auto first_missing = std::find(node.inputs.begin(), node.inputs.end(), kNoTensor);
  if (static_cast<size_t>(first_missing - node.inputs.begin()) < row.required_operands ||
      node.outputs.empty() || node.outputs[0] == kNoTensor) {
    return Status::unsupported("it needs {} operands and a result", row.required_operands);
  }
  for (size_t number = 0; number < node.inputs.size(); ++number) {
    if (node.inputs[number] == kNoTensor) {
      continue;
    }
    const Tensor& tensor = graph.tensors[node.inputs[number]];
    if (number < row.data_operands) {
      RETURN_IF_ERROR(check_data(node, tensor));
    } else if (!tensor.is_constant) {
      return Status::unsupported("its operand '{}' must be a constant", tensor.name);
    }
  }
  for (const TensorId id : node.outputs) {
    RETURN_IF_ERROR(id == kNoTensor ? Status::ok() : check_data(node, graph.tensors[id]));
  }
  return Status::ok();
}

}  // namespace

const std::map<std::string_view, Operator>& all_operators() {
  static const std::map<std::string_view, Operator> operators = [] {
    std::map<std::string_view, Operator> rows;
    for (const auto table :
         {convolution_operators, elementwise_operators, line_operators, matrix_operators,
          movement_operators, pooling_operators, resampling_operators}) {
      for (const Operator& row : table()) {
        rows.emplace(row.name, row);
      }
    }
    return rows;
  }();
  return operators;
}

const Operator* find_operator(std::string_view name) {
  const auto found = all_operators().find(name);
  return found == all_operators().end() ? nullptr : &found->second;
}

Status check_form(const Graph& graph, const Node& node) {
  const Operator* row = find_operator(node.op);
  if (row == nullptr) {
    return Status::unsupported("the operator is not implemented");
  }
  if (!node.problem.is_ok() ||
      (node.is_for_npu && (row->traits & kNotForNpu) != 0 && !node.convolution)) {
    return Status::unsupported("the reader has no plain form of it");
  }
  RETURN_IF_ERROR(check_attributes(node, *row));
  return check_tensors(graph, node, *row);
}

}  // namespace outcrop::gpu
