// GGUF's encodings of numbers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace outcrop::text {

// The length of every encoding's block divides this.
constexpr size_t kLongestBlock = 256;

// A row is a sequence of blocks, each of which decodes by itself.
struct Encoding {
  uint32_t id;  // In the file.
  const char* name;
  size_t block_values;
  size_t block_bytes;
  void (*decode)(const char* blocks, size_t block_count, float* values);

  bool is_quantised() const { return block_values > 1; }
  bool is_half() const;
};

// Throws for an encoding that has no decoder, naming it and the tensor.
const Encoding& find_encoding(uint32_t id, std::string_view tensor_name);

// A matrix in a file, which must outlive it. A vector has one row.
struct Tensor {
  const Encoding* encoding = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  const char* data = nullptr;

  size_t row_bytes() const { return columns / encoding->block_values * encoding->block_bytes; }
  std::string_view bytes() const { return {data, rows * row_bytes()}; }

  // `column` and `count` must be whole blocks.
  const char* address(size_t row, size_t column) const;
  void read(size_t row, size_t column, size_t count, float* values) const;

  std::vector<float> first_row() const;
};

}  // namespace outcrop::text
