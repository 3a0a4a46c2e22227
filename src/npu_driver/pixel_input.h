// The commands for an input that the NPU reads as pixels. A file leaves some of them to the
// runtime.
#pragma once

#include <optional>
#include <vector>

#include "core/endpoint.h"
#include "model/npu_program.h"
#include "npu_driver/native_layout.h"

namespace outcrop::npu_driver {

struct WordValue {
  uint32_t word = 0;
  uint32_t value = 0;
};

// How the NPU takes an input.
struct InputForm {
  std::vector<WordValue> words;
  // The bytes to repeat in all padding. They stand for a real zero, since a convolution may read
  // it.
  std::vector<uint8_t> padding;
};

// Fills the whole buffer, so it comes before the data.
void fill_padding(const InputForm& form, uint8_t* buffer, int64_t size);

// The buffer holds the tensor's own elements.
InputForm stored_form(const NpuProgram& program, const Endpoint& input, const NativeLayout& layout);

// The buffer holds uint8 pixels, which the NPU normalises and quantises. Empty if it cannot.
std::optional<InputForm> uint8_form(const NpuProgram& program, const Endpoint& input,
                                    const NativeLayout& layout);

}  // namespace outcrop::npu_driver
