#include "model/onnx/writer.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "model/onnx/fields.h"

namespace outcrop::onnx {
namespace {

using protozero::pbf_writer;

constexpr int64_t kIrVersion = 10;  // The first that has opset 21.

// Attributes holds a single value as a list of one. ONNX wants these as lists even then.
constexpr std::string_view kListAttributes =
    "activation_alpha activation_beta activations axes dilations ends kernel_shape output_padding "
    "output_shape pads perm split starts strides";

void add_text(pbf_writer& message, uint32_t field, std::string_view text) {
  message.add_bytes(field, text.empty() ? "" : text.data(), text.size());
}

void add_entries(pbf_writer& message, uint32_t field, const Entries& entries) {
  for (const auto& [key, value] : entries) {
    pbf_writer entry(message, field);
    add_text(entry, entry_field::kKey, key);
    add_text(entry, entry_field::kValue, value);
  }
}

// A scalar's shape is an empty message, which protozero's nested writers would leave out.
std::string encode_shape(const std::vector<Dimension>& dimensions) {
  std::string bytes;
  pbf_writer shape(bytes);
  for (const Dimension& dimension : dimensions) {
    pbf_writer entry(shape, value_field::kDimensionOfShape);
    if (dimension.size < 0) {
      add_text(entry, value_field::kSymbolOfDimension, dimension.symbol);
    } else {
      entry.add_int64(value_field::kSizeOfDimension, dimension.size);
    }
  }
  return bytes;
}

void add_value(std::string& bytes, uint32_t field, const ValueMessage& value) {
  pbf_writer graph(bytes);
  pbf_writer message(graph, field);
  add_text(message, value_field::kName, value.name);
  pbf_writer type(message, value_field::kType);
  pbf_writer tensor(type, value_field::kTensorOfType);
  tensor.add_int32(value_field::kElementOfTensor, value.element_type);
  if (value.shape) {
    add_text(tensor, value_field::kShapeOfTensor, encode_shape(*value.shape));
  }
}

// Returns its type.
int32_t add_attribute_value(pbf_writer& message, const Attributes::Value& value, bool is_list) {
  if (const auto* integers = std::get_if<Attributes::Integers>(&value)) {
    is_list = is_list || integers->size() > 1;
    for (const int64_t integer : *integers) {
      message.add_int64(is_list ? attribute_field::kInts : attribute_field::kInt, integer);
    }
    return is_list ? attribute_type::kInts : attribute_type::kInt;
  }
  if (const auto* reals = std::get_if<Attributes::Reals>(&value)) {
    is_list = is_list || reals->size() > 1;
    for (const double real : *reals) {
      message.add_float(is_list ? attribute_field::kFloats : attribute_field::kFloat,
                        static_cast<float>(real));
    }
    return is_list ? attribute_type::kFloats : attribute_type::kFloat;
  }
  for (const std::string_view word : split(std::get<std::string>(value), is_list ? " " : "")) {
    add_text(message, is_list ? attribute_field::kStrings : attribute_field::kString, word);
  }
  return is_list ? attribute_type::kStrings : attribute_type::kString;
}

}  // namespace

void Writer::add_input(const ValueMessage& value) { add_value(graph_, graph_field::kInput, value); }

void Writer::add_output(const ValueMessage& value) {
  add_value(graph_, graph_field::kOutput, value);
}

void Writer::add_value_info(const ValueMessage& value) {
  add_value(graph_, graph_field::kValueInfo, value);
}

void Writer::add_initializer(const TensorMessage& tensor) {
  pbf_writer graph(graph_);
  pbf_writer message(graph, graph_field::kInitializer);
  for (const int64_t size : tensor.shape) {
    message.add_int64(tensor_field::kDims, size);
  }
  message.add_int32(tensor_field::kDataType, tensor.element_type);
  add_text(message, tensor_field::kName, tensor.name);
  if (tensor.external.empty()) {
    add_text(message, tensor_field::kRawData, tensor.raw);
  } else {
    add_entries(message, tensor_field::kExternalData, tensor.external);
    message.add_bool(tensor_field::kIsExternal, true);
  }
}

void Writer::add_constant(const std::string& name, const Tensor& tensor) {
  const Bytes data = tensor.data.bytes();
  add_initializer({name, onnx_number_of(tensor.type()), tensor.shape, data.text(), {}, {}, {}});
}

void Writer::add_node(const NodeMessage& node) {
  pbf_writer graph(graph_);
  pbf_writer message(graph, graph_field::kNode);
  for (const std::string& name : node.inputs) {
    add_text(message, node_field::kInput, name);
  }
  for (const std::string& name : node.outputs) {
    add_text(message, node_field::kOutput, name);
  }
  add_text(message, node_field::kName, node.name);
  add_text(message, node_field::kOpType, node.op);
  for (const auto& [name, value] : node.attributes.all()) {
    pbf_writer attribute(message, node_field::kAttribute);
    add_text(attribute, attribute_field::kName, name);
    const int32_t type = add_attribute_value(attribute, value, has_word(kListAttributes, name));
    attribute.add_int32(attribute_field::kType, type);
  }
  for (const auto& [name, branch] : node.nested) {
    pbf_writer attribute(message, node_field::kAttribute);
    add_text(attribute, attribute_field::kName, name);
    add_text(attribute, attribute_field::kGraph, branch);
    attribute.add_int32(attribute_field::kType, attribute_type::kGraph);
  }
}

std::string Writer::graph() const {
  std::string bytes = graph_;
  pbf_writer graph(bytes);
  add_text(graph, graph_field::kName, "network");
  return bytes;
}

std::string Writer::model(int64_t opset, const Entries& metadata) const {
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(model_field::kIrVersion, kIrVersion);
  add_text(model, model_field::kProducerName, "Outcrop");
  add_text(model, model_field::kProducerVersion, OUTCROP_VERSION);
  add_text(model, model_field::kGraph, graph());
  pbf_writer(model, model_field::kOpsetImport).add_int64(opset_field::kVersion, opset);
  add_entries(model, model_field::kMetadata, metadata);
  return bytes;
}

ValueMessage describe_value(std::string name, DataType type, const Shape& shape) {
  std::vector<Dimension> dimensions;
  for (const int64_t size : shape) {
    dimensions.push_back({size, {}});
  }
  return {std::move(name), onnx_number_of(type), std::move(dimensions)};
}

}  // namespace outcrop::onnx
