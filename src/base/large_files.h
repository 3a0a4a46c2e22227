// The calls with 64-bit offsets, which 32-bit glibc needs. musl's plain calls have such offsets,
// and since 1.2.4 it lacks these names.
#pragma once

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#if !defined(__GLIBC__) && !defined(__BIONIC__) && !defined(mmap64)
struct stat64 : stat {};

inline int fstat64(int fd, struct stat64* facts) { return ::fstat(fd, facts); }
inline int ftruncate64(int fd, off_t size) { return ::ftruncate(fd, size); }
inline off_t lseek64(int fd, off_t offset, int whence) { return ::lseek(fd, offset, whence); }
inline void* mmap64(void* place, size_t size, int rights, int flags, int fd, off_t offset) {
  return ::mmap(place, size, rights, flags, fd, offset);
}
#endif
