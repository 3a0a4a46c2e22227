#include "core/partition.h"

#include <algorithm>
#include <set>
#include <string>

namespace outcrop {
namespace {

// An error is the last backend's, which is the most general one.
Result<const Backend*> find_backend(const Graph& graph, const Node& node,
                                    const std::vector<const Backend*>& backends) {
  Status reason = Status::unsupported("there is no backend");
  for (const Backend* backend : backends) {
    reason = backend->supports(graph, node);
    if (reason.is_ok()) {
      return backend;
    }
  }
  return reason;
}

Status check_support(const Graph& graph, const std::vector<const Backend*>& backends) {
  std::set<std::string_view> named;
  std::string reasons;
  for (const Node& node : graph.nodes) {
    const Status status = find_backend(graph, node, backends).status();
    if (status.code() == RKNN_ERR_MODEL_INVALID) {
      return status.within(describe(node));
    }
    if (!status.is_ok() && named.insert(node.source_op).second) {
      reasons += fmt::format("{}: {}; ", describe(node), status.message());
    }
  }
  if (!reasons.empty()) {
    return Status::unsupported("the model cannot run: {}convert the network without {}", reasons,
                               named.size() == 1 ? "that operator" : "those operators");
  }
  return Status::ok();
}

void add_once(std::vector<TensorId>& list, TensorId tensor) {
  if (std::find(list.begin(), list.end(), tensor) == list.end()) {
    list.push_back(tensor);
  }
}

void find_borders(const Graph& graph, std::vector<Placement>& placements) {
  std::vector<GraphPart*> writers(graph.tensors.size(), nullptr);
  const auto note_use = [&](TensorId tensor, GraphPart* reader) {
    if (tensor == kNoTensor || graph.tensors[tensor].is_constant || writers[tensor] == reader) {
      return;
    }
    if (reader != nullptr) {
      add_once(reader->inputs, tensor);
    }
    if (writers[tensor] != nullptr) {
      add_once(writers[tensor]->outputs, tensor);
    }
  };
  for (Placement& placement : placements) {
    GraphPart& part = placement.part;
    for (size_t number = part.first_node; number < part.end_node; ++number) {
      for (const TensorId tensor : graph.nodes[number].inputs) {
        note_use(tensor, &part);
      }
      for (const TensorId tensor : graph.nodes[number].outputs) {
        if (tensor != kNoTensor) {
          writers[tensor] = &part;
        }
      }
    }
  }
  for (const Port& output : graph.outputs) {
    note_use(output.tensor, nullptr);
  }
}

}  // namespace

Result<std::vector<Placement>> partition(const Graph& graph,
                                         const std::vector<const Backend*>& backends) {
  RETURN_IF_ERROR(check_support(graph, backends));
  std::vector<Placement> placements;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const Backend* backend = find_backend(graph, graph.nodes[number], backends).value();
    if (placements.empty() || placements.back().backend != backend) {
      placements.push_back({backend, {number, number, {}, {}}});
    }
    ++placements.back().part.end_node;
  }
  find_borders(graph, placements);
  return placements;
}

bool lacks_only_custom_operators(const Graph& graph, const std::vector<const Backend*>& backends) {
  return std::all_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    const int code = find_backend(graph, node, backends).status().code();
    return code == RKNN_SUCC || (code == RKNN_ERR_FAIL && !node.is_for_npu);
  });
}

}  // namespace outcrop
