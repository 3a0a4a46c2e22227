// A record of where the time goes, in the Trace Event format or in the log.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/interruption.h"
#include "base/status.h"

namespace outcrop {

// The numbers are those of rknn_ext_trace.
enum class Phase : uint32_t { kLoad = 1, kCompile = 2, kRun = 4 };

// Ends the trace in progress, and starts one unless `phases` is 0. Without a path it is logged.
Status set_trace(uint32_t phases, const char* path);

bool is_traced(Phase phase);

// `layer` is that of the stack: "runtime", "host", "node" or a device's name.
void trace_span(Phase phase, std::string_view layer, std::string_view name, Clock::time_point start,
                Clock::duration length) noexcept;

// Traces its own lifetime, for which it borrows both names.
class TracedScope {
 public:
  TracedScope(Phase phase, std::string_view layer, std::string_view name)
      : phase_(phase), layer_(layer), name_(name) {
    if (is_traced(phase)) {
      start_ = Clock::now();
    }
  }
  TracedScope(const TracedScope&) = delete;
  TracedScope& operator=(const TracedScope&) = delete;
  ~TracedScope() {
    if (start_ != Clock::time_point()) {
      trace_span(phase_, layer_, name_, start_, Clock::now() - start_);
    }
  }

 private:
  Phase phase_;
  std::string_view layer_;
  std::string_view name_;
  Clock::time_point start_;
};

}  // namespace outcrop
