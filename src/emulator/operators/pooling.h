#pragma once

#include "emulator/operation.h"

namespace outcrop::emulator {

// A GlobalAveragePool of an image, as a pooling whose window is all of it.
Status plan_mean_of_pixels(const Operation& operation);

}  // namespace outcrop::emulator
