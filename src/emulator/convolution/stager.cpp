#include "emulator/convolution/stager.h"

#include <algorithm>
#include <cstring>

namespace outcrop::emulator {

Stager::Stager(const ConvolutionLayer& layer, const PhaseAxis& columns,
               const kernels::Kernels& kernels)
    : kernels_(&kernels),
      format_(WordFormat::of(layer, kernels)),
      input_(layer.input),
      stored_pixel_bytes_(input_.channels * size_of(layer.input_encoding.type)),
      pad_byte_(static_cast<uint8_t>(layer.input_encoding.zero_point)),
      left_pad_(columns.window.pad),
      columns_(columns.window.span(columns.outputs)),
      pair_distance_(format_.pairs_taps() ? columns.window.dilation : 0),
      line_columns_(columns_ + pair_distance_),
      to_float_(kernels::ChannelTransform::between(kernels, layer.input_encoding, kRealValues)) {}

void Stager::widen(const uint8_t* stored, int64_t pixels, uint8_t* words) const {
  const int64_t count = pixels * input_.channels;
  const auto* steps = reinterpret_cast<const int8_t*>(stored);
  if (format_.is_float) {
    to_float_.run(stored, nullptr, words, count);
  } else if (format_.pairs_taps()) {
    kernels_->stage_pairs(steps, steps + pair_distance_ * input_.channels, words, count);
  } else {
    kernels_->stage_dense_int8(steps, words, count);
  }
}

void Stager::stage(const uint8_t* image, int64_t first_row, int64_t row_count, uint8_t* line,
                   uint8_t* words) const {
  const int64_t image_row_bytes = input_.columns * stored_pixel_bytes_;
  const bool are_rows_whole = left_pad_ == 0 && columns_ == input_.columns && pair_distance_ == 0;
  if (are_rows_whole && first_row >= 0 && first_row + row_count <= input_.rows) {
    widen(image + first_row * image_row_bytes, row_count * columns_, words);
    return;
  }

  // The line is one padded row as it is stored. These of its columns are in the image.
  const int64_t first = std::clamp<int64_t>(left_pad_, 0, line_columns_);
  const int64_t end = std::clamp(left_pad_ + input_.columns, first, line_columns_);
  const int64_t inside_bytes = (end - first) * stored_pixel_bytes_;
  uint8_t* inside = line + first * stored_pixel_bytes_;
  std::memset(line, pad_byte_, line_bytes());
  for (int64_t row = first_row; row < first_row + row_count; ++row) {
    if (row >= 0 && row < input_.rows && inside_bytes > 0) {
      const uint8_t* stored = image + row * image_row_bytes;
      std::memcpy(inside, stored + (first - left_pad_) * stored_pixel_bytes_, inside_bytes);
    } else {
      std::memset(inside, pad_byte_, inside_bytes);
    }
    widen(line, columns_, words);
    words += row_bytes();
  }
}

}  // namespace outcrop::emulator
