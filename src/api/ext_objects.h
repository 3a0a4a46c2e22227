// The handles of rknn_ext.h.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "api/guard.h"
#include "extension/draft.h"
#include "extension/pipeline.h"
#include "extension/pool.h"
#include "rknn_ext.h"

namespace outcrop {

struct OpenedModel {
  ModelFile file;
  ProcessorFactory make_processor = nullptr;
};

struct LockedDraft {
  std::mutex mutex;
  extension::Draft draft;
};

// What each type of handle stands for. The names tell the kinds apart, too.
template <typename Handle>
struct ObjectOf;

template <>
struct ObjectOf<rknn_ext_model> {
  using Type = const OpenedModel;
  static constexpr std::string_view kName = "model";
};
template <>
struct ObjectOf<rknn_ext_graph> {
  using Type = LockedDraft;
  static constexpr std::string_view kName = "graph";
};
template <>
struct ObjectOf<rknn_ext_compilation> {
  using Type = const Compilation;
  static constexpr std::string_view kName = "compilation";
};
template <>
struct ObjectOf<rknn_ext_tensor> {
  using Type = SharedTensor;
  static constexpr std::string_view kName = "tensor";
};
template <>
struct ObjectOf<rknn_ext_event> {
  using Type = Event;
  static constexpr std::string_view kName = "event";
};
template <>
struct ObjectOf<rknn_ext_pipeline> {
  using Type = extension::Pipeline;
  static constexpr std::string_view kName = "pipeline";
};
template <>
struct ObjectOf<rknn_ext_pool> {
  using Type = extension::Pool;
  static constexpr std::string_view kName = "pool";
};

struct ObjectEntry {
  std::string_view kind;
  std::shared_ptr<const void> object;
};

// A handle is a serial number in the shape of a pointer.
using ObjectEntries = std::map<uintptr_t, ObjectEntry>;

// Making an object may start a run, or take over the caller's data, so nothing may fail behind it.
// That is why its entry is allocated first.
ObjectEntries::node_type reserve_entry(std::string_view kind);
void* add_entry(ObjectEntries::node_type entry) noexcept;

Result<std::shared_ptr<const void>> find_any_object(std::string_view kind, const void* handle);
Status remove_object(const void* handle);

template <typename Handle>
Result<std::shared_ptr<typename ObjectOf<Handle>::Type>> find_object(Handle handle) {
  ASSIGN_OR_RETURN(const auto object, find_any_object(ObjectOf<Handle>::kName, handle));
  return std::static_pointer_cast<typename ObjectOf<Handle>::Type>(
      std::const_pointer_cast<void>(object));
}

// Gives `*handle` to what make() returns. It is NULL after an error.
template <typename Handle, typename Make>
int create_object(const char* function, Handle* handle, Make make) noexcept {
  return guarded(function, [&]() -> Status {
    RETURN_IF_ERROR(check_given(handle, ObjectOf<Handle>::kName));
    *handle = nullptr;
    ObjectEntries::node_type entry = reserve_entry(ObjectOf<Handle>::kName);
    ASSIGN_OR_RETURN(entry.mapped().object, make());
    *handle = static_cast<Handle>(add_entry(std::move(entry)));
    return Status::ok();
  });
}

// Calls body(object), if the handle is live.
template <typename Handle, typename Body>
int with_object(const char* function, Handle handle, Body body) noexcept {
  return guarded(function, [&]() -> Status {
    ASSIGN_OR_RETURN(const auto object, find_object(handle));
    return body(*object);
  });
}

}  // namespace outcrop
