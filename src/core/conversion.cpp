#include "core/conversion.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/strided_copy.h"

namespace outcrop {
namespace {

using kernels::ChannelTransform;
using kernels::CopyAxis;

constexpr int64_t kPieceBytes = int64_t{24} * 1024;

ChannelFunction normalizing(const Endpoint& input) {
  const Port& port = input.port();
  if (port.mean.empty()) {
    return kernels::dequantizing(kRealValues);
  }
  ChannelFunction function;
  const size_t repeats = input.image()[kChannelAxis] / port.mean.size();
  for (size_t channel = 0; channel < port.mean.size(); ++channel) {
    function.bias.insert(function.bias.end(), repeats, -port.mean[channel]);
    function.scale.insert(function.scale.end(), repeats, 1.0 / port.deviation[channel]);
  }
  return function;
}

std::optional<ChannelTransform> plan_transform(const Endpoint& endpoint, const DataFormat& format,
                                               const kernels::Kernels& kernels) {
  const Encoding stored = endpoint.tensor().encoding;
  const Encoding given = {format.type};
  if (format.is_stored || (given == stored && endpoint.port().mean.empty())) {
    return std::nullopt;
  }
  if (endpoint.is_input()) {
    return ChannelTransform(kernels, format.type, normalizing(endpoint), stored);
  }
  return ChannelTransform::between(kernels, stored, given);
}

}  // namespace

Conversion::Conversion(const Endpoint& endpoint, const DataFormat& format, Cpu cpu)
    : format_(format),
      cpu_(std::move(cpu)),
      is_input_(endpoint.is_input()),
      stored_size_(size_of(endpoint.tensor().type())),
      transform_(plan_transform(endpoint, format, *cpu_.kernels)),
      samples_(endpoint.image()[kBatchAxis]),
      lines_(endpoint.image()[kRowAxis]),
      line_pixels_(endpoint.image()[kColumnAxis]),
      channels_(endpoint.image()[kChannelAxis]) {
  const Arrangement& theirs = format.arrangement;
  if (theirs.row == line_pixels_ * theirs.column) {
    line_pixels_ *= std::exchange(lines_, 1);
  }
  const bool are_channels_adjacent =
      channels_ <= theirs.block_channels || theirs.block == theirs.block_channels;
  has_dense_pixels_ = are_channels_adjacent && (line_pixels_ == 1 || theirs.column == channels_);
  const int64_t pixel_bytes = channels_ * size_of(format.type);
  piece_pixels_ = std::min(divide_up(kPieceBytes, pixel_bytes), line_pixels_);
  if (transform_ && !has_dense_pixels_) {
    spare_size_ = round_up(piece_pixels_ * pixel_bytes, kCacheLine);
    spare_ = AlignedBuffer(spare_size_ * cpu_.threads->thread_count());
  }
}

void Conversion::run(const uint8_t* source, uint8_t* target) const {
  const Arrangement& theirs = format_.arrangement;
  const int64_t line_pieces = divide_up(line_pixels_, piece_pixels_);
  cpu_.threads->run(samples_ * lines_ * line_pieces, [&](int64_t piece, int thread) {
    const int64_t line = piece / line_pieces;
    const int64_t first = piece % line_pieces * piece_pixels_;
    const int64_t our_offset = (line * line_pixels_ + first) * channels_ * stored_size_;
    const int64_t their_offset =
        (line / lines_ * theirs.sample + line % lines_ * theirs.row + first * theirs.column) *
        size_of(format_.type);
    convert_piece(source + (is_input_ ? their_offset : our_offset),
                  target + (is_input_ ? our_offset : their_offset),
                  std::min(piece_pixels_, line_pixels_ - first),
                  spare_.data() + thread * spare_size_);
  });
}

void Conversion::convert_piece(const uint8_t* source, uint8_t* target, int64_t pixels,
                               uint8_t* spare) const {
  const int64_t count = pixels * channels_;
  if (has_dense_pixels_ && transform_) {
    transform_->run(source, nullptr, target, count);
  } else if (has_dense_pixels_) {
    std::memcpy(target, source, count * stored_size_);
  } else if (!transform_) {
    reorder(source, target, pixels);
  } else if (is_input_) {
    reorder(source, spare, pixels);
    transform_->run(spare, nullptr, target, count);
  } else {
    transform_->run(source, nullptr, spare, count);
    reorder(spare, target, pixels);
  }
}

// Between the caller's order and dense pixels, in the caller's type.
void Conversion::reorder(const uint8_t* source, uint8_t* target, int64_t pixels) const {
  const Arrangement& theirs = format_.arrangement;
  const int64_t size = size_of(format_.type);
  const auto axis = [&](int64_t count, int64_t their_stride, int64_t our_stride) {
    return is_input_ ? CopyAxis{count, their_stride * size, our_stride * size}
                     : CopyAxis{count, our_stride * size, their_stride * size};
  };
  const CopyAxis blocks =
      axis(channels_ / theirs.block_channels, theirs.block, theirs.block_channels);
  const CopyAxis line = axis(pixels, theirs.column, channels_);
  kernels::copy_plane(source, target, blocks, line, theirs.block_channels * size);
  if (const int64_t rest = channels_ % theirs.block_channels; rest > 0) {
    kernels::copy_plane(source + blocks.size * blocks.source_stride,
                        target + blocks.size * blocks.target_stride, {}, line, rest * size);
  }
}

}  // namespace outcrop
