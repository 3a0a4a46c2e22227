#include "llm/weight_matrix.h"

#include <algorithm>
#include <stdexcept>

#include "llm/half.h"

namespace example {
namespace {

size_t padded(size_t length) {
  return (length + kTileMultiple - 1) / kTileMultiple * kTileMultiple;
}

// Compares bits, which order as the magnitudes do: that vectorises, and a NaN wins.
float largest_magnitude(const float* values, size_t count) {
  int32_t largest = 0;
  for (size_t index = 0; index < count; ++index) {
    largest = std::max(largest, load<int32_t>(values + index) & INT32_MAX);
  }
  return load<float>(&largest);
}

// Returns the scale. If a value is not finite, neither is the scale, and the results show it.
float quantise(const float* values, size_t count, int8_t* levels) {
  const float scale = largest_magnitude(values, count) / INT8_MAX;
  if (!std::isnormal(scale)) {
    std::fill_n(levels, count, 0);
    return scale;
  }
  const float inverse = 1 / scale;
  for (size_t index = 0; index < count; ++index) {
    const float level = values[index] * inverse;
    levels[index] = static_cast<int8_t>(level + std::copysign(0.5F, level));
  }
  return scale;
}

// The padded [K, N] matrix whose columns are the tensors' rows, as `read_row` converts them.
template <typename T, typename ReadRow>
std::vector<T> transpose(const StackedTensors& tensors, const ReadRow& read_row) {
  // A strip of rows at a time, so that each write to the matrix fills a cache line.
  constexpr size_t kStripRows = 64;
  const size_t inputs = tensors.inputs();
  const size_t stride = padded(tensors.outputs());
  std::vector<T> matrix(padded(inputs) * stride);
  // Rows that lie a power of two apart would push each other out of the cache.
  const size_t strip_stride = inputs + kStripRows;
  std::vector<T> strip(kStripRows * strip_stride);
  T* corner = matrix.data();
  for (const Tensor& tensor : tensors.parts()) {
    for (size_t first = 0; first < tensor.rows; first += kStripRows) {
      const size_t rows = std::min(kStripRows, tensor.rows - first);
      const T* source = strip.data();
      for (size_t row = 0; row < rows; ++row) {
        read_row(tensor, first + row, &strip[row * strip_stride]);
      }
      for (size_t input = 0; input < inputs; ++input) {
        for (size_t row = 0; row < rows; ++row) {
          corner[input * stride + row] = source[row * strip_stride + input];
        }
      }
      corner += rows;
    }
  }
  return matrix;
}

std::vector<uint16_t> half_matrix(const StackedTensors& tensors) {
  return transpose<uint16_t>(tensors, [](const Tensor& tensor, size_t row, uint16_t* values) {
    tensor.read_row_as_half(row, values);
  });
}

std::vector<int8_t> int8_matrix(const StackedTensors& tensors, std::vector<float>& scales) {
  std::vector<float> values(tensors.inputs());
  return transpose<int8_t>(tensors, [&](const Tensor& tensor, size_t row, int8_t* levels) {
    tensor.read_row(row, values.data());
    scales.push_back(quantise(values.data(), values.size(), levels));
  });
}

}  // namespace

StackedTensors::StackedTensors(std::vector<Tensor> parts) : parts_(std::move(parts)) {
  constexpr uint64_t kLargestBuffer = 1U << 30;
  if (packed_bytes() >= kLargestBuffer) {
    throw std::runtime_error("a matrix of " + std::to_string(outputs()) + " by " +
                             std::to_string(inputs()) + " is too large: each must be under 1 GiB");
  }
}

size_t StackedTensors::outputs() const {
  size_t outputs = 0;
  for (const Tensor& part : parts_) {
    outputs += part.rows;
  }
  return outputs;
}

bool StackedTensors::is_quantised() const {
  return std::all_of(parts_.begin(), parts_.end(),
                     [](const Tensor& part) { return part.encoding->is_quantised(); });
}

uint64_t StackedTensors::packed_bytes() const {
  const uint64_t value_bytes = is_quantised() ? sizeof(int8_t) : sizeof(uint16_t);
  return value_bytes * padded(inputs()) * padded(outputs());
}

WeightMatrix::WeightMatrix(MatmulDevice& device, const StackedTensors& tensors,
                           const std::vector<size_t>& batches)
    : inputs_(tensors.inputs()), outputs_(tensors.outputs()) {
  const rknn_matmul_type type =
      tensors.is_quantised() ? RKNN_INT8_MM_INT8_TO_INT32 : RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32;
  matmul_ = std::make_unique<Matmul>(type, batches, padded(inputs_), padded(outputs_));
  device.use_all_cores(*matmul_);
  a_ = device.scratch(matmul_->largest().A);
  b_ = device.take_weights(matmul_->largest().B.size);
  c_ = device.scratch(matmul_->largest().C);
  if (tensors.is_quantised()) {
    matmul_->pack(int8_matrix(tensors, output_scales_).data(), b_);
  } else {
    matmul_->pack(half_matrix(tensors).data(), b_);
  }
}

void WeightMatrix::multiply(const std::vector<float>& input, std::vector<float>& output) {
  const size_t rows = input.size() / inputs_;
  if (rows > matmul_->largest().A.dims[0]) {
    throw std::length_error("a product was given more rows than its largest batch");
  }
  output.resize(rows * outputs_);
  if (output_scales_.empty()) {
    multiply_half(input.data(), rows, output.data());
  } else {
    multiply_int8(input.data(), rows, output.data());
  }
}

void WeightMatrix::multiply_half(const float* input, size_t rows, float* output) {
  for (size_t row = 0; row < rows; ++row, input += inputs_) {
    uint16_t* halves = static_cast<uint16_t*>(data_of(a_)) + row * padded(inputs_);
    std::transform(input, input + inputs_, halves, float_to_half);
    // B is zero there, but what another product left in A could be a NaN.
    std::fill(halves + inputs_, halves + padded(inputs_), 0);
  }
  matmul_->run(rows, a_, b_, c_);
  for (size_t row = 0; row < rows; ++row, output += outputs_) {
    std::copy_n(static_cast<const float*>(data_of(c_)) + row * padded(outputs_), outputs_, output);
  }
}

void WeightMatrix::multiply_int8(const float* input, size_t rows, float* output) {
  row_scales_.resize(rows);
  for (size_t row = 0; row < rows; ++row, input += inputs_) {
    int8_t* levels = static_cast<int8_t*>(data_of(a_)) + row * padded(inputs_);
    row_scales_[row] = quantise(input, inputs_, levels);
  }
  matmul_->run(rows, a_, b_, c_);
  for (size_t row = 0; row < rows; ++row, output += outputs_) {
    const int32_t* sums = static_cast<const int32_t*>(data_of(c_)) + row * padded(outputs_);
    const float row_scale = row_scales_[row];
    for (size_t column = 0; column < outputs_; ++column) {
      output[column] = static_cast<float>(sums[column]) * row_scale * output_scales_[column];
    }
  }
}

}  // namespace example
