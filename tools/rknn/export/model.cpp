#include "rknn/export/model.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/text.h"
#include "emulator/emulator.h"
#include "model/onnx/fields.h"
#include "rknn/export/operators.h"

namespace outcrop::tool {
namespace {

// What the emulator runs has a known meaning, and shapes that fit together.
Status check_nodes(const Graph& graph) {
  const emulator::Emulator emulator(Cpu{});
  std::set<std::string_view> named;
  std::string reasons;
  for (const Node& node : graph.nodes) {
    const Status status = emulator.supports(graph, node);
    if (!status.is_ok() && named.insert(node.source_op).second) {
      reasons +=
          fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", describe(node), status.message());
    }
  }
  if (!reasons.empty()) {
    return Status::unsupported("only what the emulator runs can be written as ONNX: {}", reasons);
  }
  return Status::ok();
}

onnx::Entries describe_model(const ModelFile& file, const Exporter& exporter) {
  const Graph& graph = file.graph;
  onnx::Entries metadata = {{"rknn.soc", printable(file.info.soc)},
                            {"rknn.toolkit", printable(file.info.toolkit)}};
  if (file.info.batch_size > 1) {
    metadata.emplace(onnx::kBatchSizeKey, std::to_string(file.info.batch_size));
  }
  if (!file.info.custom_string.empty()) {
    metadata.emplace(onnx::kCustomStringKey, printable(file.info.custom_string));
  }
  for (size_t number = 0; number < graph.inputs.size(); ++number) {
    const Port& port = graph.inputs[number];
    const bool is_only_image =
        graph.inputs.size() == 1 && is_image(graph.tensors[port.tensor].shape);
    const std::string suffix = is_only_image ? "" : "." + exporter.input_name(number);
    if (!port.mean.empty()) {
      metadata[std::string(onnx::kMeanKey) + suffix] =
          fmt::format("[{}]", fmt::join(port.mean, ", "));
      metadata[std::string(onnx::kDeviationKey) + suffix] =
          fmt::format("[{}]", fmt::join(port.deviation, ", "));
    }
  }
  return metadata;
}

}  // namespace

Result<std::string> export_model(const ModelFile& file) {
  if (file.info.format != ModelFormat::kRknn) {
    return Status::invalid_argument(
        "the model is ONNX already; only Rockchip's toolkit makes a .rknn file of it");
  }
  RETURN_IF_ERROR(check_nodes(file.graph));
  Exporter exporter(file.graph);
  for (const Node& node : file.graph.nodes) {
    RETURN_IF_ERROR(export_node(exporter, node).within(describe(node)));
  }
  const onnx::Entries metadata = describe_model(file, exporter);
  return std::move(exporter).finish(metadata);
}

}  // namespace outcrop::tool
