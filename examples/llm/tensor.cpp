#include "llm/tensor.h"

#include <map>
#include <stdexcept>
#include <vector>

#include "llm/half.h"
#include "llm/safe_text.h"

namespace example {
namespace {

// A quantised block is a float16 scale and then its integers.
constexpr size_t kBlockValues = 32;
constexpr size_t kScaleBytes = sizeof(uint16_t);
constexpr size_t kQ8BlockBytes = kScaleBytes + kBlockValues;
constexpr size_t kQ4BlockBytes = kScaleBytes + kBlockValues / 2;

void decode_f32(const char* blocks, size_t count, float* values) {
  std::memcpy(values, blocks, count * sizeof(float));
}

void decode_f16(const char* blocks, size_t count, float* values) {
  for (size_t index = 0; index < count; ++index) {
    values[index] = half_to_float(load<uint16_t>(blocks + index * sizeof(uint16_t)));
  }
}

void decode_q8_0(const char* blocks, size_t count, float* values) {
  for (; count > 0; --count, blocks += kQ8BlockBytes, values += kBlockValues) {
    const float scale = half_to_float(load<uint16_t>(blocks));
    for (size_t index = 0; index < kBlockValues; ++index) {
      values[index] = scale * load<int8_t>(blocks + kScaleBytes + index);
    }
  }
}

// The low nibbles are the block's first half, and the high ones its second.
void decode_q4_0(const char* blocks, size_t count, float* values) {
  constexpr int kLevels = 16;
  constexpr int kZero = 8;
  for (; count > 0; --count, blocks += kQ4BlockBytes, values += kBlockValues) {
    const float scale = half_to_float(load<uint16_t>(blocks));
    for (size_t index = 0; index < kBlockValues / 2; ++index) {
      const auto pair = load<uint8_t>(blocks + kScaleBytes + index);
      const int low = pair % kLevels;
      const int high = pair / kLevels;
      values[index] = scale * (low - kZero);
      values[index + kBlockValues / 2] = scale * (high - kZero);
    }
  }
}

constexpr Encoding kF32 = {0, 1, sizeof(float), decode_f32};
constexpr Encoding kF16 = {1, 1, sizeof(uint16_t), decode_f16};
constexpr Encoding kQ4 = {2, kBlockValues, kQ4BlockBytes, decode_q4_0};
constexpr Encoding kQ8 = {8, kBlockValues, kQ8BlockBytes, decode_q8_0};

std::string name_of_foreign_encoding(uint32_t id) {
  const std::map<uint32_t, std::string> names = {{3, "Q4_1"},  {6, "Q5_0"},  {7, "Q5_1"},
                                                 {10, "Q2_K"}, {11, "Q3_K"}, {12, "Q4_K"},
                                                 {13, "Q5_K"}, {14, "Q6_K"}, {30, "BF16"}};
  const auto found = names.find(id);
  return found != names.end() ? found->second : std::to_string(id);
}

}  // namespace

const Encoding& find_encoding(uint32_t id, std::string_view tensor_name) {
  for (const Encoding* encoding : {&kF32, &kF16, &kQ4, &kQ8}) {
    if (encoding->id == id) {
      return *encoding;
    }
  }
  throw std::runtime_error("tensor " + quoted_name(tensor_name) + " has type " +
                           name_of_foreign_encoding(id) +
                           "; use a file with only F32, F16, Q8_0 and Q4_0");
}

void Tensor::read_row(size_t row, float* values) const {
  encoding->decode(data + row * row_bytes(), columns / encoding->block_values, values);
}

void Tensor::read_row_as_half(size_t row, uint16_t* values) const {
  if (encoding == &kF16) {
    std::memcpy(values, data + row * row_bytes(), row_bytes());
    return;
  }
  std::vector<float> floats(columns);
  read_row(row, floats.data());
  std::transform(floats.begin(), floats.end(), values, float_to_half);
}

}  // namespace example
