#include "model/demands.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/einsum.h"

namespace outcrop {
namespace {

// Operators compute in float32, whatever their operands hold.
constexpr double kRealBytes = sizeof(float);

// Reals, since a file can make any product overflow.
struct Demands {
  double layers = 0;
  double working_bytes = 0;
  double weight_bytes = 0;
  double operations = 0;
};

double volume_of(const Shape& shape, size_t first_axis = 0) {
  // An attribute's list may have any length. Infinity times 0 is NaN, which exceeds no limit.
  constexpr double kLargestVolume = 0x1p200;
  double volume = 1;
  for (size_t axis = first_axis; axis < shape.size(); ++axis) {
    volume = std::min(volume * std::abs(static_cast<double>(shape[axis])), kLargestVolume);
  }
  return volume;
}

// One node. Its operands have not been checked against each other.
class NodeEstimate {
 public:
  NodeEstimate(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Demands estimate() && {
    demands_.layers = 1;
    add_operands();
    const std::string& op = node_.op;
    if (node_.convolution) {
      add_lifted_convolution(*node_.convolution);
    } else if (op == "Conv" || op == "ConvTranspose") {
      add_convolution(op == "ConvTranspose");
    } else if (has_word("AveragePool LpPool MaxPool", op)) {
      demands_.operations += results() * volume_of(node_.attributes.integers("kernel_shape"));
    } else if (has_word("Gemm MatMul exMatMul", op)) {
      // For M x K and K x N, this is M * N * K.
      demands_.operations += std::sqrt(count(0) * count(1) * results());
    } else if (op == "exSDPAttention") {
      demands_.operations += (count(0) + results()) * volume_of(shape(1), kRowAxis);
    } else if (has_word("GRU LSTM RNN", op)) {
      demands_.operations += count(0) / volume_of(shape(0), 2) * (count(1) + count(2));
    } else if (op == "LRN") {
      demands_.operations += count(0) * volume_of({node_.attributes.integer("size", 1)});
    } else if (op == "Einsum") {
      add_einsum();
    } else if (op == "Pad" || op == "Resize") {
      add_changes_by_axis();
    }
    return demands_;
  }

 private:
  const Shape& shape_among(const std::vector<TensorId>& ids, size_t number) const {
    return number < ids.size() && ids[number] != kNoTensor ? graph_.tensors[ids[number]].shape
                                                           : no_shape_;
  }
  const Shape& shape(size_t number) const { return shape_among(node_.inputs, number); }
  const Shape& result_shape() const { return shape_among(node_.outputs, 0); }
  double count(size_t number) const { return volume_of(shape(number)); }
  double results() const { return volume_of(result_shape()); }

  // Each use of a constant may convert and pack it anew.
  void add_operands() {
    for (const std::vector<TensorId>* ids : {&node_.inputs, &node_.outputs}) {
      for (const TensorId id : *ids) {
        if (id != kNoTensor) {
          const Tensor& tensor = graph_.tensors[id];
          const double elements = volume_of(tensor.shape);
          (tensor.is_constant ? demands_.weight_bytes : demands_.working_bytes) +=
              elements * kRealBytes;
          demands_.operations += elements;
        }
      }
    }
    // These repeat each operand to the shape of the result.
    if (has_word("Max Mean Min Sum", node_.op)) {
      demands_.operations += results() * static_cast<double>(node_.inputs.size());
    }
  }

  // A convolution works on a padded copy of its input.
  void add_padded_input(const std::vector<WindowAxis>& windows, bool is_transposed) {
    const Shape& places = is_transposed ? shape(0) : result_shape();
    double bytes = volume_of(shape(0), kChannelAxis) / volume_of(shape(0), kRowAxis) * kRealBytes;
    for (size_t axis = 0; axis < windows.size() && kRowAxis + axis < places.size(); ++axis) {
      bytes *= static_cast<double>(windows[axis].span(places[kRowAxis + axis]));
    }
    demands_.working_bytes += bytes;
  }

  void add_lifted_convolution(const Convolution& convolution) {
    const auto& [rows, columns] = convolution.window;
    const double kernel = volume_of(
        {rows.kernel, columns.kernel, convolution.is_depthwise ? 1 : shape(0)[kChannelAxis]});
    demands_.weight_bytes += volume_of({result_shape()[kChannelAxis]}) * kernel * kRealBytes;
    demands_.operations += results() * kernel;
    add_padded_input({rows, columns}, convolution.is_transposed);
  }

  void add_convolution(bool is_transposed) {
    const Shape& weights = shape(1);
    if (weights.size() <= kRowAxis || result_shape().size() <= kRowAxis) {
      return;
    }
    demands_.operations += results() * count(1) / volume_of({result_shape()[kChannelAxis]});
    // Each group is a layer of its own, unless it has one input channel.
    const int64_t groups = std::min(node_.attributes.integer("group", 1), weights[0]);
    if (groups > 1 && (is_transposed ? weights[0] / groups : weights[1]) > 1) {
      demands_.layers = static_cast<double>(groups);
    }
    const Result<std::vector<Slide>> slides = slide_window(
        node_.attributes, {weights.begin() + kRowAxis, weights.end()}, shape(0), is_transposed);
    if (slides.is_ok()) {
      std::vector<WindowAxis> windows;
      for (const Slide& slide : slides.value()) {
        windows.push_back(slide.window);
      }
      add_padded_input(windows, is_transposed);
    }
  }

  void add_einsum() {
    std::vector<Shape> shapes;
    for (size_t number = 0; number < node_.inputs.size(); ++number) {
      shapes.push_back(shape(number));
    }
    const Result<Contraction> loops = parse_einsum(node_.attributes.text("equation"), shapes);
    if (loops.is_ok()) {
      demands_.operations +=
          results() * volume_of(loops.value().summed) * static_cast<double>(shapes.size());
    }
  }

  // They change one axis after another, so for a while each may have the larger of its two sizes.
  void add_changes_by_axis() {
    Shape largest = result_shape();
    for (size_t axis = 0; axis < std::min(largest.size(), shape(0).size()); ++axis) {
      largest[axis] = std::max(largest[axis], shape(0)[axis]);
    }
    demands_.working_bytes += volume_of(largest) * kRealBytes;
  }

  const Graph& graph_;
  const Node& node_;
  const Shape no_shape_;
  Demands demands_;
};

double stored_bytes(const Tensor& tensor) {
  return volume_of(tensor.shape) * static_cast<double>(size_of(tensor.type()));
}

// For each node, the bytes of the results that wait for a later one while it runs. A result that
// leaves its part has memory of its own instead, and counts towards `border_bytes`.
std::vector<double> find_waiting_bytes(const Graph& graph, const std::vector<size_t>& part_ends,
                                       double& border_bytes) {
  std::vector<size_t> last_readers(graph.tensors.size());
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    for (const TensorId id : graph.nodes[number].inputs) {
      if (id != kNoTensor) {
        last_readers[id] = number;
      }
    }
  }
  std::vector<double> waiting(graph.nodes.size() + 1);  // At first, its changes.
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const auto end = std::upper_bound(part_ends.begin(), part_ends.end(), number);
    for (const TensorId id : graph.nodes[number].outputs) {
      if (id == kNoTensor || last_readers[id] <= number) {
        continue;
      }
      const double bytes = stored_bytes(graph.tensors[id]);
      if (end != part_ends.end() && last_readers[id] >= *end) {
        border_bytes += bytes;
      } else {
        waiting[number + 1] += bytes;
        waiting[last_readers[id]] -= bytes;
      }
    }
    waiting[number + 1] += waiting[number];
  }
  return waiting;
}

// A body counts once, however often its loop turns.
Demands estimate_graph(const Graph& graph, const std::vector<size_t>& part_ends, double batch) {
  double border_bytes = 0;
  const std::vector<double> waiting = find_waiting_bytes(graph, part_ends, border_bytes);
  Demands all = {0, border_bytes * batch, 0, 0};
  double peak = 0;
  for (size_t number = 0; number < graph.nodes.size(); ++number) {
    const Node& node = graph.nodes[number];
    std::vector<Demands> pieces = {NodeEstimate(graph, node).estimate()};
    for (const std::shared_ptr<const Graph>& body : node.bodies) {
      pieces.push_back(estimate_graph(*body, {}, 1));
    }
    double bytes = waiting[number];
    for (const Demands& piece : pieces) {
      all.layers += piece.layers;
      all.weight_bytes += piece.weight_bytes;
      all.operations += piece.operations * batch;
      bytes += piece.working_bytes;
    }
    peak = std::max(peak, bytes);
    if (std::binary_search(part_ends.begin(), part_ends.end(), number + 1)) {
      all.working_bytes += std::exchange(peak, 0);
    }
  }
  all.working_bytes += peak;
  return all;
}

// Of its own file, the one that it borrows its weights from, and those beside it.
int64_t stored_size_of(const ModelFile& model) {
  const FileBytes& own = model.contents;
  return std::max(own.bytes.size(), model.weights.bytes.size()) +
         (own.external ? own.external->stored_size() : 0);
}

// In the larger of their two layouts.
double port_bytes_of(const Graph& graph) {
  double bytes = 0;
  for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      const Tensor& tensor = graph.tensors[port.tensor];
      bytes += std::max({stored_bytes(tensor), volume_of(tensor.native.shape),
                         static_cast<double>(tensor.native.size)});
    }
  }
  return bytes;
}

}  // namespace

