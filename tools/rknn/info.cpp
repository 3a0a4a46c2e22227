// rknn info: what a file holds. It reads the file itself, so it also describes one that cannot run.
#include <algorithm>
#include <map>

#include "core/tensor_attr.h"
#include "emulator/emulator.h"
#include "model/model_file.h"
#include "rknn/activations.h"
#include "rknn/commands.h"
#include "rknn/inputs.h"
#include "rknn/report.h"

namespace outcrop::tool {
namespace {

// In the API's order, with a free axis as its symbol.
Json declared_shape(const DeclaredPort& port, rknn_tensor_format format) {
  Json shape = Json::array();
  for (const auto& [size, symbol] : port.dimensions) {
    shape.push_back(size >= 0 ? Json(size) : Json(symbol.empty() ? "?" : symbol));
  }
  if (format == RKNN_TENSOR_NHWC && shape.size() == kImageRank) {
    std::rotate(shape.begin() + kChannelAxis, shape.begin() + kRowAxis, shape.end());
  }
  return shape;
}

Json describe_shape_sets(const ModelInfo& info) {
  Json rows = Json::array();
  for (const InputShapes& shapes : info.shape_sets) {
    Json row = {{"set", rows.size()}};
    for (size_t index = 0; index < shapes.size(); ++index) {
      const Shape& shape = shapes[index];
      row[fmt::format("input_{}", index)] = is_image(shape) ? as_nhwc(shape) : shape;
    }
    rows.push_back(row);
  }
  return rows;
}

Json describe_ports(const ModelFile& file, Direction direction, const SocInfo& soc) {
  const Graph& graph = file.graph;
  const size_t count = (direction == Direction::kInput ? graph.inputs : graph.outputs).size();
  Json ports = Json::array();
  for (uint32_t index = 0; index < count; ++index) {
    const Endpoint endpoint(graph, direction, index, file.info.batch_size, soc);
    const rknn_tensor_attr attr = plain_attr(endpoint);
    Json port = {{"index", index},
                 {"name", endpoint.tensor().name},
                 {"type", name_of(static_cast<DataType>(attr.type))},
                 {"layout", get_format_string(attr.fmt)},
                 {"shape", shape_of(attr)},
                 {"scale", attr.scale},
                 {"zero_point", attr.zp}};
    if (file.info.awaits_shapes) {
      const auto& [inputs, outputs] = file.info.declared;
      port["shape"] = declared_shape((endpoint.is_input() ? inputs : outputs)[index], attr.fmt);
    }
    if (endpoint.is_input()) {
      port["mean"] = endpoint.port().mean;
      port["std"] = endpoint.port().deviation;
    }
    ports.push_back(port);
  }
  return ports;
}

// What runs a node on a PC, and the emulator's reason if that is not the emulator.
struct Verdict {
  std::string runs_on = "emulator";
  std::string emulator = "ok";
};

// Some faults show only when a model is planned, and the simulator is opened only then.
std::vector<Verdict> judge_nodes(const std::string& path, const Graph& graph) {
  const Result<std::shared_ptr<const Model>> model = load_for_emulator(path);
  const Graph& planned = model.is_ok() ? model.value()->graph() : graph;
  const emulator::Emulator emulator(Cpu{});  // It is only asked, and runs nothing.
  std::vector<Verdict> verdicts(graph.nodes.size());
  for (size_t number = 0; number < verdicts.size(); ++number) {
    const Status status = emulator.supports(planned, planned.nodes[number]);
    if (model.is_ok() && model.value()->is_accelerated(number)) {
      verdicts[number].runs_on = "simulator";
    } else if (!status.is_ok()) {
      verdicts[number].runs_on = "nothing";
    }
    verdicts[number].emulator = status.is_ok() ? "ok" : status.message();
  }
  return verdicts;
}

Json describe_operators(const Graph& graph, const std::vector<Verdict>& verdicts) {
  std::map<std::pair<std::string, std::string>, Json> operators;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const std::string& op = graph.nodes[number].source_op;
    const auto& [runs_on, emulator] = verdicts[number];
    const Json first = {{"op", op}, {"count", 0}, {"runs_on", runs_on}, {"emulator", emulator}};
    Json& row = operators.emplace(std::pair(op, runs_on), first).first->second;
    row["count"] = row["count"].get<int>() + 1;
  }
  Json rows = Json::array();
  for (const auto& [key, row] : operators) {
    rows.push_back(row);
  }
  return rows;
}

Json describe_layers(const Graph& graph, const std::vector<Verdict>& verdicts) {
  Json rows = Json::array();
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    const bool has_result = !node.outputs.empty() && node.outputs[0] != kNoTensor;
    const Tensor result = has_result ? graph.tensors[node.outputs[0]] : Tensor{};
    rows.push_back({{"op", node.source_op},
                    {"target", node.is_for_npu ? "NPU" : "CPU"},
                    {"type", has_result ? name_of(result.type()) : ""},
                    {"shape", result.shape},
                    {"runs_on", verdicts[number].runs_on},
                    {"emulator", verdicts[number].emulator},
                    {"name", node.name}});
  }
  return rows;
}

}  // namespace

Status info(const InfoOptions& options) {
  ASSIGN_OR_RETURN(FileBytes bytes, read_model_bytes(options.model));
  ASSIGN_OR_RETURN(const ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  const std::vector<Verdict> verdicts = judge_nodes(options.model, file.graph);
  Json document = {{"soc", soc->name},
                   {"npu", file.info.npu_design},
                   {"toolkit", file.info.toolkit},
                   {"container", file.info.container_version},
                   {"source_framework", file.info.source_framework},
                   {"custom_string", file.info.custom_string},
                   {"file_bytes", file.contents.bytes.size()},
                   {"weight_bytes", file.info.weight_size},
                   {"internal_bytes", file.info.internal_size},
                   {"batch_size", file.info.batch_size},
                   {"dynamic_shapes", file.info.is_dynamic},
                   {"inputs", describe_ports(file, Direction::kInput, *soc)},
                   {"outputs", describe_ports(file, Direction::kOutput, *soc)},
                   {"shape_sets", describe_shape_sets(file.info)},
                   {"operators", describe_operators(file.graph, verdicts)}};
  if (options.lists_layers) {
    document["layers"] = describe_layers(file.graph, verdicts);
  }
  print_report(document, options.prints_json);
  return Status::ok();
}

}  // namespace outcrop::tool
