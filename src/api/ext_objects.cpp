#include "api/ext_objects.h"

namespace outcrop {
namespace {

struct ObjectTable {
  std::mutex mutex;
  ObjectEntries entries;
};

ObjectTable& objects() {
  // Never destroyed: programs release handles from their own static destructors.
  static ObjectTable& table = *new ObjectTable;
  return table;
}

Status no_such_object(std::string_view kind, const void* handle) {
  return Status::error(RKNN_ERR_CTX_INVALID,
                       "{:#x} is no live {}; pass a handle of that kind that is not released yet",
                       reinterpret_cast<uintptr_t>(handle), kind);
}

}  // namespace

ObjectEntries::node_type reserve_entry(std::string_view kind) {
  objects();  // Its first use allocates too.
  ObjectEntries one = {{0, {kind, nullptr}}};
  return one.extract(one.begin());
}

void* add_entry(ObjectEntries::node_type entry) noexcept {
  ObjectTable& table = objects();
  const std::lock_guard lock(table.mutex);
  uintptr_t serial = 0;
  while (serial == 0 || table.entries.count(serial) > 0) {
    serial = static_cast<uintptr_t>(next_handle());
  }
  entry.key() = serial;
  table.entries.insert(std::move(entry));
  return bit_cast<void*>(serial);
}

Result<std::shared_ptr<const void>> find_any_object(std::string_view kind, const void* handle) {
  ObjectTable& table = objects();
  const std::lock_guard lock(table.mutex);
  const auto found = table.entries.find(reinterpret_cast<uintptr_t>(handle));
  if (found == table.entries.end() || found->second.kind != kind) {
    return no_such_object(kind, handle);
  }
  return found->second.object;
}

Status remove_object(const void* handle) {
  ObjectTable& table = objects();
  // Declared first, so that the object is freed after the lock is released.
  ObjectEntries::node_type removed;
  const std::lock_guard lock(table.mutex);
  removed = table.entries.extract(reinterpret_cast<uintptr_t>(handle));
  return removed.empty() ? no_such_object("object", handle) : Status::ok();
}

}  // namespace outcrop
