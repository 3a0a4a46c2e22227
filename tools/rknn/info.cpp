// rknn info: what a file holds. It reads the file itself, so it also describes one that cannot run.
#include <map>

#include "core/tensor_attr.h"
#include "emulator/emulator.h"
#include "model/model_file.h"
#include "rknn/commands.h"
#include "rknn/inputs.h"
#include "rknn/report.h"

namespace outcrop::tool {
namespace {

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
    if (endpoint.is_input()) {
      port["mean"] = endpoint.port().mean;
      port["std"] = endpoint.port().deviation;
    }
    ports.push_back(port);
  }
  return ports;
}

std::string verdict(const Backend& backend, const Graph& graph, const Node& node) {
  const Status status = backend.supports(graph, node);
  return status.is_ok() ? "ok" : status.message();
}

Json describe_operators(const Graph& graph, const Backend& emulator) {
  std::map<std::string, Json> operators;
  for (const Node& node : graph.nodes) {
    const Json first = {{"op", node.source_op}, {"count", 0}, {"emulator", "ok"}};
    Json& row = operators.emplace(node.source_op, first).first->second;
    row["count"] = row["count"].get<int>() + 1;
    if (row["emulator"] == "ok") {
      row["emulator"] = verdict(emulator, graph, node);
    }
  }
  Json rows = Json::array();
  for (const auto& [op, row] : operators) {
    rows.push_back(row);
  }
  return rows;
}

Json describe_layers(const Graph& graph, const Backend& emulator) {
  Json rows = Json::array();
  for (const Node& node : graph.nodes) {
    const bool has_result = !node.outputs.empty() && node.outputs[0] != kNoTensor;
    const Tensor result = has_result ? graph.tensors[node.outputs[0]] : Tensor{};
    rows.push_back({{"op", node.source_op},
                    {"target", node.is_for_npu ? "NPU" : "CPU"},
                    {"type", has_result ? name_of(result.type()) : ""},
                    {"shape", result.shape},
                    {"emulator", verdict(emulator, graph, node)},
                    {"name", node.name}});
  }
  return rows;
}

}  // namespace

Status info(const InfoOptions& options) {
  ASSIGN_OR_RETURN(FileBytes bytes, read_model_bytes(options.model));
  ASSIGN_OR_RETURN(const ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  const emulator::Emulator emulator(Cpu{});  // It is only asked, and runs nothing.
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
                   {"operators", describe_operators(file.graph, emulator)}};
  if (options.lists_layers) {
    document["layers"] = describe_layers(file.graph, emulator);
  }
  options.prints_json ? print_json(document) : print_document(document);
  return Status::ok();
}

}  // namespace outcrop::tool
