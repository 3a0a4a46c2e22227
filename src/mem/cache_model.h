#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "mem/buffer.h"

namespace outcrop::mem {

// For RKNN_CHECK: what a board's NPU and CPU would each see of the memory. A PC's cache is
// coherent, so a forgotten rknn_mem_sync does no harm there, and only this record can show it.
//
// It goes by the memory itself, so that two wrappers of one descriptor agree. Any thread may call.
class CacheModel {
 public:
  // The region counts as zeros for the device, unless it overlaps one that is known.
  void add(const Region& region);
  void remove(const Region& region);

  void note_sync(const Region& region, SyncDirection direction);
  // With `needs_sync`, the CPU may not read the region until it syncs.
  void note_device_write(const Region& region, bool needs_sync);
  // A result that goes on to another run was never the CPU's to read.
  void note_device_read(const Region& region);

  // Whether the CPU has changed it since the device last saw it.
  bool has_unsynced_write(const Region& region) const;
  // Whether the device has written it, and the CPU has not synced since.
  bool has_unsynced_result(const Region& region) const;

 private:
  struct Record {
    Region region;
    uint64_t device_fingerprint = 0;
    bool has_unsynced_result = false;
  };

  template <typename Records, typename Visit>
  static void for_each_overlapping(Records& records, const Region& region, Visit visit);

  mutable std::mutex mutex_;
  std::multimap<Buffer::Identity, Record> records_;
};

CacheModel& cache_model();

}  // namespace outcrop::mem
