#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/convolution/packer.h"
#include "emulator/convolution/stager.h"
#include "emulator/plan.h"

namespace outcrop::emulator {

// A dense 3x3 int8 convolution by Winograd's F(2x2, 3x3): 16 products for four outputs, not 36.
//
// With the weights' transform doubled along each axis, all numbers are integers, so the sums are
// exactly those of DirectConvolution. Inputs and weights grow to 16 bits. That costs nothing where
// the kernels multiply int16 anyway, and would cost the whole gain where they multiply bytes.
class WinogradConvolution {
 public:
  static bool suits(const ConvolutionLayer& layer, const kernels::Kernels& kernels);

  static Result<WinogradConvolution> create(const ConvolutionLayer& layer, Encoding output,
                                            std::optional<Encoding> addend, const Cpu& cpu,
                                            Packer& packer);

  int64_t scratch_size() const { return scratch_.end; }

  // `addend` is null if there is none.
  void run(const uint8_t* input, const uint8_t* addend, uint8_t* output, const Frame& frame) const;

 private:
  // Offsets in a thread's scratch. The staged input comes first.
  struct Scratch {
    int64_t line = 0;
    int64_t points = 0;
    int64_t point_sums = 0;
    int64_t sums = 0;
    int64_t end = 0;
  };

  WinogradConvolution(const ConvolutionLayer& layer, Encoding output,
                      std::optional<Encoding> addend, const Cpu& cpu, Packer& packer);

  void choose_bands(int thread_count);
  void lay_out_scratch();
  void sum_tiles(int64_t first_tile, int64_t tile_count, uint8_t* scratch) const;

  const kernels::Kernels* kernels_;
  kernels::ChannelTransform finish_;
  int64_t batch_;
  ImageSize input_;
  ImageSize output_;
  int64_t top_pad_;
  int64_t tiles_across_;
  int64_t sums_row_bytes_;
  Stager stager_;
  std::vector<PackedWeights> weights_;  // Of each point.

  int64_t band_rows_ = 0;  // An even number of output rows.
  int64_t chunk_tiles_ = 0;
  int64_t point_stride_ = 0;
  int64_t point_sums_stride_ = 0;
  std::vector<int32_t> input_offsets_;  // Of each tile of a band.
  std::vector<int32_t> sum_offsets_;
  std::vector<int32_t> point_offsets_;  // Of each tile of a chunk.
  Scratch scratch_;
};

}  // namespace outcrop::emulator
