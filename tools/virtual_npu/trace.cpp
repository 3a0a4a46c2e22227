#include "virtual_npu/trace.h"

#include <fcntl.h>

#include <map>
#include <mutex>

#include "base/environment.h"
#include "base/unique_fd.h"
#include "virtual_npu/board.h"

namespace outcrop::virtual_npu {
namespace {

const std::string& trace_path() {
  static const std::string& path = *new std::string(environment_variable("VIRTUAL_NPU_TRACE"));
  return path;
}

}  // namespace

bool is_traced() { return !trace_path().empty(); }

// The file is open only meanwhile, since programs under test count their descriptors.
void write_trace(std::string_view op, std::string_view members) {
  constexpr mode_t kReadAndWrite = 0666;
  const std::string line = fmt::format("{{\"op\": \"{}\"{}}}\n", op, members);
  const UniqueFd file(
      ::open(trace_path().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kReadAndWrite));
  if (::write(file.get(), line.data(), line.size()) != static_cast<ssize_t>(line.size())) {
    complain(0, fmt::format("cannot write to '{}', which VIRTUAL_NPU_TRACE names", trace_path()));
  }
}

void trace_contents(std::string_view op, int64_t address, Bytes bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  static std::mutex mutex;
  static auto& last = *new std::map<std::string_view, std::pair<int64_t, std::string>>;
  const std::lock_guard lock(mutex);
  if (last[op].first == address && last[op].second == bytes.text()) {
    return;
  }
  last[op] = {address, std::string(bytes.text())};
  std::string hex;
  for (const uint8_t byte : bytes.text()) {
    hex += kDigits[byte / kDigits.size()];
    hex += kDigits[byte % kDigits.size()];
  }
  trace(op, R"(, "address": {}, "hex": "{}")", address, hex);
}

}  // namespace outcrop::virtual_npu
