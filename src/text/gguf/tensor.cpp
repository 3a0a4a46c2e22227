#include "text/gguf/tensor.h"

#include <iterator>
#include <string>
#include <utility>

#include "text/base/error.h"
#include "text/gguf/blocks.h"

namespace outcrop::text {
namespace {

template <typename Block>
void decode_blocks(const char* blocks, size_t count, float* values) {
  for (size_t index = 0; index < count; ++index) {
    load<Block>(blocks + index * sizeof(Block)).decode(values + index * Block::kValues);
  }
}

template <typename Block>
constexpr Encoding encoding_of(uint32_t id, const char* name) {
  static_assert(kLongestBlock % Block::kValues == 0);
  return {id, name, Block::kValues, sizeof(Block), decode_blocks<Block>};
}

constexpr uint32_t kHalfId = 1;

constexpr Encoding kEncodings[] = {
    encoding_of<blocks::F32>(0, "F32"),    encoding_of<blocks::F16>(kHalfId, "F16"),
    encoding_of<blocks::Bf16>(30, "BF16"), encoding_of<blocks::Q8>(8, "Q8_0"),
    encoding_of<blocks::Q4>(2, "Q4_0"),    encoding_of<blocks::Q4Min>(3, "Q4_1"),
    encoding_of<blocks::Q5>(6, "Q5_0"),    encoding_of<blocks::Q5Min>(7, "Q5_1"),
    encoding_of<blocks::Q2K>(10, "Q2_K"),  encoding_of<blocks::Q3K>(11, "Q3_K"),
    encoding_of<blocks::Q4K>(12, "Q4_K"),  encoding_of<blocks::Q5K>(13, "Q5_K"),
    encoding_of<blocks::Q6K>(14, "Q6_K"),
};

constexpr std::pair<uint32_t, const char*> kForeignEncodings[] = {
    {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"},
    {22, "IQ2_S"},   {23, "IQ4_XS"}, {29, "IQ1_M"},   {34, "TQ1_0"}, {35, "TQ2_0"},  {39, "MXFP4"},
};

std::string name_of_foreign_encoding(uint32_t id) {
  for (const auto& [known, name] : kForeignEncodings) {
    if (known == id) {
      return name;
    }
  }
  return std::to_string(id);
}

}  // namespace

bool Encoding::is_half() const { return id == kHalfId; }

const Encoding& find_encoding(uint32_t id, std::string_view tensor_name) {
  for (const Encoding& encoding : kEncodings) {
    if (encoding.id == id) {
      return encoding;
    }
  }
  refuse_model("tensor ", quoted_name(tensor_name), " has type ", name_of_foreign_encoding(id),
               "; use a file with only ", names_in(kEncodings));
}

const char* Tensor::address(size_t row, size_t column) const {
  return data + row * row_bytes() + column / encoding->block_values * encoding->block_bytes;
}

void Tensor::read(size_t row, size_t column, size_t count, float* values) const {
  encoding->decode(address(row, column), count / encoding->block_values, values);
}

std::vector<float> Tensor::first_row() const {
  std::vector<float> values(columns);
  read(0, 0, columns, values.data());
  return values;
}

}  // namespace outcrop::text
