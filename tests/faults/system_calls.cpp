// The C library's functions through which the runtime asks the kernel for something.
#include <dirent.h>
#include <dlfcn.h>
#include <libdrm/drm.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/arithmetic.h"
#include "faults/machine.h"

// Defines the symbol under another name in C++, so that the headers' declarations do not matter. In
// its body, next(...) calls the virtual NPU's or the C library's, unwatched.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTERPOSE(Result, symbol, parameters)                                  \
  namespace interposed_##symbol {                                              \
    template <typename... Args>                                                \
    Result next(Args... args) {                                                \
      const Watching unwatched(false);                                         \
      static const auto real =                                                 \
          reinterpret_cast<Result(*) parameters>(::dlsym(RTLD_NEXT, #symbol)); \
      return real(args...);                                                    \
    }                                                                          \
    Result function parameters __asm__(#symbol);                               \
  }                                                                            \
  Result interposed_##symbol::function parameters

// One that gives `failure` and sets errno.
#define FAILS(Result, symbol, parameters, arguments, failure, error) \
  INTERPOSE(Result, symbol, parameters) { return fails_with(error) ? failure : next arguments; }
// NOLINTEND(bugprone-macro-parentheses)

namespace outcrop::test {
namespace {

bool fails_with(int error) {
  const bool fails = must_fail(Request::kCall);
  errno = fails ? error : errno;
  return fails;
}

// Like close and munmap, these cannot fail for a live buffer.
bool frees_a_buffer(unsigned long code) {
  constexpr unsigned kMemDestroy = 4;
  constexpr unsigned kMiscLetter = 'r';
  return code == DRM_IOCTL_GEM_CLOSE ||
         (_IOC_TYPE(code) == DRM_IOCTL_BASE && _IOC_NR(code) == DRM_COMMAND_BASE + kMemDestroy) ||
         (_IOC_TYPE(code) == kMiscLetter && _IOC_NR(code) == kMemDestroy);
}

void count_pages(size_t size, int change) {
  if (Watching::is_on()) {
    holdings().mapped_pages += change * divide_up(static_cast<int64_t>(size), ::getpagesize());
  }
}

void* counted_mapping(void* address, size_t size) {
  count_pages(address == MAP_FAILED ? 0 : size, 1);
  return address;
}

struct ThreadStart {
  void* (*work)(void*);
  void* argument;
};

void* work_unwatched(void* start) {
  const Watching unwatched(false);
  const std::unique_ptr<ThreadStart> own(static_cast<ThreadStart*>(start));
  return own->work(own->argument);
}

}  // namespace

FAILS(int, open, (const char* path, int flags, mode_t mode), (path, flags, mode), -1, EMFILE)
FAILS(FILE*, fopen, (const char* path, const char* mode), (path, mode), nullptr, EMFILE)
FAILS(DIR*, opendir, (const char* path), (path), nullptr, EMFILE)
FAILS(int, memfd_create, (const char* name, unsigned flags), (name, flags), -1, EMFILE)
FAILS(int, eventfd, (unsigned count, int flags), (count, flags), -1, EMFILE)
FAILS(int, fcntl, (int fd, int command, void* argument), (fd, command, argument), -1, EMFILE)
FAILS(int, fstat, (int fd, void* facts), (fd, facts), -1, ENOMEM)
FAILS(int, poll, (pollfd * fds, nfds_t count, int timeout), (fds, count, timeout), -1, ENOMEM)
FAILS(int, madvise, (void* start, size_t size, int advice), (start, size, advice), -1, ENOMEM)
FAILS(int, sched_getaffinity, (pid_t id, size_t size, void* cpus), (id, size, cpus), -1, EINVAL)
FAILS(off_t, lseek, (int fd, off_t offset, int from), (fd, offset, from), -1, EIO)
FAILS(int64_t, lseek64, (int fd, int64_t offset, int from), (fd, offset, from), -1, EIO)
FAILS(ssize_t, read, (int fd, void* data, size_t size), (fd, data, size), -1, EIO)
FAILS(ssize_t, pread, (int fd, void* data, size_t size, off_t at), (fd, data, size, at), -1, EIO)
FAILS(ssize_t, write, (int fd, const void* data, size_t size), (fd, data, size), -1, ENOSPC)
FAILS(int, ftruncate, (int fd, off_t size), (fd, size), -1, ENOSPC)

FAILS(int, mkdir, (const char* path, mode_t mode), (path, mode), -1, ENOSPC)
FAILS(int, rename, (const char* from, const char* to), (from, to), -1, ENOSPC)

INTERPOSE(int, ioctl, (int fd, unsigned long code, void* argument)) {
  return !frees_a_buffer(code) && fails_with(ENOMEM) ? -1 : next(fd, code, argument);
}

// No trial needs to wait for the disk.
extern "C" int fdatasync(int /*fd*/) { return fails_with(ENOSPC) ? -1 : 0; }

INTERPOSE(int, close, (int fd)) { return next(fd); }

INTERPOSE(void*, mmap, (void* place, size_t size, int rights, int flags, int fd, off_t at)) {
  return fails_with(ENOMEM) ? MAP_FAILED
                            : counted_mapping(next(place, size, rights, flags, fd, at), size);
}

INTERPOSE(void*, mmap64, (void* place, size_t size, int rights, int flags, int fd, int64_t at)) {
  return fails_with(ENOMEM) ? MAP_FAILED
                            : counted_mapping(next(place, size, rights, flags, fd, at), size);
}

INTERPOSE(int, munmap, (void* start, size_t size)) {
  count_pages(size, -1);
  return next(start, size);
}

INTERPOSE(int, pthread_create,
          (pthread_t * thread, const void* settings, void* (*work)(void*), void* argument)) {
  if (!Watching::is_on()) {
    return next(thread, settings, work_unwatched, new ThreadStart{work, argument});
  }
  return must_fail(Request::kCall) ? EAGAIN : next(thread, settings, work, argument);
}

// It may free what pthread_create took.
INTERPOSE(int, pthread_join, (pthread_t thread, void** result)) { return next(thread, result); }

}  // namespace outcrop::test
