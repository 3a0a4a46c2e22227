// A phase's weights in the order in which the kernels read them. kernels/panels.h describes it.
#pragma once

#include <cstdint>
#include <vector>

#include "base/shared_bytes.h"
#include "emulator/convolution/layer.h"
#include "emulator/convolution/phases.h"
#include "kernels/kernels.h"
#include "kernels/panels.h"

namespace outcrop::emulator {

// The types in which a layer's input and weights meet.
struct WordFormat {
  DataType input = DataType::kFloat32;  // uint8 stands for int8 plus the kernels' bias.
  DataType weights = DataType::kFloat32;
  int64_t values_per_word = 1;

  // Large layers keep their weights as narrow as the file has them.
  static WordFormat of(const ConvolutionLayer& layer, const kernels::Kernels& kernels);
  static WordFormat for_int8_weights(const kernels::Kernels& kernels);
};

// Where a run of words starts, in staged pixels from the window's corner.
struct RunStart {
  int64_t row;
  int64_t column;
};

struct PackedWeights {
  SharedBytes bytes;
  kernels::Panels panels;
  std::vector<RunStart> runs;
  int64_t run_words = 0;
  int64_t run_padding = 0;  // The values at the end of each run that only fill its last word.
};

// Whether the kernels' integers hold this layer's weights and sums.
bool can_pack(const ConvolutionLayer& layer);

class Packing {
 public:
  // Borrows the layer and the kernels. Only write() needs the layer's weights.
  Packing(const ConvolutionLayer& layer, WordFormat format, const PhaseAxis& rows,
          const PhaseAxis& columns, const kernels::Kernels& kernels);

  int64_t byte_size() const { return shape_.panels.byte_size(); }
  AlignedBuffer write(ThreadPool& threads) const;
  PackedWeights with(SharedBytes bytes) const;

 private:
  // Weights that follow each other both in a kernel and in the window's words.
  struct Span {
    int64_t source;
    int64_t target;
    int64_t count;
  };

  void add_span(Span span);
  void write_channel(int64_t channel, uint8_t* kernel, uint8_t* row, uint8_t* panels) const;
  template <typename Weight>
  int64_t write_whole_numbers(const int16_t* kernel, int32_t zero_term, uint8_t* row) const;

  const ConvolutionLayer& layer_;
  const kernels::Kernels& kernels_;
  WordFormat format_;
  PackedWeights shape_;
  std::vector<Span> spans_;
};

}  // namespace outcrop::emulator
