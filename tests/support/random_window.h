#pragma once

#include "model/window.h"
#include "support/random.h"

namespace outcrop::test {

inline WindowAxis random_axis(Random& random) {
  WindowAxis axis;
  axis.kernel = random.pick({1, 1, 2, 3, 3, 4, 5});
  axis.stride = random.pick({1, 1, 2, 3});
  axis.dilation = random.pick({1, 1, 1, 2});
  axis.pad = random.between(0, axis.extent() - 1);
  return axis;
}

}  // namespace outcrop::test
