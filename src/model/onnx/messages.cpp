#include "model/onnx/messages.h"

#include <protozero/pbf_reader.hpp>

#include <utility>

#include "base/limits.h"
#include "model/demands.h"
#include "model/onnx/fields.h"

namespace outcrop::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

// The fields of one message. protozero only asserts that a field has the wire type that is asked
// for, so this checks it, and throws as protozero does.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  // Skips the field before, unless it was read.
  bool next() {
    if (is_unread_) {
      reader_.skip();
    }
    is_unread_ = reader_.next();
    return is_unread_;
  }
  uint32_t number() const { return reader_.tag(); }

  int64_t integer() { return take(Wire::varint).get_int64(); }
  float real() { return take(Wire::fixed32).get_float(); }
  std::string_view bytes() {
    const protozero::data_view view = take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // A repeated field may be packed or not.
  void append_integers(std::vector<int64_t>& list) {
    if (!is_packed()) {
      list.push_back(integer());
      return;
    }
    for (const int64_t value : take(Wire::length_delimited).get_packed_int64()) {
      list.push_back(value);
    }
  }
  void append_floats(std::vector<double>& list) {
    if (!is_packed()) {
      list.push_back(real());
      return;
    }
    for (const float value : take(Wire::length_delimited).get_packed_float()) {
      list.push_back(value);
    }
  }
  void append_doubles(std::vector<double>& list) {
    if (!is_packed()) {
      list.push_back(take(Wire::fixed64).get_double());
      return;
    }
    for (const double value : take(Wire::length_delimited).get_packed_double()) {
      list.push_back(value);
    }
  }

 private:
  bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

  protozero::pbf_reader& take(Wire wire) {
    if (reader_.wire_type() != wire) {
      throw protozero::unknown_pbf_wire_type_exception();
    }
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

std::optional<std::string_view> find_bytes(std::string_view message, uint32_t number) {
  for (Fields fields(message); fields.next();) {
    if (fields.number() == number) {
      return fields.bytes();
    }
  }
  return std::nullopt;
}

std::optional<int64_t> find_integer(std::string_view message, uint32_t number) {
  for (Fields fields(message); fields.next();) {
    if (fields.number() == number) {
      return fields.integer();
    }
  }
  return std::nullopt;
}

std::string find_text(std::string_view message, uint32_t number) {
  return std::string(find_bytes(message, number).value_or(""));
}

// A list that is too long keeps one entry too many, so that it is refused by name later.
template <typename List, typename Entry>
void add_up_to(size_t most, List& list, Entry entry) {
  if (list.size() <= most) {
    list.emplace_back(std::move(entry));
  }
}

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

void add_entry(std::string_view entry, Entries& entries) {
  entries[find_text(entry, entry_field::kKey)] = find_text(entry, entry_field::kValue);
}

TensorMessage read_tensor(std::string_view bytes) {
  TensorMessage tensor;
  for (Fields fields(bytes); fields.next();) {
    switch (fields.number()) {
      case tensor_field::kName: tensor.name = fields.bytes(); break;
      case tensor_field::kDims: fields.append_integers(tensor.shape); break;
      case tensor_field::kDataType: tensor.element_type = static_cast<int>(fields.integer()); break;
      case tensor_field::kRawData: tensor.raw = fields.bytes(); break;
      case tensor_field::kFloatData: fields.append_floats(tensor.reals); break;
      case tensor_field::kDoubleData: fields.append_doubles(tensor.reals); break;
      case tensor_field::kInt32Data:
      case tensor_field::kInt64Data:
      case tensor_field::kUInt64Data: fields.append_integers(tensor.integers); break;
      case tensor_field::kExternalData: add_entry(fields.bytes(), tensor.external); break;
      default: break;
    }
  }
  return tensor;
}

ValueMessage read_value(std::string_view bytes) {
  const std::string_view type = find_bytes(bytes, value_field::kType).value_or("");
  const std::string_view tensor = find_bytes(type, value_field::kTensorOfType).value_or("");
  ValueMessage value;
  value.name = find_text(bytes, value_field::kName);
  value.element_type =
      static_cast<int>(find_integer(tensor, value_field::kElementOfTensor).value_or(0));
  if (const auto shape = find_bytes(tensor, value_field::kShapeOfTensor)) {
    std::vector<Dimension>& dimensions = value.shape.emplace();
    for (Fields fields(*shape); fields.next();) {
      const std::string_view dimension = fields.bytes();
      add_up_to(kMaxRank, dimensions,
                Dimension{find_integer(dimension, value_field::kSizeOfDimension).value_or(-1),
                          find_text(dimension, value_field::kSymbolOfDimension)});
    }
  }
  return value;
}

void add_attribute(std::string_view bytes, NodeMessage& node) {
  const std::string name = find_text(bytes, attribute_field::kName);
  Attributes::Integers integers;
  Attributes::Reals reals;
  std::string words;
  int64_t type = 0;
  for (Fields fields(bytes); fields.next();) {
    switch (fields.number()) {
      case attribute_field::kInt:
      case attribute_field::kInts: fields.append_integers(integers); break;
      case attribute_field::kFloat:
      case attribute_field::kFloats: fields.append_floats(reals); break;
      case attribute_field::kString:
      case attribute_field::kStrings:
        words.append(words.empty() ? "" : " ").append(fields.bytes());
        break;
      case attribute_field::kTensor:
      case attribute_field::kGraph: node.nested[name] = fields.bytes(); break;
      case attribute_field::kType: type = fields.integer(); break;
      default: break;
    }
  }
  // Some writers leave out a value of 0, and others write the fields that the type does not use.
  if (type == attribute_type::kFloat || type == attribute_type::kFloats ||
      (type == 0 && !reals.empty())) {
    reals.resize(type == attribute_type::kFloat ? 1 : reals.size());
    node.attributes.set(name, std::move(reals));
  } else if (!words.empty()) {
    node.attributes.set(name, std::move(words));
  } else {
    integers.resize(type == attribute_type::kInt ? 1 : integers.size());
    node.attributes.set(name, std::move(integers));
  }
}

NodeMessage read_node(std::string_view bytes) {
  NodeMessage node;
  node.attributes.set_origin(Attributes::Origin::kOnnx);
  std::string domain;
  for (Fields fields(bytes); fields.next();) {
    switch (fields.number()) {
      case node_field::kInput: add_up_to(limits::kMostOperands, node.inputs, fields.bytes()); break;
      case node_field::kOutput:
        add_up_to(limits::kMostOperands, node.outputs, fields.bytes());
        break;
      case node_field::kName: node.name = fields.bytes(); break;
      case node_field::kOpType: node.op = fields.bytes(); break;
      case node_field::kDomain: domain = fields.bytes(); break;
      case node_field::kAttribute: add_attribute(fields.bytes(), node); break;
      default: break;
    }
  }
  if (!is_own_domain(domain)) {
    node.op = domain + "." + node.op;
  }
  return node;
}

// Two bytes of a file make an entry that takes hundreds, so they are counted first.
Status check_entry_counts(std::string_view graph) {
  std::map<uint32_t, size_t> counts;
  for (Fields fields(graph); fields.next();) {
    ++counts[std::min<uint32_t>(fields.number(), graph_field::kSparseInitializer)];
  }
  // Old files list their weights among the inputs.
  const size_t tensors = std::max({counts[graph_field::kInitializer], counts[graph_field::kInput],
                                   counts[graph_field::kValueInfo]});
  const size_t weights = std::min(counts[graph_field::kInitializer], counts[graph_field::kInput]);
  return check_counts(counts[graph_field::kNode], tensors, counts[graph_field::kInput] - weights,
                      counts[graph_field::kOutput]);
}

Result<GraphMessage> read_graph(std::string_view bytes) {
  RETURN_IF_ERROR(check_entry_counts(bytes));
  GraphMessage graph;
  for (Fields fields(bytes); fields.next();) {
    switch (fields.number()) {
      case graph_field::kNode: graph.nodes.push_back(read_node(fields.bytes())); break;
      case graph_field::kInitializer:
        graph.initializers.push_back(read_tensor(fields.bytes()));
        break;
      case graph_field::kInput: graph.inputs.push_back(read_value(fields.bytes())); break;
      case graph_field::kOutput: graph.outputs.push_back(read_value(fields.bytes())); break;
      case graph_field::kValueInfo: graph.values.push_back(read_value(fields.bytes())); break;
      case graph_field::kSparseInitializer: graph.has_sparse_initializers = true; break;
      default: break;
    }
  }
  return graph;
}

Result<ModelMessage> read_whole_model(std::string_view bytes) {
  ModelMessage model;
  std::string_view graph;
  for (Fields fields(bytes); fields.next();) {
    switch (fields.number()) {
      case model_field::kIrVersion: model.ir_version = fields.integer(); break;
      case model_field::kProducerName: model.producer = fields.bytes(); break;
      case model_field::kProducerVersion: model.producer.append(" ").append(fields.bytes()); break;
      case model_field::kGraph: graph = fields.bytes(); break;
      case model_field::kMetadata: add_entry(fields.bytes(), model.metadata); break;
      case model_field::kOpsetImport:
        if (const std::string_view opset = fields.bytes();
            is_own_domain(find_text(opset, opset_field::kDomain))) {
          model.opset = find_integer(opset, opset_field::kVersion).value_or(0);
        }
        break;
      default: break;
    }
  }
  ASSIGN_OR_RETURN(model.graph, read_graph(graph));
  return model;
}

template <typename Message, typename Read>
Result<Message> guarded(Read read, std::string_view bytes) {
  try {
    return read(bytes);
  } catch (const protozero::exception& error) {
    return Status::invalid_model(
        "the ONNX model is damaged or truncated ({}); copy it again, and pass its whole size",
        error.what());
  }
}

}  // namespace

Result<ModelMessage> parse_model(std::string_view bytes) {
  return guarded<ModelMessage>(read_whole_model, bytes);
}

Result<GraphMessage> parse_graph(std::string_view bytes) {
  return guarded<GraphMessage>(read_graph, bytes);
}

Result<TensorMessage> parse_tensor(std::string_view bytes) {
  return guarded<TensorMessage>(read_tensor, bytes);
}

}  // namespace outcrop::onnx
