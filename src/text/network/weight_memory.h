#pragma once

#include <memory>
#include <vector>

#include "text/network/matmul.h"

namespace outcrop::text {

// Where a model's weights lie. Each buffer costs a descriptor, so they share a few large ones.
class WeightMemory {
 public:
  struct Place {
    size_t buffer;
    size_t offset;
    size_t size;
  };

  // First all places are reserved, and then the buffers are allocated, with no byte to spare.
  Place reserve(size_t size);
  uint64_t reserved_bytes() const;
  void allocate();
  void release() { buffers_.clear(); }

  rknn_tensor_mem at(const Place& place) const;
  void flush() const;

 private:
  std::vector<size_t> sizes_;
  std::vector<std::unique_ptr<DeviceBuffer>> buffers_;
};

}  // namespace outcrop::text