Status check_counts(size_t nodes, size_t tensors, size_t inputs, size_t outputs) {
  RETURN_IF_ERROR(limits::kNodes.check(static_cast<double>(nodes)));
  RETURN_IF_ERROR(limits::kTensors.check(static_cast<double>(tensors)));
  if (std::max(inputs, outputs) > limits::kMostPorts) {
    return Status::invalid_model("the model has {} inputs and {} outputs, and the limit is {} each",
                                 inputs, outputs, limits::kMostPorts);
  }
  return Status::ok();
}

Status check_demands(const ModelFile& model, const std::vector<size_t>& part_ends) {
  const Graph& graph = model.graph;
  const auto batch = static_cast<double>(model.info.batch_size);
  const Demands demands = estimate_graph(graph, part_ends, batch);
  RETURN_IF_ERROR(limits::kNodes.check(demands.layers));
  const double working_bytes =
      std::max(demands.working_bytes, static_cast<double>(model.info.internal_size)) +
      port_bytes_of(graph) * batch;
  // Weights count only beyond what the size of the file explains.
  const auto explained_bytes = static_cast<double>(limits::kGrowth * stored_size_of(model));
  RETURN_IF_ERROR(
      limits::kMemory.check(working_bytes + std::max(demands.weight_bytes - explained_bytes, 0.0)));
  return limits::kWork.check(demands.operations);
}

}  // namespace outcrop
