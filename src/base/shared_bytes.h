#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/bytes.h"

namespace outcrop {

// Bytes that never change, with whatever keeps them alive. A copy costs nothing. They may have any
// alignment.
class SharedBytes {
 public:
  SharedBytes() = default;
  // `owner` is null if someone has promised to keep them.
  SharedBytes(Bytes bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}
  SharedBytes(AlignedBuffer buffer)
      : bytes_(buffer.bytes()), owner_(std::make_shared<AlignedBuffer>(std::move(buffer))) {}
  SharedBytes(std::vector<uint8_t> vector)
      : bytes_(vector.data(), static_cast<int64_t>(vector.size())),
        owner_(std::make_shared<std::vector<uint8_t>>(std::move(vector))) {}

  Bytes bytes() const { return bytes_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }

  const uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return static_cast<size_t>(bytes_.size()); }
  bool empty() const { return bytes_.empty(); }
  const uint8_t* begin() const { return data(); }
  const uint8_t* end() const { return data() + size(); }

 private:
  Bytes bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace outcrop
