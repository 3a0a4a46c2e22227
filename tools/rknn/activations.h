// Every tensor of a network for one sample, for comparisons layer by layer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model.h"
#include "rknn/inputs.h"

namespace outcrop::tool {

// Real values, row-major.
using Values = std::vector<double>;

// For the emulator, whatever RKNN_BACKEND says.
Result<std::shared_ptr<const Model>> load_for_emulator(const std::string& path);

// A part for each node of the file. That is one of the graph, or a chain of them.
std::vector<GraphPart> layers_of(const ModelFile& file);

// Its node's name, or for a node without one its result's.
std::string layer_name(const Graph& graph, const GraphPart& layer);

// The first sample of each input, as the network sees it: after mean and std.
std::vector<Values> normalize(const Model& model, const std::vector<Input>& inputs);

// `stored` is dense and channels-last.
Values real_values(const Tensor& tensor, const uint8_t* stored);

class Activations {
 public:
  // Runs the layers one by one. It borrows `model`.
  static Result<Activations> compute(const Model& model, const std::vector<Values>& inputs);

  const Model& model() const { return *model_; }
  // Null for constants, and inside chains.
  const TensorAddresses& addresses() const { return addresses_; }
  Values values_of(TensorId tensor) const;

 private:
  explicit Activations(const Model& model);

  uint8_t* allocate(TensorId tensor);

  const Model* model_;
  std::vector<AlignedBuffer> buffers_;
  TensorAddresses addresses_;
};

}  // namespace outcrop::tool
