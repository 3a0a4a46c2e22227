#pragma once

#include <map>
#include <memory>
#include <vector>

#include "text/network/weight_matrix.h"

namespace outcrop::text {

// One decoder's side of the products: a context for each shape, and one A and C for them all.
class Multiplier {
 public:
  // `matrices` are all that it will multiply, packed into `weights`, which must outlive it.
  Multiplier(const WeightMemory& weights, const std::vector<const WeightMatrix*>& matrices);

  // Adds each row of `input`, times the matrix, to that row of `sums`.
  void add_product(const WeightMatrix& matrix, const float* input, size_t rows, float* sums);

  // In rknn_matmul_run, so far.
  double seconds() const { return seconds_; }

 private:
  void add_context(const WeightBlock& block);
  float write_row(const WeightBlock& block, const float* input, size_t row);
  void add_row(const WeightBlock& block, size_t row, float* sums) const;

  const WeightMemory& weights_;
  std::unique_ptr<DeviceBuffer> a_;
  std::unique_ptr<DeviceBuffer> c_;
  std::map<ProductShape, Matmul> contexts_;
  std::vector<float> padded_row_;
  std::vector<float> row_scales_;
  double seconds_ = 0;
};

}  // namespace outcrop::text
