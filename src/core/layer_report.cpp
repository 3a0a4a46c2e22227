#include "core/layer_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace outcrop {
namespace {

using Row = std::vector<std::string>;

constexpr const char* kEmpty = "\\";
constexpr int64_t kBytesPerKiB = 1024;

// Spaces separate the columns, so a cell holds none.
std::string cell(std::string_view text) {
  std::string safe = printable(text);
  std::replace(safe.begin(), safe.end(), ' ', '_');
  return safe.empty() ? kEmpty : safe;
}

std::string format_table(std::string_view title, const std::vector<Row>& rows) {
  constexpr size_t kRuleWidth = 120;
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size() + 2);
    }
  }
  const std::string rule = std::string(kRuleWidth, '-') + '\n';
  std::string text = fmt::format("{}{:^{}}\n{}", rule, title, kRuleWidth, rule);
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      text.append(widths[column] - std::min(widths[column], row[column].size()), ' ');
    }
    text += &row == &rows.front() ? '\n' + rule : "\n";
  }
  return text + rule;
}

int64_t microseconds(std::chrono::nanoseconds time) {
  return std::chrono::round<std::chrono::microseconds>(time).count();
}

// Adds the tensors' sizes to `bytes`.
std::string shapes_cell(const Graph& graph, const std::vector<TensorId>& ids, int64_t& bytes) {
  std::vector<std::string> shapes;
  for (const TensorId id : ids) {
    if (id != kNoTensor) {
      shapes.push_back(fmt::format("({})", fmt::join(graph.tensors[id].shape, ",")));
      bytes += graph.tensors[id].byte_size();
    }
  }
  return cell(fmt::format("{}", fmt::join(shapes, ",")));
}

std::string type_cell(const Graph& graph, const std::vector<TensorId>& ids) {
  if (ids.empty() || ids[0] == kNoTensor) {
    return kEmpty;
  }
  std::string name(name_of(graph.tensors[ids[0]].type()));
  std::transform(name.begin(), name.end(), name.begin(), ::toupper);
  return name;
}

enum Target : size_t { kCpu, kGpu, kNpu, kTargetCount };
constexpr const char* kTargetNames[] = {"CPU", "GPU", "NPU"};

// A node, an input or an output.
struct Layer {
  std::string op;
  std::string name;
  Target target = kCpu;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  int64_t time = 0;
};

std::vector<Layer> list_layers(const Model& model, const NodeTimes& times) {
  const Graph& graph = model.graph();
  std::vector<Layer> layers;
  for (const Port& port : graph.inputs) {
    const std::string name = "InputOperator:" + graph.tensors[port.tensor].name;
    layers.push_back({"InputOperator", name, kCpu, {}, {port.tensor}});
  }
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    const bool is_on_gpu = starts_with(model.place_of(number).device, "opencl");
    const Target target = model.is_accelerated(number) ? kNpu : is_on_gpu ? kGpu : kCpu;
    layers.push_back({cell(node.source_op), node.name, target, node.inputs, node.outputs,
                      microseconds(times[number])});
  }
  for (const Port& port : graph.outputs) {
    const std::string name = "OutputOperator:" + graph.tensors[port.tensor].name;
    layers.push_back({"OutputOperator", name, kCpu, {port.tensor}, {}});
  }
  return layers;
}

std::string layer_table(const Graph& graph, const std::vector<Layer>& layers) {
  std::vector<Row> rows = {{"ID", "OpType", "DataType", "Target", "InputShape", "OutputShape",
                            "Cycles(DDR/NPU/Total)", "Time(us)", "MacUsage(%)", "WorkLoad(0/1/2)",
                            "RW(KB)", "FullName"}};
  int64_t total_time = 0;
  int64_t total_bytes = 0;
  for (const Layer& layer : layers) {
    int64_t bytes = 0;
    const std::string inputs = shapes_cell(graph, layer.inputs, bytes);
    const std::string outputs = shapes_cell(graph, layer.outputs, bytes);
    rows.push_back({fmt::to_string(rows.size() - 1), layer.op,
                    type_cell(graph, layer.outputs.empty() ? layer.inputs : layer.outputs),
                    kTargetNames[layer.target], inputs, outputs, "0/0/0",
                    fmt::to_string(layer.time), kEmpty, kEmpty,
                    fmt::to_string(bytes / kBytesPerKiB), cell(layer.name)});
    total_time += layer.time;
    total_bytes += bytes;
  }
  return format_table("Network Layer Information Table", rows) +
         fmt::format(
             "Total Operator Elapsed Per Frame Time(us): {}\n"
             "Total Memory Read/Write Per Frame Size(KB): {}\n",
             total_time, total_bytes / kBytesPerKiB);
}

std::string ranking_table(const std::vector<Layer>& layers) {
  struct Sum {
    std::string op;
    int64_t calls = 0;
    int64_t time = 0;
    int64_t target_times[kTargetCount] = {};
  };
  std::vector<Sum> sums;
  Sum total = {"Total"};
  for (const Layer& layer : layers) {
    const auto sum = std::find_if(sums.begin(), sums.end(),
                                  [&](const Sum& each) { return each.op == layer.op; });
    for (Sum* each : {&total, sum == sums.end() ? &sums.emplace_back(Sum{layer.op}) : &*sum}) {
      ++each->calls;
      each->time += layer.time;
      each->target_times[layer.target] += layer.time;
    }
  }
  std::stable_sort(sums.begin(), sums.end(),
                   [](const Sum& left, const Sum& right) { return left.time > right.time; });
  sums.push_back(total);

  std::vector<Row> rows = {{"OpType", "CallNumber", "CPUTime(us)", "GPUTime(us)", "NPUTime(us)",
                            "TotalTime(us)", "TimeRatio(%)"}};
  for (const Sum& sum : sums) {
    const double percent =
        100 * static_cast<double>(sum.time) / static_cast<double>(std::max<int64_t>(total.time, 1));
    rows.push_back({sum.op, fmt::to_string(sum.calls), fmt::to_string(sum.target_times[kCpu]),
                    fmt::to_string(sum.target_times[kGpu]), fmt::to_string(sum.target_times[kNpu]),
                    fmt::to_string(sum.time), fmt::format("{:.2f}%", percent)});
  }
  return format_table("Operator Time Consuming Ranking Table", rows);
}

}  // namespace

std::string layer_report(const Model& model, const NodeTimes& times) {
  const std::vector<Layer> layers = list_layers(model, times);
  return layer_table(model.graph(), layers) + '\n' + ranking_table(layers);
}

}  // namespace outcrop
