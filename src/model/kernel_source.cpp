#include "model/kernel_source.h"

#include <algorithm>

#include "base/aligned_buffer.h"
#include "base/arithmetic.h"
#include "base/half.h"

namespace outcrop {

std::vector<float> KernelSource::read_all() const {
  std::vector<float> weights(count * size);
  const AlignedBuffer kernel(size * kSizeOf<float>);
  for (int64_t channel = 0; channel < count; ++channel) {
    read(channel, kernel.data());
    float* target = weights.data() + channel * size;
    if (type == DataType::kInt16) {
      std::copy_n(kernel.as<int16_t>(), size, target);
    } else if (type == DataType::kFloat16) {
      std::transform(kernel.as<Half>(), kernel.as<Half>() + size, target, to_float);
    } else {
      std::copy_n(kernel.as<float>(), size, target);
    }
  }
  return weights;
}

}  // namespace outcrop
