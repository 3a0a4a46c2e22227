#include "text/api/guard.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <new>

namespace outcrop::text {
namespace {

// Of fixed size, so that a lack of memory can be reported too.
constexpr size_t kLongestMessage = 1024;
thread_local char last_message[kLongestMessage];

// In the form of the runtime's log.
void log_error(const char* function) {
  constexpr long kNanosecondsPerMillisecond = 1000000;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm time{};
  localtime_r(&now.tv_sec, &time);
  std::fprintf(stderr, "E RKNN: [%02d:%02d:%02d.%03ld] %s: %s\n", time.tm_hour, time.tm_min,
               time.tm_sec, static_cast<long>(now.tv_nsec / kNanosecondsPerMillisecond), function,
               last_message);
}

int report(const char* function, int code, std::string_view message) {
  constexpr unsigned char kDelete = 0x7F;
  const auto harmless = [](unsigned char byte) {
    return byte < ' ' || byte == kDelete ? '?' : static_cast<char>(byte);
  };
  message = message.substr(0, kLongestMessage - 1);
  *std::transform(message.begin(), message.end(), last_message, harmless) = '\0';
  log_error(function);
  return code;
}

}  // namespace

int report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(function, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return report(function, RKNN_ERR_MALLOC_FAIL, "out of memory; use a smaller model or text");
  } catch (const std::exception& error) {
    return report(function, RKNN_ERR_FAIL, error.what());
  } catch (...) {
    return report(function, RKNN_ERR_FAIL, "an unknown exception");
  }
}

const char* last_error() { return last_message; }

void check_pointer(const void* pointer, const char* name) {
  if (pointer == nullptr) {
    refuse_argument("`", name, "` is NULL");
  }
}

void check_array(const void* pointer, size_t count, const char* name) {
  if (count != 0) {
    check_pointer(pointer, name);
  }
}

void check_flags(uint32_t flags, uint32_t known) {
  if ((flags & ~known) != 0) {
    refuse_argument("`flags` has the unknown bits ", flags & ~known, "; zero what you do not use");
  }
}

void check_struct_size(uint32_t struct_size, size_t known_size, const char* name) {
  constexpr uint32_t kLargestStruct = 1024;
  if (struct_size < known_size || struct_size > kLargestStruct) {
    refuse_argument("the struct_size of `", name, "` is ", struct_size,
                    "; set it to the struct's sizeof, ", known_size);
  }
}

void check_no_newer_options(const void* options, uint32_t struct_size, size_t known_size) {
  const auto* bytes = static_cast<const char*>(options);
  if (std::any_of(bytes + known_size, bytes + struct_size, [](char byte) { return byte != 0; })) {
    refuse_argument("`options` sets a member that this version lacks; update librknn_text.so");
  }
}

}  // namespace outcrop::text
