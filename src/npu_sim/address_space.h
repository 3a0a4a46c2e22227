#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>

#include "base/bytes.h"
#include "base/status.h"

namespace outcrop::npu_sim {

// A buffer as the NPU sees it. The bytes are someone else's.
class Block {
 public:
  Block(uint8_t* data, int64_t size) : data_(data), size_(size) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  Bytes bytes() const { return {data_, size_}; }

  // The range has been checked.
  virtual void write(int64_t offset, Bytes bytes) {
    std::memcpy(data_ + offset, bytes.data(), bytes.size());
  }

 private:
  uint8_t* data_;
  int64_t size_;
};

// The NPU's 32-bit addresses. Like the IOMMU it hands them out from the top, and it leaves a page
// free behind each block, so that an overrun is a fault.
class AddressSpace {
 public:
  static constexpr int64_t kWholeSize = int64_t{1} << 32;
  static constexpr int64_t kPageSize = 4096;

  explicit AddressSpace(int64_t size = kWholeSize) : size_(size) {}

  // Empty if there is no room.
  std::optional<uint32_t> map(std::shared_ptr<Block> block);
  void unmap(uint32_t address) { blocks_.erase(address); }

  // Both fail unless the range lies in one block.
  Result<Bytes> read(int64_t address, int64_t size) const;
  Status write(int64_t address, Bytes bytes) const;

  // Up to the end of its block. Empty if the address lies in none.
  Bytes read_to_end(int64_t address) const;

 private:
  struct Place {
    Block* block;
    int64_t offset;
  };

  Result<Place> find(int64_t address, int64_t size) const;

  int64_t size_;
  std::map<int64_t, std::shared_ptr<Block>, std::greater<>> blocks_;
};

}  // namespace outcrop::npu_sim
