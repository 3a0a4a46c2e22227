// The C boundary: no exception crosses it, and every error is one code and one log line.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <new>

#include "api/contexts.h"
#include "base/status.h"
#include "soc/availability.h"

#define RKNN_EXPORT extern "C" __attribute__((visibility("default")))

namespace outcrop {

// Logs an error, and returns the code.
int report(const char* function, const Status& status) noexcept;
int report_exception(const char* function, int code, const char* cause) noexcept;

// `body` returns a Status.
template <typename Body>
int guarded(const char* function, Body body) noexcept {
  try {
    return report(function, body());
  } catch (const std::bad_alloc&) {
    return report_exception(function, RKNN_ERR_MALLOC_FAIL, "out of memory");
  } catch (const std::exception& error) {
    return report_exception(function, RKNN_ERR_FAIL, error.what());
  }
}

// Calls body(context), if the handle is live and its SoC has this function.
template <typename Entry, typename Body>
int with_entry(const ContextTable<Entry>& table, const char* function, rknn_context handle,
               Body body) noexcept {
  return guarded(function, [&]() -> Status {
    // Shared, so that destroying it on another thread cannot free it under us.
    ASSIGN_OR_RETURN(const std::shared_ptr<Entry> context, table.find(handle));
    RETURN_IF_ERROR(check_function(context->soc(), function));
    const std::lock_guard lock(context->mutex());
    return body(*context);
  });
}

template <typename Body>
int with_context(const char* function, rknn_context handle, Body body) noexcept {
  return with_entry(contexts(), function, handle, body);
}

}  // namespace outcrop
