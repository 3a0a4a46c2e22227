#pragma once

#include <memory>
#include <vector>

#include "llm/matmul.h"
#include "llm/tensor.h"

namespace example {

// Tensors that take the same input, each with a row for each output. As one product they cost one
// job, and their outputs follow one another.
class StackedTensors {
 public:
  explicit StackedTensors(std::vector<Tensor> parts);

  const std::vector<Tensor>& parts() const { return parts_; }
  size_t inputs() const { return parts_.front().columns; }
  size_t outputs() const;
  bool is_quantised() const;

  // What a WeightMatrix of them takes, and reads in each product.
  uint64_t packed_bytes() const;

 private:
  std::vector<Tensor> parts_;
};

// A linear layer without bias, on the matmul API. Quantised tensors become int8 with a scale for
// each output, and all others float16. It keeps nothing of the file, and must go before `device`.
// Matrices of one device are for one thread at a time.
class WeightMatrix {
 public:
  // `batches` lists, in rising order, the numbers of rows to which inputs are padded.
  WeightMatrix(MatmulDevice& device, const StackedTensors& tensors,
               const std::vector<size_t>& batches);

  // `input` is whole rows, no more than the largest batch. `output` gets a row for each.
  void multiply(const std::vector<float>& input, std::vector<float>& output);

 private:
  void multiply_half(const float* input, size_t rows, float* output);
  void multiply_int8(const float* input, size_t rows, float* output);

  size_t inputs_;
  size_t outputs_;
  std::unique_ptr<Matmul> matmul_;
  rknn_tensor_mem a_{};
  rknn_tensor_mem b_{};
  rknn_tensor_mem c_{};
  std::vector<float> output_scales_;  // Empty for float16.
  std::vector<float> row_scales_;
};

}  // namespace example
