// Runs graphs on OpenCL and on the emulator, below the C API. A failure throws.
#pragma once

#include <catch2/catch.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/partition.h"
#include "gpu/gpu.h"
#include "model/model_file.h"
#include "support/random.h"

namespace outcrop::test {

// For largest_error(), against the emulator.
inline constexpr double kFloatTolerance = 2e-5;
inline constexpr double kHalfTolerance = 4e-3;
inline constexpr double kOneStep = 1;

void must(const Status& status);

template <typename T>
T must(Result<T> result) {
  must(result.status());
  return std::move(result).value();
}

// They last as long as the process, and so do their programs.
const std::shared_ptr<opencl::Device>& shared_device();
const Backend& on_opencl(bool allows_float16 = false);
const Backend& on_emulator();

// An ONNX file of so many pairs of Conv and Sigmoid. Its result has the shape of its input.
std::vector<uint8_t> chain_of_layers(const Shape& image, int count);

ModelFile read_model(const std::vector<uint8_t>& bytes);

// Stored elements by TensorId, channels-last. Empty for a tensor that is not known.
using Stored = std::vector<uint8_t>;
using Tensors = std::vector<Stored>;

Stored reordered(const Stored& bytes, const Tensor& tensor, Layout from, Layout to);

// Floats from -reach to reach, and any bytes for other types.
Tensors random_tensors(const Graph& graph, const std::vector<TensorId>& ids, Random& random,
                       double reach = 1);
Tensors random_inputs(const Graph& graph, Random& random);

// Makes room for the part's outputs.
TensorAddresses addresses_for(const Graph& graph, const GraphPart& part, Tensors& tensors);

Tensors run_part(const Graph& graph, const GraphPart& part, const Backend& backend,
                 Tensors tensors);
// Each node goes to the first backend that supports it.
Tensors run_graph(const Graph& graph, const Runners& backends, Tensors tensors);

// The part that is the whole graph, if OpenCL supports all of it.
GraphPart whole(const Graph& graph);

std::vector<double> reals_of(const Stored& bytes, const Tensor& tensor);

// In steps for int8. For floats as a share of the larger of 1 and the expected value.
double largest_error(const Stored& actual, const Stored& expected, const Tensor& tensor);

// Checks every output of the graph, all on OpenCL, against the emulator on random inputs.
void check_against_emulator(const std::vector<uint8_t>& model, double tolerance,
                            bool allows_float16 = false);

}  // namespace outcrop::test
