// A phase's weights in the order in which the kernels read them. kernels.h describes that order.
#pragma once

#include <cstdint>
#include <vector>

#include "base/shared_bytes.h"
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
  SharedBytes bytes;
  std::vector<RunStart> runs;
  int64_t run_words = 0;
};

// Whether the kernels' integers hold this layer's weights and sums.
bool can_pack(const ConvolutionLayer& layer);

// For each value of each word of a window, its index in one output channel's kernel.
struct WindowOrder {
  std::vector<RunStart> runs;
  std::vector<int64_t> indices;
};

class Packing {
 public:
  // Borrows the layer and the kernels. Only write() needs the layer's weights.
  Packing(const ConvolutionLayer& layer, const PhaseAxis& rows, const PhaseAxis& columns,
          const kernels::Kernels& kernels);

  int64_t byte_size() const;
  AlignedBuffer write() const;
  PackedWeights with(SharedBytes bytes) const;

 private:
  int64_t words() const {
    return static_cast<int64_t>(order_.indices.size()) / format_.values_per_word;
  }
  int64_t block_channels() const { return kernels_.tile_vectors * kernels_.lanes; }

  const ConvolutionLayer& layer_;
  const kernels::Kernels& kernels_;
  WordFormat format_;
  WindowOrder order_;
};

}  // namespace outcrop::emulator
