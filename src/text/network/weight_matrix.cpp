#include "text/network/weight_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "text/base/mapped_file.h"
#include "text/base/parallel.h"
#include "text/kernels/kernels.h"

namespace outcrop::text {
namespace {

// Every SoC takes this K, and none cuts it into segments, which would change B's layout.
constexpr size_t kMostBlockInputs = 4096;
// With that, a block has at most 256 MiB.
constexpr size_t kMostBlockOutputs = 32768;
constexpr size_t kOutputsInTask = 256;

size_t divide_up(size_t count, size_t divisor) { return (count + divisor - 1) / divisor; }
size_t round_up(size_t count, size_t multiple) { return divide_up(count, multiple) * multiple; }

// Into as few ranges as may be, of about the same size. Each begins at a whole block of the file.
std::vector<Range> cut(size_t count, size_t most) {
  const size_t size = round_up(divide_up(count, divide_up(count, most)), kLongestBlock);
  std::vector<Range> ranges;
  for (size_t first = 0; first < count; first += size) {
    ranges.push_back({first, std::min(size, count - first)});
  }
  return ranges;
}

// Copies one column of B into its tiles.
void scatter(const WeightBlock& block, size_t column, const char* source, char* b) {
  const size_t column_bytes = block.shape.k * block.shape.value_bytes();
  const size_t run_bytes = block.tile.depth * block.shape.value_bytes();
  const size_t place = column % block.tile.columns;
  char* target = b + (column - place) * column_bytes + place * run_bytes;
  for (size_t done = 0; done < column_bytes; done += run_bytes) {
    std::memcpy(target + done * block.tile.columns, source + done, run_bytes);
  }
}

}  // namespace

RowScale quantise_row(float* values, size_t count, int8_t* levels) {
  const float mixing = kernels().mix(values, count);
  const float step = kernels().largest_magnitude(values, count) / INT8_MAX;
  kernels().to_int8(values, count, std::isnormal(step) ? 1 / step : 0, levels);
  return {step, mixing};
}

WeightMatrix::WeightMatrix(std::vector<Tensor> tensors, Precision narrowest, size_t most_rows,
                           WeightMemory& memory)
    : tensors_(std::move(tensors)) {
  Precision precision = narrowest;
  for (const Tensor& tensor : tensors_) {
    outputs_ += tensor.rows;
    precision = tensor.encoding->is_quantised() ? precision : Precision::kFloat16;
  }
  for (const Range outputs : cut(outputs_, kMostBlockOutputs)) {
    for (const Range inputs : cut(this->inputs(), kMostBlockInputs)) {
      const ProductShape shape = {precision, most_rows, round_up(inputs.count, kTileMultiple),
                                  round_up(outputs.count, kTileMultiple)};
      blocks_.push_back({inputs, outputs, shape, memory.reserve(shape.b_bytes()), {}, {}});
    }
  }
}

void WeightMatrix::pack(const WeightMemory& memory) {
  for (WeightBlock& block : blocks_) {
    const ProductShape& shape = block.shape;
    block.tile = Matmul({shape.precision, 1, shape.k, shape.n}).tile();
    block.scales.resize(shape.precision == Precision::kInt8 ? block.outputs.count : 0);
    char* target = data_of<char>(memory.at(block.place));
    const std::vector<Range> tasks = cut(shape.n, kOutputsInTask);
    run_in_parallel(tasks.size(), [&](size_t task) { pack_outputs(block, tasks[task], target); });
  }
  // Or the process would hold each weight twice.
  for (const Tensor& tensor : tensors_) {
    MappedFile::release_pages(tensor.bytes());
  }
}

void WeightMatrix::pack_outputs(WeightBlock& block, Range outputs, char* target) const {
  std::vector<float> values(block.shape.k);
  std::vector<uint16_t> converted(block.shape.k);
  for (size_t output = outputs.first; output < outputs.first + outputs.count; ++output) {
    if (output < block.outputs.count) {
      convert_output(block, output, values.data(), converted.data());
    } else {
      std::fill(converted.begin(), converted.end(), 0);
    }
    scatter(block, output, reinterpret_cast<const char*>(converted.data()), target);
  }
}

void WeightMatrix::convert_output(WeightBlock& block, size_t output, float* values,
                                  void* converted) const {
  const Tensor* tensor = tensors_.data();
  size_t row = block.outputs.first + output;
  for (; row >= tensor->rows; ++tensor) {
    row -= tensor->rows;
  }
  const auto [first, count] = block.inputs;
  const size_t padded = block.shape.k;
  auto* halves = static_cast<uint16_t*>(converted);
  if (tensor->encoding->is_half()) {
    std::memcpy(halves, tensor->address(row, first), count * sizeof(uint16_t));
    std::fill(halves + count, halves + padded, 0);
    return;
  }
  tensor->read(row, first, count, values);
  std::fill(values + count, values + padded, 0.0F);
  if (block.shape.precision == Precision::kInt8) {
    const RowScale scale = quantise_row(values, padded, static_cast<int8_t*>(converted));
    block.scales[output] = scale.step / scale.mixing;
  } else {
    kernels().to_half(values, padded, 1, halves);
  }
}

}  // namespace outcrop::text
