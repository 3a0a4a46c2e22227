#pragma once

#include <cstdint>

#include "emulator/convolution/packing.h"

namespace outcrop::emulator {

// Copies input rows into a thread's scratch as the kernels want them: in their type, with the
// padding written out. Each pixel's window is then the same list of offsets, at the border too, and
// the copy is small enough to stay in the cache.
class Stager {
 public:
  Stager(const ConvolutionLayer& layer, DataType type, const PhaseAxis& columns,
         const kernels::Kernels& kernels);

  int64_t pixel_bytes() const { return pixel_bytes_; }
  int64_t row_bytes() const { return columns_ * pixel_bytes_; }

  // Rows outside the image are padding.
  void stage(const uint8_t* image, int64_t first_row, int64_t row_count, uint8_t* words) const;

 private:
  void convert(const uint8_t* stored, int64_t pixels, uint8_t* words) const;
  void pad(uint8_t* words, int64_t pixels) const;

  const kernels::Kernels* kernels_;
  DataType type_;
  kernels::Staging staging_;
  ImageSize input_;
  int64_t stored_pixel_bytes_;
  int64_t pixel_bytes_;
  int32_t zero_;  // What padding holds.
  int64_t left_pad_;
  int64_t columns_;
};

}  // namespace outcrop::emulator
