#include "common/scores.h"

#include <cmath>
#include <stdexcept>

namespace example {
namespace {

float from_float16(uint16_t bits) {
  constexpr int kFractionBits = 10;
  constexpr int kExponentMask = 0x1F;
  constexpr int kExponentBias = 15;
  constexpr int kSignBit = 0x8000;
  constexpr int kOne = 1 << kFractionBits;
  const int exponent = (bits >> kFractionBits) & kExponentMask;
  const int significand = exponent == 0 ? 2 * (bits % kOne) : kOne + bits % kOne;
  const float size =
      std::ldexp(static_cast<float>(significand), exponent - kExponentBias - kFractionBits);
  return (bits & kSignBit) != 0 ? -size : size;
}

}  // namespace

// The plain attributes give a dense tensor. It keeps its type, since RV1106 cannot write float32.
Scores::Scores(const Context& context)
    : attr_(context.attr(RKNN_QUERY_OUTPUT_ATTR, 0)), memory_(context.allocate(attr_.size)) {
  check(rknn_set_io_mem(context.handle(), memory_.get(), &attr_), "rknn_set_io_mem");
}

// rknn_run keeps the cache right for memory from rknn_create_mem, so no sync is needed.
float Scores::at(size_t number) const {
  const void* data = memory_->virt_addr;
  switch (attr_.type) {
    case RKNN_TENSOR_INT8:
      return static_cast<float>(static_cast<const int8_t*>(data)[number] - attr_.zp) * attr_.scale;
    case RKNN_TENSOR_FLOAT16: return from_float16(static_cast<const uint16_t*>(data)[number]);
    case RKNN_TENSOR_FLOAT32: return static_cast<const float*>(data)[number];
    default: throw std::runtime_error("the model's first output holds no scores");
  }
}

std::pair<size_t, float> Scores::best() const {
  std::pair<size_t, float> best = {0, at(0)};
  for (size_t number = 1; number < attr_.n_elems; ++number) {
    if (const float score = at(number); score > best.second) {
      best = {number, score};
    }
  }
  return best;
}

}  // namespace example
