// The functions of rknn_ext.h that build a graph.
#include <cmath>
#include <utility>

#include "api/ext_objects.h"
#include "api/ext_structs.h"
#include "model/onnx/graph_builder.h"

namespace outcrop {
namespace {

using extension::Draft;
using extension::Quantization;

// Calls add(draft) under the graph's lock.
template <typename Add>
Status add_to(rknn_ext_graph graph, Add add) {
  ASSIGN_OR_RETURN(const std::shared_ptr<LockedDraft> locked, find_object(graph));
  const std::lock_guard lock(locked->mutex);
  add(locked->draft);
  return Status::ok();
}

Result<Draft> copy_of_draft(rknn_ext_graph graph) {
  Draft copy;
  RETURN_IF_ERROR(add_to(graph, [&](const Draft& draft) { copy = draft; }));
  return copy;
}

std::optional<Quantization> quantization_of(const rknn_ext_value_info& info, DataType type) {
  return info.scale == 0 ? std::nullopt
                         : std::optional(Quantization{type, {info.scale}, info.zero_point});
}

Result<Draft::Input> read_named_value(const rknn_ext_value_info* given) {
  ASSIGN_OR_RETURN(const rknn_ext_value_info info, read_struct(given, "info"));
  ASSIGN_OR_RETURN(DeclaredPort port, read_declaration(info));
  if (port.name.empty()) {
    return Status::invalid_argument("the value has no name; nodes find it by one");
  }
  const DataType type = port.type;
  return Draft::Input{std::move(port), quantization_of(info, type)};
}

Result<Quantization> read_channel_scales(const rknn_ext_channel_scales* given,
                                         const Draft::Constant& constant) {
  ASSIGN_OR_RETURN(const rknn_ext_channel_scales scales, read_struct(given, "scales"));
  if (scales.axis >= constant.shape.size() || scales.scales == nullptr || is_float(constant.type) ||
      !std::all_of(scales.scales, scales.scales + constant.shape[scales.axis],
                   [](float scale) { return std::isnormal(scale) && scale > 0; })) {
    return Status::invalid_argument(
        "'{}' needs an integer type, and a scale above 0 for each slice along one of its axes",
        constant.name);
  }
  return Quantization{
      constant.type, {scales.scales, scales.scales + constant.shape[scales.axis]}, 0, scales.axis};
}

Result<std::vector<std::string>> read_names(const char* const* names, uint32_t count) {
  RETURN_IF_ERROR(count == 0 ? Status::ok() : check_given(names, "a list of names"));
  std::vector<std::string> list(count);
  std::transform(names, names + count, list.begin(), text_or_empty);
  return list;
}

Status read_attribute(const rknn_ext_attribute& attribute, Draft::Operation& operation) {
  RETURN_IF_ERROR(check_given(attribute.name, "the name of an attribute"));
  const uint32_t count = attribute.count;
  if (attribute.integers != nullptr) {
    operation.attributes.set(attribute.name,
                             Attributes::Integers(attribute.integers, attribute.integers + count));
  } else if (attribute.reals != nullptr) {
    operation.attributes.set(attribute.name,
                             Attributes::Reals(attribute.reals, attribute.reals + count));
  } else if (attribute.text != nullptr) {
    operation.attributes.set(attribute.name, std::string(attribute.text));
  } else if (attribute.graph != nullptr) {
    ASSIGN_OR_RETURN(Draft inner, copy_of_draft(attribute.graph));
    RETURN_IF_ERROR(onnx::check_depth(inner.depth + 1));
    operation.graphs[attribute.name] = std::make_shared<Draft>(std::move(inner));
  } else {
    return Status::invalid_argument("the attribute '{}' has no value", attribute.name);
  }
  return Status::ok();
}

Result<Draft::Operation> read_operation(const rknn_ext_node& node) {
  Draft::Operation operation;
  operation.op = text_or_empty(node.op);
  operation.activation = text_or_empty(node.activation);
  ASSIGN_OR_RETURN(operation.inputs, read_names(node.inputs, node.n_inputs));
  ASSIGN_OR_RETURN(operation.outputs, read_names(node.outputs, node.n_outputs));
  if (operation.op.empty() || operation.outputs.empty() || operation.outputs.front().empty()) {
    return Status::invalid_argument("a node needs an `op`, and a name for its first output");
  }
  operation.name = node.name == nullptr ? operation.outputs.front() : node.name;
  RETURN_IF_ERROR(node.n_attributes == 0 ? Status::ok()
                                         : check_given(node.attributes, "attributes"));
  for (uint32_t number = 0; number < node.n_attributes; ++number) {
    RETURN_IF_ERROR(read_attribute(node.attributes[number], operation));
  }
  if (node.result != nullptr) {
    ASSIGN_OR_RETURN(const rknn_ext_value_info info, read_struct(node.result, "result"));
    ASSIGN_OR_RETURN(const DeclaredPort declared, read_declaration(info));
    operation.quantization = quantization_of(info, declared.type);
    operation.declaration = info.n_dims == 0 ? std::nullopt : std::optional(declared);
  }
  return operation;
}

}  // namespace

RKNN_EXPORT int rknn_ext_graph_create(rknn_ext_graph* graph) {
  return create_object(__func__, graph, []() -> Result<std::shared_ptr<LockedDraft>> {
    return std::make_shared<LockedDraft>();
  });
}

RKNN_EXPORT int rknn_ext_graph_add_input(rknn_ext_graph graph, const rknn_ext_value_info* info) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const Draft::Input input, read_named_value(info));
    return add_to(graph, [&](Draft& draft) { draft.inputs.push_back(input); });
  });
}

