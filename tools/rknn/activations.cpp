#include "rknn/activations.h"

#include "api/backends.h"
#include "emulator/emulator.h"
#include "rknn/npu_layers.h"

namespace outcrop::tool {
namespace {

// Where the element with a row-major index lies if the channels are last.
int64_t channels_last_index(const Shape& shape, int64_t index) {
  if (!is_image(shape)) {
    return index;
  }
  const int64_t channels = shape[kChannelAxis];
  const int64_t pixels = shape[kRowAxis] * shape[kColumnAxis];
  const int64_t plane = index / pixels;
  return (plane / channels * pixels + index % pixels) * channels + plane % channels;
}

void store(const Tensor& tensor, const Values& values, uint8_t* stored) {
  const Encoding encoding = tensor.encoding;
  for (int64_t index = 0; index < tensor.count(); ++index) {
    store_element(encoding.type, stored, channels_last_index(tensor.shape, index),
                  values[index] / encoding.scale + encoding.zero_point);
  }
}

Values normalize_one(const Endpoint& input, const Input& given) {
  const Tensor& tensor = input.tensor();
  const Port& port = input.port();
  const bool is_stored = given.array.type == tensor.type() && !is_float(tensor.type());
  Values values(tensor.count());
  for (int64_t index = 0; index < tensor.count(); ++index) {
    const double value = given.array.at(
        given.format == RKNN_TENSOR_NHWC ? channels_last_index(tensor.shape, index) : index);
    if (is_stored) {
      values[index] = (value - tensor.encoding.zero_point) * tensor.encoding.scale;
    } else if (port.mean.empty()) {
      values[index] = value;
    } else {
      const int64_t plane = tensor.count() / tensor.shape[kBatchAxis] / tensor.shape[kChannelAxis];
      const int64_t channel = index / plane % tensor.shape[kChannelAxis];
      values[index] = (value - port.mean[channel]) / port.deviation[channel];
    }
  }
  return values;
}

Status emulate(const Model& model, const GraphPart& layer, const TensorAddresses& addresses) {
  ASSIGN_OR_RETURN(const auto segment,
                   emulator::Emulator(model.cpu()).prepare(model.graph(), layer));
  ASSIGN_OR_RETURN(const auto instance, segment->instantiate());
  return instance->run(addresses, {}, nullptr);
}

}  // namespace

Result<std::shared_ptr<const Model>> load_for_emulator(const std::string& path) {
  ASSIGN_OR_RETURN(FileBytes bytes, read_model_bytes(path));
  ASSIGN_OR_RETURN(ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  return prepare_model(std::move(file), {soc, BackendKind::kEmulator});
}

std::vector<GraphPart> layers_of(const ModelFile& file) {
  const std::vector<Placement> whole = {{nullptr, isolate(file.graph, 0, file.graph.nodes.size())}};
  std::vector<GraphPart> layers;
  for (Placement& layer : split_into_layers(file.graph, file.origin.nodes, whole)) {
    layers.push_back(std::move(layer.part));
  }
  return layers;
}

std::string layer_name(const Graph& graph, const GraphPart& layer) {
  const std::string& name = graph.nodes[layer.first_node].name;
  return name.empty() && !layer.outputs.empty() ? graph.tensors[layer.outputs[0]].name : name;
}

std::vector<Values> normalize(const Model& model, const std::vector<Input>& inputs) {
  std::vector<Values> values;
  for (const Endpoint& input : model.inputs()) {
    values.push_back(normalize_one(input, inputs[input.index()]));
  }
  return values;
}

Values real_values(const Tensor& tensor, const uint8_t* stored) {
  const Encoding encoding = tensor.encoding;
  Values values(tensor.count());
  for (int64_t index = 0; index < static_cast<int64_t>(values.size()); ++index) {
    const double value =
        load_element(encoding.type, stored, channels_last_index(tensor.shape, index));
    values[index] = (value - encoding.zero_point) * encoding.scale;
  }
  return values;
}

Activations::Activations(const Model& model)
    : model_(&model), addresses_(model.graph().tensors.size()) {}

uint8_t* Activations::allocate(TensorId tensor) {
  addresses_[tensor] = buffers_.emplace_back(model_->graph().tensors[tensor].byte_size()).data();
  return addresses_[tensor];
}

Result<Activations> Activations::compute(const Model& model, const std::vector<Values>& inputs) {
  RETURN_IF_ERROR(model.runnable());
  Activations activations(model);
  for (const Endpoint& input : model.inputs()) {
    store(input.tensor(), inputs[input.index()], activations.allocate(input.port().tensor));
  }
  std::optional<NpuLayers> simulator;
  const std::vector<GraphPart> layers = layers_of(model.file());
  for (size_t number = 0; number < layers.size(); ++number) {
    for (const TensorId tensor : layers[number].outputs) {
      activations.allocate(tensor);
    }
    const bool is_simulated = model.is_accelerated(layers[number].first_node);
    if (is_simulated && !simulator) {
      ASSIGN_OR_RETURN(simulator, NpuLayers::on_simulator(model));
    }
    RETURN_IF_ERROR(is_simulated && simulator
                        ? simulator->run(number, activations.addresses_)
                        : emulate(model, layers[number], activations.addresses_));
  }
  return activations;
}

Values Activations::values_of(TensorId tensor) const {
  const Tensor& described = model_->graph().tensors[tensor];
  return described.is_constant ? described.real_values()
                               : real_values(described, addresses_[tensor]);
}

}  // namespace outcrop::tool
