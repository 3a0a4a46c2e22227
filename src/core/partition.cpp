#include "core/partition.h"

#include <algorithm>
#include <string>

namespace outcrop {
namespace {

// Nodes without a runner, for one reason.
struct Refused {
  std::string_view reason;
  std::vector<const Node*> nodes;

  std::string describe_all() const {
    constexpr size_t kMostNamed = 12;
    std::string text;
    for (size_t number = 0; number < std::min(nodes.size(), kMostNamed); ++number) {
      text += (number == 0 ? "" : ", ") + describe(*nodes[number]);
    }
    if (nodes.size() > kMostNamed) {
      text += fmt::format(" and {} more", nodes.size() - kMostNamed);
    }
    return fmt::format("{}: {}", text, reason);
  }
};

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

RunnerChoice choose_runner(const Graph& graph, const Node& node, const Runners& runners) {
  RunnerChoice choice;
  int code = RKNN_ERR_FAIL;
  std::string reasons;
  for (const NodeRunner* runner : runners) {
    const Status refusal = runner->supports(graph, node);
    if (refusal.is_ok()) {
      choice.runner = runner;
      break;
    }
    // Any other code tells more than the general one.
    if (refusal.code() != RKNN_ERR_FAIL) {
      code = refusal.code();
    }
    reasons += (reasons.empty() || refusal.message().empty() ? "" : ", and ") + refusal.message();
    choice.refusals = Status::error(code, "{}", reasons);
  }
  return choice;
}

Status check_choices(const Graph& graph, const std::vector<RunnerChoice>& choices) {
  std::vector<Refused> refused;
  for (size_t number = 0; number < choices.size(); ++number) {
    const Node& node = graph.nodes[number];
    const Status& refusals = choices[number].refusals;
    if (choices[number].runner != nullptr) {
      continue;
    }
    if (refusals.code() == RKNN_ERR_MODEL_INVALID) {
      return refusals.within(describe(node));
    }
    const auto alike = std::find_if(refused.begin(), refused.end(), [&](const Refused& each) {
      return each.reason == refusals.message() && each.nodes[0]->source_op == node.source_op;
    });
    (alike == refused.end() ? refused.emplace_back(Refused{refusals.message(), {}}) : *alike)
        .nodes.push_back(&node);
  }
  std::string reasons;
  for (const Refused& each : refused) {
    reasons += (reasons.empty() ? "" : "; ") + each.describe_all();
  }
  return refused.empty() ? Status::ok() : Status::unsupported("the model cannot run: {}", reasons);
}

bool lacks_only_custom_operators(const Graph& graph, const std::vector<RunnerChoice>& choices) {
  for (size_t number = 0; number < choices.size(); ++number) {
    const auto& [runner, refusals] = choices[number];
    if (runner == nullptr && (refusals.code() != RKNN_ERR_FAIL || graph.nodes[number].is_for_npu)) {
      return false;
    }
  }
  return true;
}

std::vector<Placement> group_into_parts(const Graph& graph,
                                        const std::vector<RunnerChoice>& choices) {
  std::vector<Placement> placements;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const NodeRunner* runner = choices[number].runner;
    if (placements.empty() || placements.back().runner != runner || runner->takes_single_nodes()) {
      placements.push_back({runner, {number, number, {}, {}}});
    }
    ++placements.back().part.end_node;
  }
  find_borders(graph, placements);
  return placements;
}

Result<std::vector<Placement>> partition(const Graph& graph, const Runners& runners) {
  std::vector<RunnerChoice> choices;
  for (const Node& node : graph.nodes) {
    choices.push_back(choose_runner(graph, node, runners));
  }
  RETURN_IF_ERROR(check_choices(graph, choices));
  return group_into_parts(graph, choices);
}

std::vector<Placement> split_into_layers(const Graph& graph, const std::vector<size_t>& origins,
                                         const std::vector<Placement>& placements) {
  std::vector<Placement> layers;
  for (const auto& [runner, part] : placements) {
    for (size_t first = part.first_node; first < part.end_node;
         first = layers.back().part.end_node) {
      size_t end = first + 1;
      while (end < std::min(part.end_node, origins.size()) && origins[end] == origins[first]) {
        ++end;
      }
      layers.push_back({runner, isolate(graph, first, end)});
      layers.back().part.outputs = isolate(graph, end - 1, end).outputs;
    }
  }
  return layers;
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
