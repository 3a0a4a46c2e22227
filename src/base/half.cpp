#include "base/half.h"

#include <Eigen/Core>

namespace outcrop {

float to_float(Half value) {
  return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(value.bits));
}

Half to_half(float value) { return {Eigen::numext::bit_cast<uint16_t>(Eigen::half(value))}; }

}  // namespace outcrop
