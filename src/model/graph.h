// A network as plain data, whatever file it came from. It holds no register.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/activation.h"
#include "base/data_type.h"
#include "base/shape.h"
#include "base/shared_bytes.h"
#include "base/status.h"
#include "model/attributes.h"
#include "model/kernel_source.h"
#include "model/native_form.h"
#include "model/window.h"

namespace outcrop {

// An index into Graph::tensors.
using TensorId = int;
inline constexpr TensorId kNoTensor = -1;

struct Tensor {
  std::string name;
  Shape shape;
  Encoding encoding;
  NativeForm native;
  bool is_constant = false;
  SharedBytes data;  // A constant's stored elements, row-major.
  // For float weights that were dequantised: their scale, or that of each output channel. It is
  // only a hint, with which a backend may find the integers again.
  std::vector<float> steps;
  // False behind a node of an ONNX file whose results the reader cannot tell.
  bool is_shape_known = true;

  DataType type() const { return encoding.type; }
  int64_t count() const { return element_count(shape); }
  int64_t byte_size() const { return count() * size_of(type()); }

  // A constant's elements.
  std::vector<double> stored_values() const;
  std::vector<double> real_values() const;
  std::vector<int64_t> integers() const;
};

// The sum for an output channel is that of stored input times weight, over the window. Padding
// counts as the input's zero point. Node::function makes a real value of the sum.
//
// A transposed convolution is the ordinary one over an input with stride - 1 zero points between
// its neighbours. Its window has ONNX's strides and pads, and its kernels are flipped already.
struct Convolution {
  Window window;
  bool is_depthwise = false;
  bool is_transposed = false;
  // With one input channel if depthwise. Decoded on demand, since an NPU reads them as the file has
  // them.
  std::function<Result<KernelSource>()> open_weights;

  // All kernels, one after another.
  Result<std::vector<float>> read_weights() const;
};

// The operators that the reader makes. All others have the name that the file gives them.
// With Node::convolution the operands are the input and maybe an addend. Without, they are ONNX's.
inline constexpr std::string_view kConvolutionOp = "Conv";
inline constexpr std::string_view kChannelFunctionOp = "ChannelFunction";

struct Graph;

struct Node {
  std::string op;
  std::string source_op;  // As in the file, such as "ConvAddRelu".
  std::string name;
  bool is_for_npu = false;  // Where the vendor's runtime runs it.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  Attributes attributes;

  // Of the stored input for kChannelFunctionOp, of the sums for kConvolutionOp. Other operators
  // have only its final bounds, which are how a fused Relu shows.
  ChannelFunction function;
  std::optional<Convolution> convolution;
  // The branches of an If, or the body of a Loop.
  std::vector<std::shared_ptr<const Graph>> bodies;

  // Why the reader could not make a plain node of this one. That is fatal only to a backend that
  // needs the plain node.
  Status problem = Status::ok();
};

// An input or output of the graph.
struct Port {
  TensorId tensor = kNoTensor;
  // What the API reports. Old toolkits name the source model's type, not the tensor's.
  DataType reported_type = DataType::kFloat32;
  // For an input: real = (x - mean[c]) / deviation[c], along axis 1. Both may be empty.
  std::vector<float> mean;
  std::vector<float> deviation;
};

// The nodes are in execution order. Each tensor is a constant, an input, or one node's output.
struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// Such as "node 'conv1' (ConvRelu)", for a message.
std::string describe(const Node& node);

}  // namespace outcrop
