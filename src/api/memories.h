#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "base/checker.h"
#include "mem/buffer.h"
#include "rknn_api.h"
#include "soc/soc.h"

namespace outcrop {

// The live rknn_tensor_mem structs. They belong to no context, since programs create memory through
// one, bind it to a second and destroy it through a third.
//
// A struct is known by the serial number in its priv_data, so a copy of it works too. Structs are
// never freed and are reused late, so that a destroyed one can safely be found out.
class MemoryTable {
 public:
  struct Entry {
    mem::Region region;
    Checker::Mode check_mode = Checker::Mode::kOff;
    const SocInfo* soc = nullptr;  // Null for memory that was made without a context.
  };

  rknn_tensor_mem* add(const Entry& entry);
  // With the offset and size that `memory` has now: programs change them.
  Result<Entry> find(const rknn_tensor_mem* memory) const;
  // Allocates nothing.
  Status remove(const rknn_tensor_mem* memory);

  // The allocated buffer that holds these bytes, or null.
  std::shared_ptr<mem::Buffer> find_owner(Bytes bytes) const;

  // For RKNN_CHECK, when the program ends.
  void report_leftovers() const;

 private:
  static constexpr size_t kQuarantine = 1024;

  using Descriptions = std::list<rknn_tensor_mem>;

  struct Record : Entry {
    Descriptions::iterator description;
  };

  mutable std::mutex mutex_;
  std::map<uintptr_t, Record> entries_;
  uintptr_t next_serial_ = 1;
  Descriptions live_;
  Descriptions retired_;  // The oldest comes first.
};

MemoryTable& memories();

}  // namespace outcrop
