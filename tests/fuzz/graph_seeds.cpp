#include "base/text.h"
#include "fuzz/seeds.h"
#include "model/onnx/read_model.h"
#include "support/model_writer.h"
#include "support/random.h"

namespace outcrop::fuzz {
namespace {

using test::ModelWriter;
using test::TensorSpec;

// Its reals are stored as `reals` says.
std::vector<uint8_t> as_rknn(const Graph& graph, Encoding reals) {
  ModelWriter writer;
  std::map<TensorId, int> indices = {{kNoTensor, 0}};
  const auto spec_of = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    const bool is_real = is_float(tensor.type()) && !tensor.is_constant;
    return TensorSpec{tensor.shape, is_real ? reals : tensor.encoding};
  };
  for (const Port& port : graph.inputs) {
    indices[port.tensor] = writer.input(spec_of(port.tensor));
  }
  for (const Node& node : graph.nodes) {
    std::vector<int32_t> operands;
    for (const TensorId id : node.inputs) {
      if (indices.count(id) == 0) {
        indices[id] = writer.constant(spec_of(id), graph.tensors[id].stored_values());
      }
      operands.push_back(indices[id]);
    }
    std::vector<TensorSpec> results;
    std::transform(node.outputs.begin(), node.outputs.end(), std::back_inserter(results), spec_of);
    nlohmann::json attributes;
    for (const auto& [name, value] : node.attributes.all()) {
      attributes[name] = value.visit([](const auto& list) { return nlohmann::json(list); });
    }
    int index = writer.node(node.op, operands, results, attributes);
    writer.nodes.back().is_for_npu = false;
    for (const TensorId id : node.outputs) {
      indices[id] = index++;
    }
  }
  for (const Port& port : graph.outputs) {
    writer.output(indices[port.tensor]);
  }
  return writer.finish();
}

std::vector<uint8_t> convolution(const std::string& op, bool is_depthwise, Encoding encoding) {
  constexpr int64_t kChannels = 4;
  const bool is_transposed = starts_with(op, "ConvTranspose");
  const TensorSpec image = {{1, kChannels, 4, 4}, encoding};
  const TensorSpec result = {{1, kChannels, is_transposed ? 7 : 4, 4}, encoding};
  test::Random random(0);
  ModelWriter writer;
  test::ConvolutionSpec spec;
  spec.op = op;
  spec.is_depthwise = is_depthwise;
  spec.window = {{3, is_transposed ? 2 : 1, 1, 1}, {is_depthwise ? 3 : 1, 1, 1, 0}};
  spec.window.columns.pad = spec.window.columns.kernel / 2;
  spec.weights = random.reals(kChannels * kChannels * 3, -1, 1);
  spec.bias = random.reals(kChannels, -1, 1);
  const int input = writer.input(image, {1, 2, 3, 4}, {60, 60, 60, 60});
  spec.addend = op.find("Add") != std::string::npos ? input : 0;
  writer.output(writer.convolution(input, spec, result));
  return writer.finish();
}

std::vector<uint8_t> vendor_operators(Encoding encoding) {
  const TensorSpec square = {{1, 4, 1, 4}, encoding};
  ModelWriter writer;
  writer.batch_size = 2;
  int x = writer.input(square);
  x = writer.node("exNorm", {x}, {square}, {{"axes", {1}}, {"mode", "layer"}, {"eps", 0.1}});
  x = writer.node("exMatMul", {x, x, x}, {square}, {{"c_type", "mul"}});
  x = writer.node("exSDPAttention", {x, x, x}, {square}, {{"scale", 0.5}});
  x = writer.node("AddRelu", {x, x}, {square});
  for (const char* op : {"exSwish", "exSoftmax13", "exDataConvert"}) {
    x = writer.node(op, {x}, {square});
  }
  writer.output(x);
  return writer.finish();
}

}  // namespace

Seeds graph_seeds(const Seeds& onnx_files) {
  const Encoding encodings[] = {test::int8_range(-2, 2), test::kFloat16};
  Seeds seeds;
  for (const auto& [name, bytes] : onnx_files) {
    if (!ends_with(name, "_folded") && !ends_with(name, "_late")) {
      const Bytes file(bytes.data(), static_cast<int64_t>(bytes.size()));
      const ModelFile model = onnx::read_model(AlignedBuffer::copy_of(file)).value();
      if (!model.info.awaits_shapes) {
        seeds[name] = as_rknn(model.graph, encodings[seeds.size() % 2]);
      }
    }
  }
  for (const Encoding encoding : encodings) {
    const std::string type(name_of(encoding.type));
    seeds["vendor_" + type] = vendor_operators(encoding);
    for (const char* op : {"ConvClip", "ConvLeakyReluAdd", "ConvSigmoid", "ConvTranspose"}) {
      seeds[fmt::format("{}_{}", op, type)] = convolution(op, false, encoding);
    }
    seeds["depthwise_" + type] = convolution("ConvRelu", true, encoding);
  }
  return seeds;
}

}  // namespace outcrop::fuzz
