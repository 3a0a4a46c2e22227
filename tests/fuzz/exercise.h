#pragma once

#include <cstddef>
#include <cstdint>

#include "rknn_api.h"

namespace outcrop::fuzz {

// Uses a context as a program would that trusts its answers: it chooses shapes, asks every query,
// fills the inputs, runs and reads the outputs. The result is the first error. `variant` chooses
// among shapes, cores and flows.
int exercise_context(rknn_context context, uint32_t variant);

// The same from rknn_init to rknn_destroy, on "emulator" or "simulator".
int exercise_model(const uint8_t* data, size_t size, const char* backend, uint32_t variant);

}  // namespace outcrop::fuzz