RKNN_EXPORT int rknn_ext_graph_add_constant(rknn_ext_graph graph, const rknn_ext_value_info* info,
                                            const rknn_ext_bytes* data,
                                            const rknn_ext_channel_scales* scales) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const Draft::Input value, read_named_value(info));
    Draft::Constant constant = {value.port.name, value.port.type, {}, {}, value.quantization};
    ASSIGN_OR_RETURN(constant.shape, fixed_shape_of(value.port));
    if (scales != nullptr) {
      ASSIGN_OR_RETURN(constant.quantization, read_channel_scales(scales, constant));
    }
    ASSIGN_OR_RETURN(const rknn_ext_bytes bytes, read_struct(data, "data"));
    ASSIGN_OR_RETURN(constant.data, read_bytes(bytes, Reading::kMayMap));
    const int64_t size = element_count(constant.shape) * size_of(constant.type);
    if (constant.data.bytes().size() != size) {
      return Status::invalid_argument("'{}' is {} of {} and needs {} bytes, but `data` has {}",
                                      constant.name, to_string(constant.shape),
                                      name_of(constant.type), size, constant.data.size());
    }
    return add_to(graph, [&](Draft& draft) { draft.constants.push_back(constant); });
  });
}

RKNN_EXPORT int rknn_ext_graph_add_node(rknn_ext_graph graph, const rknn_ext_node* node) {
  return guarded(__func__, [&]() -> Status {
    ASSIGN_OR_RETURN(const rknn_ext_node given, read_struct(node, "node"));
    ASSIGN_OR_RETURN(const Draft::Operation operation, read_operation(given));
    return add_to(graph, [&](Draft& draft) {
      draft.operations.push_back(operation);
      for (const auto& [name, inner] : operation.graphs) {
        draft.depth = std::max(draft.depth, inner->depth + 1);
      }
    });
  });
}

RKNN_EXPORT int rknn_ext_graph_add_output(rknn_ext_graph graph, const char* name) {
  return guarded(__func__, [&] {
    RETURN_IF_ERROR(check_given(name, "name"));
    return add_to(graph, [&](Draft& draft) { draft.outputs.emplace_back(name); });
  });
}

RKNN_EXPORT int rknn_ext_graph_finish(rknn_ext_graph graph, rknn_ext_model* model) {
  return create_object(__func__, model, [&]() -> Result<std::shared_ptr<OpenedModel>> {
    ASSIGN_OR_RETURN(const Draft draft, copy_of_draft(graph));
    ASSIGN_OR_RETURN(ModelFile file, extension::finish_draft(draft));
    return std::make_shared<OpenedModel>(OpenedModel{std::move(file)});
  });
}

}  // namespace outcrop
