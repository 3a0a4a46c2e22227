// The C library's functions that the virtual NPU stands in front of. Each has several symbols,
// depending on the age and the word size of the program that calls it.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>

#include <cstdarg>
#include <cstdio>

#include "virtual_npu/board.h"
#include "virtual_npu/kernel.h"
#include "virtual_npu/paths.h"

// Defines the symbol under another name in C++, so that the headers' declarations do not matter.
// In its body, real() is the C library's.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOOK(Result, symbol, parameters)                                                \
  namespace hook_##symbol {                                                             \
    auto real() {                                                                       \
      static const auto next =                                                          \
          reinterpret_cast<Result(*) parameters>(::dlsym(RTLD_NEXT, #symbol));          \
      return next;                                                                      \
    }                                                                                   \
    __attribute__((visibility("default"))) Result function parameters __asm__(#symbol); \
  }                                                                                     \
  Result hook_##symbol::function parameters
// NOLINTEND(bugprone-macro-parentheses)

namespace outcrop::virtual_npu {
namespace {

// No exception may reach a C program.
template <typename Result, typename Body>
Result guarded(Result failure, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    errno = complain(ENOMEM, error.what());
    return failure;
  }
}

// Calls call(path), with a real file in place of one of the board's. Other calls stay outside the
// guard, since a thread may be cancelled in them.
template <typename Result, typename Call>
Result with_stand_in(const char* path, Result failure, Call call) {
  const Entry* entry = guarded<const Entry*>(nullptr, [&] { return find_entry(path); });
  if (entry == nullptr) {
    return call(path);
  }
  return guarded(failure, [&] { return call(stand_in_for(path, *entry).c_str()); });
}

template <typename Call>
int open_with(const char* path, int flags, Call call) {
  const std::optional<int> fd = guarded(std::optional(-1), [&] { return open_path(path, flags); });
  return fd ? *fd : with_stand_in(path, -1, call);
}

FILE* open_stream(FILE* (*real)(const char*, const char*), const char* path, const char* mode) {
  const std::optional<int> fd = guarded(std::optional(-1), [&] { return open_path(path, 0); });
  if (!fd) {
    return real(path, mode);
  }
  return *fd < 0 ? nullptr : ::fdopen(*fd, mode);
}

int check_access(const char* path, int mode) {
  const Entry* entry = find_entry(path);
  if (entry != nullptr && entry->kind == Entry::Kind::kNode && !entry->open && mode != F_OK) {
    errno = EACCES;
    return -1;
  }
  return 0;
}

// Calls call(fd, offset), with a buffer's own file in place of a node.
template <typename Call>
void* map_with(size_t size, int fd, int64_t offset, Call call) {
  return guarded(MAP_FAILED, [&] {
    const std::optional<std::shared_ptr<Pages>> pages = find_pages(fd, offset);
    if (!pages) {
      return call(fd, offset);
    }
    if (!*pages || size > static_cast<uint64_t>((*pages)->size())) {
      errno = EINVAL;
      return MAP_FAILED;
    }
    return call((*pages)->fd(), 0);
  });
}

template <typename Value>
Value first_of(va_list& arguments) {
  const Value value = va_arg(arguments, Value);
  va_end(arguments);
  return value;
}

}  // namespace

// ---- Opening

#define HOOK_OPEN(symbol)                                                                     \
  HOOK(int, symbol, (const char* path, int flags, ...)) {                                     \
    va_list arguments;                                                                        \
    va_start(arguments, flags);                                                               \
    const auto mode = first_of<mode_t>(arguments);                                            \
    return open_with(path, flags, [&](const char* own) { return real()(own, flags, mode); }); \
  }

#define HOOK_OPENAT(symbol)                                                              \
  HOOK(int, symbol, (int folder, const char* path, int flags, ...)) {                    \
    va_list arguments;                                                                   \
    va_start(arguments, flags);                                                          \
    const auto mode = first_of<mode_t>(arguments);                                       \
    return open_with(path, flags,                                                        \
                     [&](const char* own) { return real()(folder, own, flags, mode); }); \
  }

HOOK_OPEN(open)
HOOK_OPEN(open64)
HOOK_OPEN(__open_2)
HOOK_OPEN(__open64_2)
HOOK_OPENAT(openat)
HOOK_OPENAT(openat64)
HOOK_OPENAT(__openat_2)
HOOK_OPENAT(__openat64_2)

HOOK(FILE*, fopen, (const char* path, const char* mode)) { return open_stream(real(), path, mode); }
HOOK(FILE*, fopen64, (const char* path, const char* mode)) {
  return open_stream(real(), path, mode);
}

HOOK(DIR*, opendir, (const char* path)) { return with_stand_in<DIR*>(path, nullptr, real()); }

HOOK(int, close, (int fd)) {
  guarded(0, [&] {
    note_close(fd);
    return 0;
  });
  return real()(fd);
}

// ---- Asking about a path

#define HOOK_STAT(symbol)                                                                \
  HOOK(int, symbol, (const char* path, void* facts)) {                                   \
    return with_stand_in(path, -1, [&](const char* own) { return real()(own, facts); }); \
  }

#define HOOK_OLD_STAT(symbol)                                                                     \
  HOOK(int, symbol, (int version, const char* path, void* facts)) {                               \
    return with_stand_in(path, -1, [&](const char* own) { return real()(version, own, facts); }); \
  }

#define HOOK_STATAT(symbol)                                                                   \
  HOOK(int, symbol, (int folder, const char* path, void* facts, int flags)) {                 \
    return with_stand_in(path, -1,                                                            \
                         [&](const char* own) { return real()(folder, own, facts, flags); }); \
  }

HOOK_STAT(stat)
HOOK_STAT(stat64)
HOOK_STAT(lstat)
HOOK_STAT(lstat64)
HOOK_STAT(__stat64_time64)
HOOK_STAT(__lstat64_time64)
HOOK_OLD_STAT(__xstat)
HOOK_OLD_STAT(__xstat64)
HOOK_OLD_STAT(__lxstat)
HOOK_OLD_STAT(__lxstat64)
HOOK_STATAT(fstatat)
HOOK_STATAT(fstatat64)
HOOK_STATAT(__fstatat64_time64)

HOOK(int, statx, (int folder, const char* path, int flags, unsigned mask, void* facts)) {
  return with_stand_in(path, -1,
                       [&](const char* own) { return real()(folder, own, flags, mask, facts); });
}

HOOK(int, access, (const char* path, int mode)) {
  return with_stand_in(path, -1, [&](const char* own) {
    return check_access(path, mode) == 0 ? real()(own, mode) : -1;
  });
}

// ---- Requests and mappings

#define HOOK_IOCTL(symbol)                                                             \
  HOOK(int, symbol, (int fd, unsigned long code, ...)) {                               \
    va_list arguments;                                                                 \
    va_start(arguments, code);                                                         \
    const Request request = {static_cast<uint32_t>(code), first_of<void*>(arguments)}; \
    const std::optional<int> result =                                                  \
        guarded(std::optional(-1), [&] { return serve_ioctl(fd, request); });          \
    return result ? *result : real()(fd, code, request.argument);                      \
  }

#define HOOK_MMAP(symbol, Offset)                                                             \
  HOOK(void*, symbol, (void* place, size_t size, int rights, int flags, int fd, Offset at)) { \
    return map_with(size, fd, at, [&](int own, int64_t offset) {                              \
      return real()(place, size, rights, flags, own, static_cast<Offset>(offset));            \
    });                                                                                       \
  }

HOOK_IOCTL(ioctl)
HOOK_IOCTL(__ioctl_time64)
HOOK_MMAP(mmap, long)
HOOK_MMAP(mmap64, int64_t)

}  // namespace outcrop::virtual_npu
