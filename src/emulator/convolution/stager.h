#pragma once

#include <cstdint>

#include "emulator/convolution/packing.h"
#include "kernels/channel_transform.h"

namespace outcrop::emulator {

// Copies input rows into a thread's scratch as the kernels want them: widened to words, with the
// padding written out. Each pixel's window is then the same list of offsets, at the border too, and
// the copy is small enough to stay in the cache.
class Stager {
 public:
  Stager(const ConvolutionLayer& layer, const PhaseAxis& columns, const kernels::Kernels& kernels);

  int64_t pixel_bytes() const { return input_.channels * format_.element_bytes(); }
  int64_t row_bytes() const { return columns_ * pixel_bytes(); }
  // Of the `line` that stage() needs.
  int64_t line_bytes() const { return line_columns_ * stored_pixel_bytes_; }

  // Rows outside the image are padding.
  void stage(const uint8_t* image, int64_t first_row, int64_t row_count, uint8_t* line,
             uint8_t* words) const;

 private:
  void widen(const uint8_t* stored, int64_t pixels, uint8_t* words) const;

  const kernels::Kernels* kernels_;
  WordFormat format_;
  ImageSize input_;
  int64_t stored_pixel_bytes_;
  uint8_t pad_byte_;
  int64_t left_pad_;
  int64_t columns_;
  int64_t pair_distance_;  // In pixels, from a tap to the one that shares its word.
  int64_t line_columns_;
  kernels::ChannelTransform to_float_;
};

}  // namespace outcrop::emulator
