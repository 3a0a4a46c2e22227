// The board's files in /dev, /proc and /sys.
#pragma once

#include <functional>
#include <string>

#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

struct Entry {
  enum class Kind { kMissing, kNode, kText, kFolder };

  Kind kind = Kind::kMissing;
  // Of a node. It is empty if the user may not open it.
  std::function<std::shared_ptr<OpenFile>()> open;
  std::string text;
};

// Null for a path that is left to the machine. The machine's own GPUs, heaps and device tree are
// missing.
const Entry* find_entry(const char* path);

// A real file of the same kind, for stat, access and opendir. A folder's has the same names in it.
std::string stand_in_for(const char* path, const Entry& entry);

}  // namespace outcrop::virtual_npu
