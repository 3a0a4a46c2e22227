#include "gpu/rig.h"

#include <cmath>
#include <cstring>

#include "emulator/emulator.h"
#include "onnx/network.h"

namespace outcrop::test {

void must(const Status& status) {
  if (!status.is_ok()) {
    throw std::runtime_error(status.message());
  }
}

const std::shared_ptr<opencl::Device>& shared_device() {
  static const std::shared_ptr<opencl::Device> device = must(opencl::Device::open_default());
  return device;
}

const Backend& on_opencl(bool allows_float16) {
  static const gpu::Gpu exact(shared_device());
  static const gpu::Gpu relaxed(shared_device(), {true, ""});
  return allows_float16 ? relaxed : exact;
}

const Backend& on_emulator() {
  static const emulator::Emulator backend(
      {must(Cpu::from_environment()).kernels, ThreadPool::shared(1)});
  return backend;
}

std::vector<uint8_t> chain_of_layers(const Shape& image, int count) {
  const Shape filter = {image[kChannelAxis], image[kChannelAxis], 1, 1};
  Network network;
  std::string x = network.input(image);
  for (int layer = 0; layer < count; ++layer) {
    x = network.node("Sigmoid", {network.node("Conv", {x, network.weights(filter)})});
  }
  network.output(x);
  return network.finish();
}

ModelFile read_model(const std::vector<uint8_t>& bytes) {
  return must(
      read_model_file(AlignedBuffer::copy_of({bytes.data(), static_cast<int64_t>(bytes.size())})));
}

Stored reordered(const Stored& bytes, const Tensor& tensor, Layout from, Layout to) {
  const Strides source = strides_of(tensor.shape, from);
  const Strides target = strides_of(tensor.shape, to);
  const int64_t size = size_of(tensor.type());
  Stored result(bytes.size());
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
    int64_t place = 0;
    for (size_t axis = 0; axis < source.size(); ++axis) {
      place += i / source[axis] % tensor.shape[axis] * target[axis];
    }
    std::memcpy(&result[place * size], &bytes[i * size], size);
  }
  return result;
}

Tensors random_tensors(const Graph& graph, const std::vector<TensorId>& ids, Random& random,
                       double reach) {
  Tensors tensors(graph.tensors.size());
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    const int64_t count = tensor.count();
    tensors[id] =
        is_float(tensor.type()) ? Stored(tensor.byte_size()) : random.bytes(tensor.byte_size());
    for (int64_t i = 0; is_float(tensor.type()) && i < count; ++i) {
      store_element(tensor.type(), tensors[id].data(), i, random.real(-reach, reach));
    }
  }
  return tensors;
}

Tensors random_inputs(const Graph& graph, Random& random) {
  std::vector<TensorId> ids;
  ids.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) {
    ids.push_back(port.tensor);
  }
  return random_tensors(graph, ids, random);
}

TensorAddresses addresses_for(const Graph& graph, const GraphPart& part, Tensors& tensors) {
  for (const TensorId id : part.outputs) {
    tensors[id].assign(graph.tensors[id].byte_size(), 0);
  }
  TensorAddresses addresses;
  for (Stored& tensor : tensors) {
    addresses.push_back(tensor.data());
  }
  return addresses;
}

Tensors run_part(const Graph& graph, const GraphPart& part, const Backend& backend,
                 Tensors tensors) {
  const auto segment = must(backend.prepare(graph, part));
  must(must(segment->instantiate())->run(addresses_for(graph, part, tensors), {}, nullptr));
  return tensors;
}

Tensors run_graph(const Graph& graph, const Runners& backends, Tensors tensors) {
  for (const auto& [runner, part] : must(partition(graph, backends))) {
    tensors = run_part(graph, part, dynamic_cast<const Backend&>(*runner), std::move(tensors));
  }
  return tensors;
}

GraphPart whole(const Graph& graph) { return must(partition(graph, {&on_opencl()})).at(0).part; }

std::vector<double> reals_of(const Stored& bytes, const Tensor& tensor) {
  Tensor copy = tensor;
  copy.data = bytes;
  return copy.real_values();
}

double largest_error(const Stored& actual, const Stored& expected, const Tensor& tensor) {
  if (actual.empty() || actual.size() != expected.size()) {
    return HUGE_VAL;
  }
  double largest = 0;
  for (int64_t i = 0, count = actual == expected ? 0 : tensor.count(); i < count; ++i) {
    const double ours = load_element(tensor.type(), actual.data(), i);
    const double theirs = load_element(tensor.type(), expected.data(), i);
    if (ours != theirs && !(std::isnan(ours) && std::isnan(theirs))) {
      const double unit = is_float(tensor.type()) ? std::max(1.0, std::abs(theirs)) : 1;
      const double error = std::abs(ours - theirs) / unit;
      largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
    }
  }
  return largest;
}

void check_against_emulator(const std::vector<uint8_t>& model, double tolerance,
                            bool allows_float16) {
  const ModelFile file = read_model(model);
  const Graph& graph = file.graph;
  Random random(1);
  const Tensors inputs = random_inputs(graph, random);
  const Tensors expected = run_graph(graph, {&on_emulator()}, inputs);
  const Tensors actual = run_graph(graph, {&on_opencl(allows_float16)}, inputs);
  for (const Port& port : graph.outputs) {
    const Tensor& tensor = graph.tensors[port.tensor];
    CAPTURE(tensor.name, tensor.shape);
    CHECK(largest_error(actual[port.tensor], expected[port.tensor], tensor) <= tolerance);
  }
}

}  // namespace outcrop::test
