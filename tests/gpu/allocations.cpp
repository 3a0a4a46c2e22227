// A driver takes memory from malloc for each command, so this counts operator new alone. A
// sanitizer has one of its own.
#include <cstdlib>
#include <new>

#include "gpu/rig.h"
#include "onnx/network.h"

namespace {
thread_local int64_t allocation_count = 0;
}

void* operator new(size_t size) {
  ++allocation_count;
  if (void* memory = std::malloc(size)) {
    return memory;
  }
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace outcrop::test {

TEST_CASE("a run on OpenCL allocates nothing") {
  Network network;
  const std::string x = network.node("MatMul", {network.input({3, 5}), network.weights({5, 4})});
  network.output(network.node("Softmax", {x}));
  const ModelFile file = read_model(network.finish());
  const GraphPart part = whole(file.graph);
  const auto segment = must(on_opencl().prepare(file.graph, part));
  const auto instance = must(segment->instantiate());
  Random random(1);
  Tensors tensors = random_inputs(file.graph, random);
  const TensorAddresses addresses = addresses_for(file.graph, part, tensors);
  must(instance->run(addresses, {}, nullptr));

  const int64_t before = allocation_count;
  must(instance->run(addresses, {}, nullptr));
  const int64_t after = allocation_count;
  CHECK(before > 0);
  CHECK(after == before);
}

}  // namespace outcrop::test
