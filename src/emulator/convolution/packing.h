// A phase's weights in the order in which the kernels read them. kernels.h describes that order.
#pragma once

#include <cstdint>
#include <vector>

#include "base/aligned_buffer.h"
#include "emulator/convolution/layer.h"
#include "emulator/convolution/phases.h"
#include "kernels/kernels.h"

namespace outcrop::emulator {

// How a layer's input is staged for its kernel.
struct WordFormat {
  bool is_float = false;
  bool is_depthwise = false;
  int64_t values_per_word = 1;

  static WordFormat of(const ConvolutionLayer& layer, const kernels::Kernels& kernels);

  // Depthwise int8 words hold one channel of two neighbouring taps.
  bool pairs_taps() const { return is_depthwise && !is_float; }
  bool has_bytes() const { return values_per_word == kernels::kWordBytes; }
  // Of one staged input element.
  int64_t element_bytes() const {
    return is_depthwise ? kernels::kWordBytes : kernels::kWordBytes / values_per_word;
  }
};

// Where a run of words starts, in staged pixels from the window's corner.
struct RunStart {
  int64_t row;
  int64_t column;
};

struct PackedWeights {
  AlignedBuffer bytes;
  std::vector<RunStart> runs;
  int64_t run_words = 0;
};

// Whether the kernels' integers hold this layer's weights and sums.
bool can_pack(const ConvolutionLayer& layer);

PackedWeights pack_weights(const ConvolutionLayer& layer, const PhaseAxis& rows,
                           const PhaseAxis& columns, const kernels::Kernels& kernels);

}  // namespace outcrop::emulator
