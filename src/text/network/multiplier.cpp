#include "text/network/multiplier.h"

#include <algorithm>

#include "text/base/error.h"
#include "text/base/stopwatch.h"
#include "text/kernels/kernels.h"

namespace outcrop::text {

Multiplier::Multiplier(const WeightMemory& weights,
                       const std::vector<const WeightMatrix*>& matrices)
    : weights_(weights) {
  size_t a_bytes = 0;
  size_t c_bytes = 0;
  for (const WeightMatrix* matrix : matrices) {
    for (const WeightBlock& block : matrix->blocks()) {
      add_context(block);
      a_bytes = std::max(a_bytes, block.shape.a_bytes());
      c_bytes = std::max(c_bytes, block.shape.c_bytes());
    }
  }
  if (npu_cores() > 1) {
    for (const auto& [shape, context] : contexts_) {
      check(rknn_matmul_set_core_mask(context.handle(), RKNN_NPU_CORE_ALL),
            "rknn_matmul_set_core_mask");
    }
  }
  a_ = std::make_unique<DeviceBuffer>(a_bytes, RKNN_FLAG_MEMORY_CACHEABLE);
  c_ = std::make_unique<DeviceBuffer>(c_bytes, RKNN_FLAG_MEMORY_CACHEABLE);
}

void Multiplier::add_context(const WeightBlock& block) {
  const Matmul& context = contexts_.try_emplace(block.shape, block.shape).first->second;
  if (context.tile().columns != block.tile.columns || context.tile().depth != block.tile.depth) {
    refuse_argument("the weights were packed for another RKNN_SOC; load the model again");
  }
}

void Multiplier::add_product(const WeightMatrix& matrix, const float* input, size_t rows,
                             float* sums) {
  row_scales_.resize(rows);
  for (const WeightBlock& block : matrix.blocks()) {
    for (size_t row = 0; row < rows; ++row) {
      row_scales_[row] = write_row(block, input + row * matrix.inputs() + block.inputs.first, row);
    }
    Matmul& context = contexts_.at(block.shape);
    context.bind(rows, a_->memory(), weights_.at(block.place), c_->memory());
    const Stopwatch stopwatch;
    context.run();
    seconds_ += stopwatch.seconds();
    for (size_t row = 0; row < rows; ++row) {
      add_row(block, row, sums + row * matrix.outputs() + block.outputs.first);
    }
  }
}

// Into A. The result is the row's scale.
float Multiplier::write_row(const WeightBlock& block, const float* input, size_t row) {
  const size_t k = block.shape.k;
  padded_row_.assign(input, input + block.inputs.count);
  padded_row_.resize(k);
  if (block.shape.precision == Precision::kInt8) {
    return quantise_row(padded_row_.data(), k, data_of<int8_t>(a_->memory()) + row * k).step;
  }
  // Some models have activations beyond float16's range.
  constexpr float kSafeHalf = 32768;
  const float scale =
      std::max(kernels().largest_magnitude(padded_row_.data(), k) / kSafeHalf, 1.0F);
  kernels().to_half(padded_row_.data(), k, 1 / scale, data_of<uint16_t>(a_->memory()) + row * k);
  return scale;
}

// From C.
void Multiplier::add_row(const WeightBlock& block, size_t row, float* sums) const {
  const size_t first = row * block.shape.n;
  if (block.shape.precision == Precision::kInt8) {
    kernels().add_dequantised(data_of<int32_t>(c_->memory()) + first, block.scales.data(),
                              block.outputs.count, row_scales_[row], sums);
  } else {
    kernels().add_scaled(data_of<float>(c_->memory()) + first, block.outputs.count,
                         row_scales_[row], sums);
  }
}

}  // namespace outcrop::text
