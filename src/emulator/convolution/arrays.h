#pragma once

#include <cstdint>

namespace outcrop::emulator {

// What a tuned convolution works on in one run.
struct Arrays {
  const uint8_t* input;
  const uint8_t* addend;  // Null if there is none.
  uint8_t* output;
  uint8_t* room;  // For all threads, and for this run only.

  // The offsets are in bytes.
  Arrays from(int64_t input_offset, int64_t output_offset) const {
    return {input + input_offset, addend == nullptr ? nullptr : addend + output_offset,
            output + output_offset, room};
  }
};

}  // namespace outcrop::emulator
