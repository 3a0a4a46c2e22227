#include "model/ports.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "base/limits.h"

namespace outcrop {
namespace {

std::string declaration_of(const DeclaredPort& port) {
  std::string text;
  for (const auto& [size, symbol] : port.dimensions) {
    text += text.empty() ? "" : ", ";
    text += size >= 0 ? std::to_string(size) : symbol.empty() ? "?" : symbol;
  }
  return "[" + text + "]";
}

bool fits_declaration(const Shape& shape, const DeclaredPort& port) {
  const auto is_allowed = [](int64_t size, const Dimension& declared) {
    return size > 0 && (declared.size < 0 || declared.size == size);
  };
  return std::equal(shape.begin(), shape.end(), port.dimensions.begin(), port.dimensions.end(),
                    is_allowed);
}

// Pictures have padded rows, other images are in blocks of channels, and the rest is as it is.
NativeForm native_form_of(const Tensor& tensor, bool is_input) {
  constexpr int64_t kBlockBytes = 16;  // As on RK3588.
  if (!is_image(tensor.shape) || size_of(tensor.type()) > size_of(DataType::kFloat32)) {
    return {tensor.shape, false, tensor.byte_size()};
  }
  const int64_t element_size = size_of(tensor.type());
  const int64_t lanes = kBlockBytes / element_size;
  const int64_t samples = tensor.shape[kBatchAxis];
  const int64_t channels = tensor.shape[kChannelAxis];
  const int64_t rows = tensor.shape[kRowAxis];
  const int64_t columns = tensor.shape[kColumnAxis];
  if (is_input && is_picture(tensor.shape)) {
    return {{samples, 1, rows, columns, channels},
            false,
            samples * rows * round_up(columns, lanes) * channels * element_size};
  }
  const int64_t blocks = divide_up(channels, lanes);
  return {{samples, blocks, rows, columns, lanes},
          false,
          samples * blocks * padded_surface(rows * columns) * kBlockBytes};
}

Result<Port> add_port(const DeclaredPort& declared, Shape shape, Graph& graph) {
  if (shape.size() > kMaxRank || !is_within(shape, limits::kMostElements) ||
      element_count(shape) == 0) {
    return Status::invalid_argument("'{}' has the shape {}, which is empty or too large",
                                    declared.name, to_string(shape));
  }
  Tensor& tensor = graph.tensors.emplace_back();
  tensor.name = declared.name;
  tensor.shape = std::move(shape);
  tensor.encoding.type = declared.type;
  return Port{static_cast<TensorId>(graph.tensors.size() - 1), declared.type, {}, {}};
}

}  // namespace

std::string to_string(const InputShapes& shapes) {
  std::string text;
  for (const Shape& shape : shapes) {
    text += (text.empty() ? "" : " and ") + to_string(shape);
  }
  return text;
}

bool DeclaredPort::has_free_axis() const {
  return std::any_of(dimensions.begin(), dimensions.end(),
                     [](const Dimension& dimension) { return dimension.size < 0; });
}

bool DeclaredPorts::has_free_input() const {
  return std::any_of(inputs.begin(), inputs.end(),
                     [](const DeclaredPort& input) { return input.has_free_axis(); });
}

Status DeclaredPorts::check(const InputShapes& shapes) const {
  if (shapes.size() != inputs.size()) {
    return Status::invalid_argument("the model has {} inputs, but {} shapes were given",
                                    inputs.size(), shapes.size());
  }
  for (size_t index = 0; index < shapes.size(); ++index) {
    if (!fits_declaration(shapes[index], inputs[index])) {
      return Status::unsupported("input '{}' takes the shape {}, in the model's order, and not {}",
                                 inputs[index].name, declaration_of(inputs[index]),
                                 to_string(shapes[index]));
    }
  }
  return Status::ok();
}

Status DeclaredPorts::check_output_symbols() const {
  std::set<std::string_view> known;
  for (const DeclaredPort& input : inputs) {
    for (const Dimension& dimension : input.dimensions) {
      known.insert(dimension.symbol);
    }
  }
  for (const DeclaredPort& output : outputs) {
    for (const auto& [size, symbol] : output.dimensions) {
      if (size < 0 && (symbol.empty() || known.count(symbol) == 0)) {
        return Status::invalid_argument(
            "output '{}' is {}; give each free axis the symbol of an input's axis", output.name,
            declaration_of(output));
      }
    }
  }
  return Status::ok();
}

Result<Graph> DeclaredPorts::as_graph(const InputShapes& shapes) const {
  std::map<std::string_view, int64_t> sizes;
  const auto shape_of = [&](const DeclaredPort& port) {
    Shape shape;
    for (const auto& [size, symbol] : port.dimensions) {
      shape.push_back(size >= 0 ? size : sizes.count(symbol) > 0 ? sizes[symbol] : 1);
    }
    return shape;
  };
  Graph graph;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Shape shape = shapes.empty() ? shape_of(inputs[index]) : shapes[index];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::string& symbol = inputs[index].dimensions[axis].symbol; !symbol.empty()) {
        sizes[symbol] = shape[axis];
      }
    }
    ASSIGN_OR_RETURN(graph.inputs.emplace_back(), add_port(inputs[index], shape, graph));
  }
  for (const DeclaredPort& output : outputs) {
    ASSIGN_OR_RETURN(graph.outputs.emplace_back(), add_port(output, shape_of(output), graph));
  }
  add_native_forms(graph);
  return graph;
}

void add_native_forms(Graph& graph) {
  for (const Port& port : graph.outputs) {
    graph.tensors[port.tensor].native = native_form_of(graph.tensors[port.tensor], false);
  }
  for (const Port& port : graph.inputs) {
    graph.tensors[port.tensor].native = native_form_of(graph.tensors[port.tensor], true);
  }
}

}  // namespace outcrop
