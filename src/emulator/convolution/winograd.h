#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/convolution/arrays.h"
#include "emulator/convolution/even_parts.h"
#include "emulator/convolution/packer.h"
#include "emulator/convolution/stager.h"
#include "emulator/plan.h"
#include "kernels/channel_transform.h"

namespace outcrop::emulator {

// A dense 3x3 int8 convolution by Winograd's F(4x4, 3x3): 36 products for 16 outputs, not 144.
//
// The sums are exactly those of DirectConvolution, but inputs and weights grow to 16 bits. That
// costs nothing where the kernels multiply int16 anyway. The weights grow to 8 times their size, so
// each run makes them anew, in the arena.
class WinogradConvolution {
 public:
  static bool suits(const ConvolutionLayer& layer, const kernels::Kernels& kernels);

  static Result<WinogradConvolution> create(const ConvolutionLayer& layer, Encoding output,
                                            std::optional<Encoding> addend, const Cpu& cpu,
                                            Packer& packer);

  int64_t scratch_size() const { return scratch_.end; }
  int64_t room_size() const { return kernels::kWinogradPoints * weights_stride_; }

  void run(const Arrays& arrays, const Frame& frame) const;

 private:
  // Offsets in a thread's scratch. The staged input comes first.
  struct Scratch {
    int64_t points = 0;
    int64_t point_sums = 0;
    int64_t sums = 0;
    int64_t end = 0;
  };

  // Some tiles that follow each other in a band.
  struct Chunk {
    int64_t first_row;   // Of the band.
    int64_t first_tile;  // From the start of that row.
    int64_t tile_count;
    uint8_t* scratch;
  };

  WinogradConvolution(const ConvolutionLayer& layer, Encoding output,
                      std::optional<Encoding> addend, const Cpu& cpu, Packer& packer);

  void choose_bands(int thread_count);
  void lay_out_scratch();
  void sum_points(const Chunk& chunk, const uint8_t* weights) const;
  void finish(const Chunk& chunk, const Arrays& sample) const;

  const kernels::Kernels* kernels_;
  kernels::ChannelTransform finish_;
  int64_t batch_;
  ImageSize input_;
  ImageSize output_;
  int64_t top_pad_;
  int64_t tiles_across_;
  Stager stager_;
  PackedWeights weights_;
  kernels::Panels point_panels_;  // Of one point.

  EvenParts bands_;        // Of all tiles, row after row.
  int64_t band_rows_ = 0;  // The most output rows that a band touches.
  int64_t chunk_tiles_ = 0;
  int64_t finished_tiles_ = 0;  // At once.
  // In bytes, from one point's array to the next.
  int64_t weights_stride_ = 0;
  int64_t point_stride_ = 0;
  int64_t point_sums_stride_ = 0;
  int64_t sums_row_bytes_ = 0;
  std::vector<int32_t> input_offsets_;  // Of each tile of a band.
  std::vector<int32_t> point_offsets_;  // Of each tile of a chunk.
  std::vector<int32_t> sum_offsets_;    // Of each tile that is being finished.
  Scratch scratch_;
};

}  // namespace outcrop::emulator
