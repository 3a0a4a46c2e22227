// GGUF's encodings of numbers.
#pragma once

#include <cstdint>
#include <string_view>

namespace example {

// A row is a sequence of blocks, each of which decodes by itself.
struct Encoding {
  uint32_t id;  // In the file.
  size_t block_values;
  size_t block_bytes;
  void (*decode)(const char* blocks, size_t block_count, float* values);

  bool is_quantised() const { return block_values > 1; }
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

  // Each writes `columns` values.
  void read_row(size_t row, float* values) const;
  void read_row_as_half(size_t row, uint16_t* values) const;
};

}  // namespace example
