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

ChannelFunction normalizing(const Endpoint& input, Encoding given) {
  const Port& port = input.port();
  if (port.mean.empty()) {
    return kernels::dequantizing(given);
  }
  ChannelFunction function;
  const size_t repeats = input.image()[kChannelAxis] / port.mean.size();
  for (size_t channel = 0; channel < port.mean.size(); ++channel) {
    function.bias.insert(function.bias.end(), repeats,
                         -given.zero_point - double{port.mean[channel]} / given.scale);
    function.scale.insert(function.scale.end(), repeats,
                          double{given.scale} / port.deviation[channel]);
  }
  return function;
}

std::optional<ChannelTransform> plan_transform(const Endpoint& endpoint, const DataFormat& source,
                                               const DataFormat& target,
                                               const kernels::Kernels& kernels) {
  const Encoding stored = endpoint.tensor().encoding;
  const DataFormat& callers = endpoint.is_input() ? source : target;
  const Encoding given = callers.encoding();
  if (source.is_stored == target.is_stored ||
      (!callers.is_stored && callers.holds_stored_values(endpoint))) {
    return std::nullopt;
  }
  if (endpoint.is_input()) {
    return ChannelTransform(kernels, given.type, normalizing(endpoint, given), stored);
  }
  return ChannelTransform::between(kernels, stored, given);
}

std::optional<ChannelTransform> plan_transform(Encoding source, Encoding target,
                                               const kernels::Kernels& kernels) {
  return source == target ? std::nullopt
                          : std::optional(ChannelTransform::between(kernels, source, target));
}

}  // namespace

Conversion::Conversion(const Shape& image, DataType type, const Arrangement& source,
                       const Arrangement& target, Cpu cpu)
    : Conversion(image, {type, true, source}, {type, true, target}, std::nullopt, std::move(cpu)) {}

Conversion::Conversion(const Shape& image, const DataFormat& source, const DataFormat& target,
                       const Cpu& cpu)
    : Conversion(image, source, target,
                 plan_transform(source.encoding(), target.encoding(), *cpu.kernels), cpu) {}

Conversion::Conversion(const Endpoint& endpoint, const DataFormat& source, const DataFormat& target,
                       const Cpu& cpu)
    : Conversion(endpoint.image(), source, target,
                 plan_transform(endpoint, source, target, *cpu.kernels), cpu) {}

Conversion::Conversion(const Shape& image, const DataFormat& source, const DataFormat& target,
                       std::optional<ChannelTransform> transform, Cpu cpu)
    : source_{source, size_of(source.type)},
      target_{target, size_of(target.type)},
      transform_(std::move(transform)),
      cpu_(std::move(cpu)),
      samples_(image[kBatchAxis]),
      lines_(image[kRowAxis]),
      line_pixels_(image[kColumnAxis]),
      channels_(image[kChannelAxis]) {
  const auto has_whole_rows = [&](const Arrangement& side) {
    return side.row == line_pixels_ * side.column;
  };
  if (has_whole_rows(source.arrangement) && has_whole_rows(target.arrangement)) {
    line_pixels_ *= std::exchange(lines_, 1);
  }
  for (Side* side : {&source_, &target_}) {
    const Arrangement& order = side->format.arrangement;
    side->has_dense_pixels =
        order.has_adjacent(channels_) && (line_pixels_ == 1 || order.column == channels_);
  }
  is_plain_copy_ = !transform_ && source.arrangement == target.arrangement &&
                   source.arrangement.count(image) == element_count(image);
  const int64_t pixel_bytes = channels_ * std::max(source_.element_size, target_.element_size);
  // Each channel's part of a piece fills whole cache lines, unless pixels are huge.
  const int64_t unit = pixel_bytes <= kPieceBytes / 4 ? kCacheLine / 2 : 1;
  piece_pixels_ = std::min(round_up(divide_up(kPieceBytes, pixel_bytes), unit), line_pixels_);
  const int steps = (source_.has_dense_pixels ? 0 : 1) + (transform_ ? 1 : 0) +
                    (target_.has_dense_pixels ? 0 : 1);
  if (steps > 1 && !is_plain_copy_) {
    spare_size_ = round_up(piece_pixels_ * pixel_bytes, kCacheLine);
    spares_per_thread_ = steps - 1;
    spare_ = AlignedBuffer(spares_per_thread_ * spare_size_ * cpu_.threads->thread_count());
  }
}

void Conversion::run(const uint8_t* source, uint8_t* target) const {
  if (is_plain_copy_) {
    std::memcpy(target, source,
                samples_ * lines_ * line_pixels_ * channels_ * source_.element_size);
    return;
  }
  const ThreadPool::Caller caller(*cpu_.threads);
  const int64_t line_pieces = divide_up(line_pixels_, piece_pixels_);
  cpu_.threads->run(samples_ * lines_ * line_pieces, [&](int64_t piece, int thread) {
    const int64_t line = piece / line_pieces;
    const int64_t first = piece % line_pieces * piece_pixels_;
    const auto offset_in = [&](const Side& side) {
      const Arrangement& order = side.format.arrangement;
      return (line / lines_ * order.sample + line % lines_ * order.row + first * order.column) *
             side.element_size;
    };
    convert_piece(source + offset_in(source_), target + offset_in(target_),
                  std::min(piece_pixels_, line_pixels_ - first),
                  spare_.data() + spares_per_thread_ * spare_size_ * thread);
  });
}

// Up to three steps, of which the last one writes the target.
void Conversion::convert_piece(const uint8_t* source, uint8_t* target, int64_t pixels,
                               uint8_t* spare) const {
  if (!source_.has_dense_pixels) {
    uint8_t* gathered = transform_ || !target_.has_dense_pixels ? spare : target;
    reorder(source_, source, gathered, pixels);
    source = gathered;
  }
  if (transform_) {
    uint8_t* transformed =
        target_.has_dense_pixels ? target : spare + (spares_per_thread_ - 1) * spare_size_;
    transform_->run(source, nullptr, transformed, pixels * channels_);
    source = transformed;
  }
  if (!target_.has_dense_pixels) {
    reorder(target_, source, target, pixels);
  } else if (source != target) {
    std::memcpy(target, source, pixels * channels_ * target_.element_size);
  }
}

// From the source's order to dense pixels, or from dense pixels to the target's order.
void Conversion::reorder(const Side& side, const uint8_t* source, uint8_t* target,
                         int64_t pixels) const {
  const Arrangement& order = side.format.arrangement;
  const int64_t size = side.element_size;
  const auto axis = [&](int64_t count, int64_t stride, int64_t dense_stride) {
    return &side == &source_ ? CopyAxis{count, stride * size, dense_stride * size}
                             : CopyAxis{count, dense_stride * size, stride * size};
  };
  const CopyAxis blocks = axis(channels_ / order.block_channels, order.block, order.block_channels);
  const CopyAxis line = axis(pixels, order.column, channels_);
  kernels::copy_plane(source, target, blocks, line, order.block_channels * size);
  if (const int64_t rest = channels_ % order.block_channels; rest > 0) {
    kernels::copy_plane(source + blocks.size * blocks.source_stride,
                        target + blocks.size * blocks.target_stride, {}, line, rest * size);
  }
}

}  // namespace outcrop
