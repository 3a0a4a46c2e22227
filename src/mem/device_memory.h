#pragma once

#include <cstdint>

#include "base/status.h"
#include "mem/dma_buf.h"

namespace outcrop::mem {

// Memory that a device can reach. It keeps its device open.
class DeviceMemory {
 public:
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;

  uint32_t address() const { return address_; }
  int domain() const { return domain_; }  // The address space that `address` is in.
  int64_t size() const { return size_; }
  uint8_t* data() const { return data_; }  // Null for imported memory.

  // Whether sync() works. Other imports are synced through their descriptor.
  virtual bool can_sync() const { return true; }
  virtual Status sync(SyncDirection direction, int64_t offset, int64_t size) const = 0;

 protected:
  DeviceMemory() = default;

  uint32_t address_ = 0;
  int domain_ = 0;
  int64_t size_ = 0;
  uint8_t* data_ = nullptr;
};

}  // namespace outcrop::mem
