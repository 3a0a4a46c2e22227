#include "text/network/weight_memory.h"

#include <numeric>

namespace outcrop::text {

WeightMemory::Place WeightMemory::reserve(size_t size) {
  constexpr size_t kLargestBuffer = size_t{512} << 20;
  if (sizes_.empty() || sizes_.back() + size > kLargestBuffer) {
    sizes_.push_back(0);
  }
  // Sizes are multiples of a tile, so every offset is aligned.
  const Place place = {sizes_.size() - 1, sizes_.back(), size};
  sizes_.back() += size;
  return place;
}

uint64_t WeightMemory::reserved_bytes() const {
  return std::accumulate(sizes_.begin(), sizes_.end(), uint64_t{0});
}

void WeightMemory::allocate() {
  // The runtime syncs a cacheable B before each product: for each token, all of the weights.
  const rknn_mem_alloc_flags flags =
      npu_cores() > 0 ? RKNN_FLAG_MEMORY_NON_CACHEABLE : RKNN_FLAG_MEMORY_CACHEABLE;
  for (const size_t size : sizes_) {
    buffers_.push_back(std::make_unique<DeviceBuffer>(size, flags));
  }
}

rknn_tensor_mem WeightMemory::at(const Place& place) const {
  rknn_tensor_mem part = buffers_.at(place.buffer)->memory();
  part.offset += static_cast<int32_t>(place.offset);
  part.size = static_cast<uint32_t>(place.size);
  return part;
}

void WeightMemory::flush() const {
  for (const auto& buffer : buffers_) {
    buffer->flush();
  }
}

}  // namespace outcrop::text
