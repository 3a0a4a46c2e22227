// The C boundary: no exception crosses it, and every error is one code and one log line.
#pragma once

#include <memory>

#include "api/contexts.h"
#include "base/catching.h"
#include "base/status.h"
#include "soc/availability.h"

#define RKNN_EXPORT extern "C" __attribute__((visibility("default")))

namespace outcrop {

// Logs an error, and returns the code.
int report(const char* function, const Status& status) noexcept;
// What this thread's last failed call has logged.
const char* last_error() noexcept;

// `body` returns a Status.
template <typename Body>
int guarded(const char* function, Body body) noexcept {
  return report(function, catching(body));
}

inline Status check_given(const void* argument, std::string_view name) {
  return argument == nullptr ? Status::invalid_argument("`{}` is NULL", name) : Status::ok();
}

// Calls body(context) in its turn, if the handle is live and its SoC has this function.
template <typename Body>
int with_context(const char* function, rknn_context handle, Body body,
                 Context::Queue queue = Context::Queue::kWaitFor) noexcept {
  return guarded(function, [&]() -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(handle));
    RETURN_IF_ERROR(check_function(context->soc(), function));
    return context->take_turn(queue, [&] { return body(*context); });
  });
}

}  // namespace outcrop
