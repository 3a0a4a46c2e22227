#include "mem/cache_model.h"

#include <algorithm>
#include <cstring>

namespace outcrop::mem {
namespace {

// 0 for zeros. Each step is one to one, so any single changed word shows.
uint64_t fingerprint(const Region& region) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
  constexpr int kHalfBits = 32;
  constexpr int64_t kWord = sizeof(uint64_t);
  uint64_t hash = 0;
  for (int64_t done = 0; done < region.size; done += kWord) {
    uint64_t word = 0;
    std::memcpy(&word, region.data() + done, std::min(kWord, region.size - done));
    hash = (hash ^ word) * kOddMultiplier;
    hash ^= hash >> kHalfBits;
  }
  return hash;
}

}  // namespace

template <typename Records, typename Visit>
void CacheModel::for_each_overlapping(Records& records, const Region& region, Visit visit) {
  const auto [first, end] = records.equal_range(region.buffer->identity());
  for (auto entry = first; entry != end; ++entry) {
    const Region& other = entry->second.region;
    if (other.offset < region.offset + region.size && region.offset < other.offset + other.size) {
      visit(entry->second);
    }
  }
}

void CacheModel::add(const Region& region) {
  const std::lock_guard lock(mutex_);
  Record record = {region};
  for_each_overlapping(records_, region, [&](const Record& known) {
    if (known.device_fingerprint == fingerprint(known.region)) {
      record.device_fingerprint = fingerprint(region);
    }
  });
  records_.emplace(region.buffer->identity(), record);
}

void CacheModel::remove(const Region& region) {
  const std::lock_guard lock(mutex_);
  const auto [first, end] = records_.equal_range(region.buffer->identity());
  const auto entry = std::find_if(
      first, end, [&](const auto& each) { return each.second.region.buffer == region.buffer; });
  if (entry != end) {
    records_.erase(entry);
  }
}

// A sync covers the whole buffer, whatever part of it was named.
void CacheModel::note_sync(const Region& region, SyncDirection direction) {
  const std::lock_guard lock(mutex_);
  for_each_overlapping(records_, {region.buffer, 0, INT64_MAX}, [&](Record& record) {
    if (direction != SyncDirection::kFromDevice) {
      record.device_fingerprint = fingerprint(record.region);
    }
    if (direction != SyncDirection::kToDevice) {
      record.has_unsynced_result = false;
    }
  });
}

void CacheModel::note_device_write(const Region& region, bool needs_sync) {
  const std::lock_guard lock(mutex_);
  for_each_overlapping(records_, region, [&](Record& record) {
    record.device_fingerprint = fingerprint(record.region);
    record.has_unsynced_result = needs_sync && record.region.buffer == region.buffer;
  });
}

void CacheModel::note_device_read(const Region& region) {
  const std::lock_guard lock(mutex_);
  for_each_overlapping(records_, region,
                       [](Record& record) { record.has_unsynced_result = false; });
}

bool CacheModel::has_unsynced_write(const Region& region) const {
  const std::lock_guard lock(mutex_);
  bool has_one = false;
  for_each_overlapping(records_, region, [&](const Record& record) {
    has_one = has_one || (record.region.buffer == region.buffer &&
                          record.device_fingerprint != fingerprint(record.region));
  });
  return has_one;
}

bool CacheModel::has_unsynced_result(const Region& region) const {
  const std::lock_guard lock(mutex_);
  bool has_one = false;
  for_each_overlapping(records_, region, [&](const Record& record) {
    has_one = has_one || (record.region.buffer == region.buffer && record.has_unsynced_result);
  });
  return has_one;
}

CacheModel& cache_model() {
  // Never destroyed: programs destroy memory from their own static destructors.
  static CacheModel& model = *new CacheModel;
  return model;
}

}  // namespace outcrop::mem
