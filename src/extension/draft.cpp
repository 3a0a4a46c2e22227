#include "extension/draft.h"

#include <set>
#include <utility>

#include "emulator/emulator.h"
#include "model/onnx/constants.h"
#include "model/onnx/fields.h"
#include "model/onnx/read_model.h"
#include "model/onnx/writer.h"

namespace outcrop::extension {
namespace {

constexpr int64_t kDraftOpset = 21;

// The values that a graph can read, each with the name of its real values.
using Scope = std::map<std::string, std::string>;

std::string real_name_of(const std::string& name) { return name + "#real"; }

std::string describe_operation(const Draft::Operation& operation) {
  return fmt::format("node '{}' ({})", operation.name, operation.op);
}

class DraftWriter {
 public:
  // Constants stay where they are, as pieces of external data.
  DraftWriter(const Draft& draft, Scope outer, ExternalData::Pieces& pieces, bool is_outermost)
      : draft_(draft), scope_(std::move(outer)), pieces_(pieces), is_outermost_(is_outermost) {}

  Result<onnx::Writer> write() && {
    RETURN_IF_ERROR(define_names());
    for (const auto& [port, quantization] : draft_.inputs) {
      writer_.add_input({port.name, onnx_number_of(port.type), port.dimensions});
      if (quantization && is_outermost_) {
        add_rescaling("DequantizeLinear", *quantization, port.name, real_name_of(port.name));
      }
    }
    for (const Draft::Constant& constant : draft_.constants) {
      add_constant(constant);
    }
    for (const Draft::Operation& operation : draft_.operations) {
      RETURN_IF_ERROR(add_operation(operation).within(describe_operation(operation)));
    }
    RETURN_IF_ERROR(add_outputs());
    return std::move(writer_);
  }

 private:
  Status define_names() {
    std::set<std::string> own;
    const auto define = [&](const std::string& name, bool is_quantized) {
      if (!name.empty() && !own.insert(name).second) {
        return Status::invalid_model("'{}' is defined twice; give each value its own name", name);
      }
      scope_[name] = is_quantized ? real_name_of(name) : name;
      return Status::ok();
    };
    RETURN_IF_ERROR(define("", false));  // An operand that is left out.
    for (const auto& [port, quantization] : draft_.inputs) {
      RETURN_IF_ERROR(define(port.name, quantization && is_outermost_));
    }
    for (const Draft::Constant& constant : draft_.constants) {
      RETURN_IF_ERROR(define(constant.name, constant.quantization.has_value()));
    }
    for (const Draft::Operation& operation : draft_.operations) {
      for (const std::string& name : operation.outputs) {
        const bool is_quantized = operation.quantization && &name == &operation.outputs.front();
        RETURN_IF_ERROR(define(name, is_quantized).within(describe_operation(operation)));
      }
    }
    return Status::ok();
  }

  std::string add_numbers(std::string name, DataType type, const std::vector<double>& values) {
    const Shape shape = values.size() == 1 ? Shape{} : Shape{static_cast<int64_t>(values.size())};
    writer_.add_constant(name, onnx::make_constant(type, shape, values));
    return name;
  }

  void add_rescaling(const std::string& op, const Quantization& how, const std::string& from,
                     const std::string& to) {
    const std::vector<double> zero_points(how.scales.size(), how.zero_point);
    Attributes attributes;
    attributes.set_integer("axis", how.axis);
    const std::string scale = add_numbers(to + "#scale", DataType::kFloat32, how.scales);
    const std::string zero_point = add_numbers(to + "#zero", how.type, zero_points);
    writer_.add_node({op, to, {from, scale, zero_point}, {to}, attributes, {}});
  }

  void add_constant(const Draft::Constant& constant) {
    onnx::TensorMessage message = {
        constant.name, onnx_number_of(constant.type), constant.shape, {}, {}, {}, {}};
    if (!constant.data.empty()) {
      const std::string location = std::to_string(pieces_.size());
      pieces_[ExternalData::key_of(location, {0, constant.data.bytes().size()})] = constant.data;
      message.external = {{"location", location}};
    }
    writer_.add_initializer(message);
    if (constant.quantization) {
      add_rescaling("DequantizeLinear", *constant.quantization, constant.name,
                    real_name_of(constant.name));
    }
  }

  void add_activation(const Draft::Operation& operation, const std::string& from,
                      const std::string& to) {
    constexpr double kSix = 6;
    onnx::NodeMessage node = {operation.activation, operation.name, {from}, {to}, {}, {}};
    if (operation.activation == "Relu6") {
      node.op = "Clip";
      node.inputs.push_back(add_numbers(from + "#low", DataType::kFloat32, {0}));
      node.inputs.push_back(add_numbers(from + "#high", DataType::kFloat32, {kSix}));
    }
    writer_.add_node(node);
  }

