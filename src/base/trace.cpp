#include "base/trace.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace outcrop {
namespace {

std::atomic<uint32_t> traced_phases{0};
std::mutex trace_mutex;
// Null while spans go to the log. Perfetto also opens a file whose list was never closed.
std::FILE* trace_file = nullptr;
const char* trace_separator = "";

std::string_view name_of(Phase phase) {
  switch (phase) {
    case Phase::kLoad: return "load";
    case Phase::kCompile: return "compile";
    default: return "run";
  }
}

std::string as_json_text(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : printable(text)) {
    quoted += letter == '"' || letter == '\\' ? "\\" : "";
    quoted += letter;
  }
  return quoted + '"';
}

double in_microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

Status close_trace_file() {
  std::FILE* file = std::exchange(trace_file, nullptr);
  if (file == nullptr) {
    return Status::ok();
  }
  const bool is_whole = std::fputs("\n]\n", file) >= 0 && std::ferror(file) == 0;
  if (std::fclose(file) != 0 || !is_whole) {
    return Status::error(RKNN_ERR_FAIL, "cannot write the trace: {}", errno_text(errno));
  }
  return Status::ok();
}

}  // namespace

Status set_trace(uint32_t phases, const char* path) {
  const std::lock_guard lock(trace_mutex);
  traced_phases = 0;
  RETURN_IF_ERROR(close_trace_file());
  if (phases != 0 && path != nullptr) {
    trace_file = std::fopen(path, "we");
    if (trace_file == nullptr) {
      return Status::invalid_argument("cannot write '{}': {}", path, errno_text(errno));
    }
    std::fputs("[", trace_file);
    trace_separator = "";
  }
  traced_phases = phases;
  return Status::ok();
}

bool is_traced(Phase phase) {
  return (traced_phases.load(std::memory_order_relaxed) & static_cast<uint32_t>(phase)) != 0;
}

void trace_span(Phase phase, std::string_view layer, std::string_view name, Clock::time_point start,
                Clock::duration length) noexcept {
  try {
    const std::lock_guard lock(trace_mutex);
    if (!is_traced(phase)) {
      return;
    }
    if (trace_file == nullptr) {
      write_log_line(LogLevel::kDebug, fmt::format("{}, {}: {} took {:.1f} us", name_of(phase),
                                                   layer, name, in_microseconds(length)));
      return;
    }
    const std::string event = fmt::format(
        "{}\n{{\"ph\":\"X\",\"cat\":\"{},{}\",\"name\":{},\"ts\":{:.3f},\"dur\":{:.3f},"
        "\"pid\":{},\"tid\":{}}}",
        trace_separator, name_of(phase), layer, as_json_text(name),
        in_microseconds(start.time_since_epoch()), in_microseconds(length), ::getpid(),
        ::syscall(SYS_gettid));
    std::fputs(event.c_str(), trace_file);
    trace_separator = ",";
  } catch (const std::exception&) {
    // A trace with a gap is better than a failed run.
  }
}

}  // namespace outcrop
