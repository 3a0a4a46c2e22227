#include "core/partition.h"

#include <algorithm>
#include <set>
#include <string>

namespace outcrop {
namespace {

Status check_support(const Graph& graph, const Runners& runners) {
  std::set<std::string_view> named;
  std::string reasons;
  for (const Node& node : graph.nodes) {
    const Status status = find_runner(graph, node, runners).status();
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

Result<const NodeRunner*> find_runner(const Graph& graph, const Node& node,
                                      const Runners& runners) {
  int code = RKNN_ERR_FAIL;
  std::string reasons;
  for (const NodeRunner* runner : runners) {
    const Status status = runner->supports(graph, node);
    if (status.is_ok()) {
      return runner;
    }
    code = status.code() == RKNN_ERR_FAIL ? code : status.code();
    reasons += (reasons.empty() || status.message().empty() ? "" : ", and ") + status.message();
  }
  return Status::error(code, "{}", reasons);
}

Result<std::vector<Placement>> partition(const Graph& graph, const Runners& runners) {
  RETURN_IF_ERROR(check_support(graph, runners));
  std::vector<Placement> placements;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const NodeRunner* runner = find_runner(graph, graph.nodes[number], runners).value();
    if (placements.empty() || placements.back().runner != runner) {
      placements.push_back({runner, {number, number, {}, {}}});
    }
    ++placements.back().part.end_node;
  }
  find_borders(graph, placements);
  return placements;
}

bool lacks_only_custom_operators(const Graph& graph, const Runners& runners) {
  return std::all_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    const int code = find_runner(graph, node, runners).status().code();
    return code == RKNN_SUCC || (code == RKNN_ERR_FAIL && !node.is_for_npu);
  });
}

GraphPart isolate(const Graph& graph, size_t first_node, size_t end_node) {
  GraphPart part = {first_node, end_node, {}, {}};
  for (size_t number = first_node; number < end_node; ++number) {
    for (const TensorId tensor : graph.nodes[number].inputs) {
      if (tensor != kNoTensor && !graph.tensors[tensor].is_constant &&
          std::count(part.outputs.begin(), part.outputs.end(), tensor) == 0) {
        add_once(part.inputs, tensor);
      }
    }
    for (const TensorId tensor : graph.nodes[number].outputs) {
      if (tensor != kNoTensor) {
        add_once(part.outputs, tensor);
      }
    }
  }
  return part;
}

}  // namespace outcrop