  Status check_known(const Draft::Operation& operation) const {
    const std::set<std::string_view> known = onnx::known_operators();
    if (known.count(operation.op) == 0 && !operation.declaration) {
      return Status::invalid_model(
          "the operator is unknown; if it is a custom one, give the shape of its `result`");
    }
    const std::string& activation = operation.activation;
    if (!activation.empty() && activation != "Relu6" && known.count(activation) == 0) {
      return Status::invalid_model("the activation '{}' is unknown", activation);
    }
    return Status::ok();
  }

  Status add_operation(const Draft::Operation& operation) {
    RETURN_IF_ERROR(check_known(operation));
    onnx::NodeMessage node = {operation.op,      operation.name,       {},
                              operation.outputs, operation.attributes, {}};
    for (const std::string& name : operation.inputs) {
      if (scope_.count(name) == 0) {
        return Status::invalid_model("it reads '{}', which is no input, constant or result", name);
      }
      node.inputs.push_back(scope_[name]);
    }
    std::map<std::string, std::string> graphs;  // `node` only points to their bytes.
    for (const auto& [attribute, graph] : operation.graphs) {
      ASSIGN_OR_RETURN(const onnx::Writer inner,
                       DraftWriter(*graph, scope_, pieces_, false).write());
      node.nested[attribute] = graphs[attribute] = inner.graph();
    }
    const std::string& result = operation.outputs.front();
    const std::string unrounded = operation.quantization ? result + "#exact" : result;
    node.outputs.front() = operation.activation.empty() ? unrounded : result + "#linear";
    writer_.add_node(node);
    if (const std::optional<DeclaredPort>& declared = operation.declaration) {
      const DataType type = operation.quantization ? DataType::kFloat32 : declared->type;
      const std::string& name = node.outputs.front();
      declarations_[name] = {name, onnx_number_of(type), declared->dimensions};
      writer_.add_value_info(declarations_[name]);
    }
    if (!operation.activation.empty()) {
      add_activation(operation, node.outputs.front(), unrounded);
    }
    if (operation.quantization) {
      add_rescaling("QuantizeLinear", *operation.quantization, unrounded, result);
      add_rescaling("DequantizeLinear", *operation.quantization, result, real_name_of(result));
    }
    return Status::ok();
  }

  Status add_outputs() {
    if (draft_.outputs.empty()) {
      return Status::invalid_model("the graph has no output; call rknn_ext_graph_add_output");
    }
    for (const std::string& name : draft_.outputs) {
      if (scope_.count(name) == 0) {
        return Status::invalid_model("the output '{}' is no input, constant or result", name);
      }
      const std::string& own = is_outermost_ ? name : scope_[name];
      writer_.add_output(declarations_.count(own) > 0 ? declarations_[own]
                                                      : onnx::ValueMessage{own, 0, {}});
    }
    return Status::ok();
  }

  const Draft& draft_;
  Scope scope_;
  ExternalData::Pieces& pieces_;
  bool is_outermost_;
  onnx::Writer writer_;
  std::map<std::string, onnx::ValueMessage> declarations_;
};

// The reader only marks a node whose operands do not fit, since another backend might not care.
Status check_nodes(const Graph& graph) {
  const std::set<std::string_view> known = onnx::known_operators();
  const emulator::Emulator emulator({&kernels::kScalarKernels, ThreadPool::shared(1)});
  for (const Node& node : graph.nodes) {
    const Status status =
        known.count(node.source_op) > 0 ? emulator.supports(graph, node) : Status::ok();
    if (!status.is_ok()) {
      return Status::invalid_model("{}: {}", describe(node), status.message());
    }
  }
  return Status::ok();
}

}  // namespace

Result<ModelFile> finish_draft(const Draft& draft) {
  ExternalData::Pieces pieces;
  ASSIGN_OR_RETURN(const onnx::Writer writer, DraftWriter(draft, {}, pieces, true).write());
  const std::string bytes =
      writer.model(kDraftOpset, {{std::string(onnx::kQuantizedPortsKey), "1"}});
  FileBytes contents(AlignedBuffer::copy_of(Bytes::of(bytes)));
  contents.external = std::make_shared<ExternalData>(nullptr, std::move(pieces));
  ASSIGN_OR_RETURN(ModelFile file, onnx::read_model(std::move(contents)));
  RETURN_IF_ERROR(check_nodes(file.graph));
  return file;
}

}  // namespace outcrop::extension
