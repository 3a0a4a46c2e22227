#include "emulator/convolution/stager.h"

#include <algorithm>
#include <cstring>

namespace outcrop::emulator {
namespace {

using kernels::Staging;

Staging staging_between(DataType stored, DataType staged) {
  if (stored == staged) {
    return Staging::kCopy;
  }
  if (is_float(staged)) {
    return Staging::kHalfToFloat;
  }
  return staged == DataType::kInt16 ? Staging::kInt8ToInt16 : Staging::kInt8PlusBias;
}

}  // namespace

Stager::Stager(const ConvolutionLayer& layer, DataType type, const PhaseAxis& columns,
               const kernels::Kernels& kernels)
    : kernels_(&kernels),
      type_(type),
      staging_(staging_between(layer.input_encoding.type, type)),
      input_(layer.input),
      stored_pixel_bytes_(input_.channels * size_of(layer.input_encoding.type)),
      pixel_bytes_(input_.channels * size_of(type)),
      zero_(is_float(type) ? 0 : static_cast<int8_t>(layer.input_encoding.zero_point)),
      left_pad_(columns.window.pad),
      columns_(columns.window.span(columns.outputs)) {
  zero_ += staging_ == Staging::kInt8PlusBias ? kernels.byte_bias : 0;
}

void Stager::convert(const uint8_t* stored, int64_t pixels, uint8_t* words) const {
  kernels_->stage(staging_, stored, words,
                  pixels * (staging_ == Staging::kCopy ? pixel_bytes_ : input_.channels));
}

void Stager::pad(uint8_t* words, int64_t pixels) const {
  if (type_ == DataType::kInt16) {
    std::fill_n(reinterpret_cast<int16_t*>(words), pixels * input_.channels, zero_);
  } else if (pixels > 0) {
    std::memset(words, zero_, pixels * pixel_bytes_);
  }
}

void Stager::stage(const uint8_t* image, int64_t first_row, int64_t row_count,
                   uint8_t* words) const {
  const int64_t image_row_bytes = input_.columns * stored_pixel_bytes_;
  const bool are_rows_whole = left_pad_ == 0 && columns_ == input_.columns;
  if (are_rows_whole && first_row >= 0 && first_row + row_count <= input_.rows) {
    convert(image + first_row * image_row_bytes, row_count * columns_, words);
    return;
  }
  // These of a staged row's columns are in the image.
  const int64_t first = std::clamp<int64_t>(left_pad_, 0, columns_);
  const int64_t end = std::clamp(left_pad_ + input_.columns, first, columns_);
  for (int64_t row = first_row; row < first_row + row_count; ++row, words += row_bytes()) {
    if (row < 0 || row >= input_.rows || first == end) {
      pad(words, columns_);
      continue;
    }
    pad(words, first);
    convert(image + row * image_row_bytes + (first - left_pad_) * stored_pixel_bytes_, end - first,
            words + first * pixel_bytes_);
    pad(words + end * pixel_bytes_, columns_ - end);
  }
}

}  // namespace outcrop::emulator
