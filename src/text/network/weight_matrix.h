#pragma once

#include <vector>

#include "text/gguf/tensor.h"
#include "text/network/weight_memory.h"

namespace outcrop::text {

struct Range {
  size_t first;
  size_t count;
};

// The part of a matrix that one call of the matmul API multiplies.
struct WeightBlock {
  Range inputs;
  Range outputs;
  ProductShape shape;
  WeightMemory::Place place;

  // These come with packing.
  Tile tile;
  std::vector<float> scales;  // For int8, one for each output.
};

// One or more linear layers with the same input, as one matrix: Q, K and V, say.
class WeightMatrix {
 public:
  // Each tensor has a row for each output, and its file must outlive this. The matrix is int8 if
  // all tensors are quantised and `narrowest` allows it. This only plans, and reserves `memory`.
  WeightMatrix(std::vector<Tensor> tensors, Precision narrowest, size_t most_rows,
               WeightMemory& memory);

  // Converts the weights into their places, once `memory` is allocated.
  void pack(const WeightMemory& memory);

  size_t inputs() const { return tensors_.front().columns; }
  size_t outputs() const { return outputs_; }
  const std::vector<WeightBlock>& blocks() const { return blocks_; }

 private:
  void pack_outputs(WeightBlock& block, Range outputs, char* target) const;
  void convert_output(WeightBlock& block, size_t output, float* values, void* converted) const;

  std::vector<Tensor> tensors_;
  size_t outputs_ = 0;
  std::vector<WeightBlock> blocks_;
};

// What `quantise_row` made of a row.
struct RowScale {
  float step;    // Of a level. Not finite if some value was not, so that the results show it.
  float mixing;  // By which the product of two such rows is too large.
};

// Mixes `values` in place, and rounds them. Weights and activations must both go through this.
RowScale quantise_row(float* values, size_t count, int8_t* levels);

}  // namespace outcrop::text
