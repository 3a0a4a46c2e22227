#include "core/conversion.h"

#include <utility>

namespace outcrop {
namespace {

using kernels::ChannelTransform;

ChannelFunction normalizing(const Port& port) {
  if (port.mean.empty()) {
    return kernels::dequantizing(kRealValues);
  }
  ChannelFunction function;
  for (size_t channel = 0; channel < port.mean.size(); ++channel) {
    function.bias.push_back(-port.mean[channel]);
    function.scale.push_back(1.0 / port.deviation[channel]);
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
    return ChannelTransform(kernels, format.type, normalizing(endpoint.port()), stored);
  }
  return ChannelTransform::between(kernels, stored, given);
}

}  // namespace

Conversion::Conversion(const Endpoint& endpoint, const DataFormat& format, Cpu cpu)
    : format_(format),
      cpu_(std::move(cpu)),
      count_(endpoint.count()),
      transform_(plan_transform(endpoint, format, *cpu_.kernels)) {
  const Shape& image = endpoint.image();
  if (transform_ && format.arrangement.is_dense_nhwc(image)) {
    return;
  }
  // Normalising needs channels last. An output has no such need, and where it ends up without gaps
  // it is reordered while its elements are still narrow.
  const bool widens_last = !endpoint.is_input() && format.arrangement.count(image) == count_;
  const DataType moved = widens_last ? endpoint.tensor().type() : format.type;
  reorders_first_ = endpoint.is_input() || widens_last;
  plan_copies(image, !endpoint.is_input(), size_of(moved));
  if (transform_) {
    between_passes_ = AlignedBuffer(count_ * size_of(moved));
  }
}

// One copy for the whole blocks of channels, and one for the rest.
void Conversion::plan_copies(const Shape& image, bool is_to_caller, int64_t element_size) {
  const Arrangement& theirs = format_.arrangement;
  const Strides dense = strides_of(image, Layout::kChannelsLast);
  const auto add = [&](int64_t first_block, int64_t blocks, int64_t channels) {
    const Shape shape = {image[kBatchAxis], blocks, image[kRowAxis], image[kColumnAxis], channels};
    Strides source = {theirs.sample, theirs.block, theirs.row, theirs.column, 1};
    Strides target = {dense[kBatchAxis], theirs.block_channels, dense[kRowAxis], dense[kColumnAxis],
                      1};
    if (is_to_caller) {
      std::swap(source, target);
    }
    if (element_count(shape) > 0) {
      copies_.push_back({kernels::StridedCopy(shape, source, target, element_size),
                         first_block * source[kBlocksAxis] * element_size,
                         first_block * target[kBlocksAxis] * element_size});
    }
  };
  const int64_t whole_blocks = image[kChannelAxis] / theirs.block_channels;
  add(0, whole_blocks, theirs.block_channels);
  add(whole_blocks, 1, image[kChannelAxis] % theirs.block_channels);
}

void Conversion::reorder(const uint8_t* source, uint8_t* target) const {
  for (const Copy& each : copies_) {
    each.copy.run(source + each.source_offset, target + each.target_offset, *cpu_.threads);
  }
}

void Conversion::run(const uint8_t* source, uint8_t* target) const {
  if (!transform_) {
    reorder(source, target);
  } else if (copies_.empty()) {
    transform_->run(source, nullptr, target, count_, *cpu_.threads);
  } else if (reorders_first_) {
    reorder(source, between_passes_.data());
    transform_->run(between_passes_.data(), nullptr, target, count_, *cpu_.threads);
  } else {
    transform_->run(source, nullptr, between_passes_.data(), count_, *cpu_.threads);
    reorder(between_passes_.data(), target);
  }
}

}  // namespace outcrop
