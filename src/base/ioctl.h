#pragma once

#include <sys/ioctl.h>

#include <cerrno>

namespace outcrop {

// For a request that can safely be sent again after a signal. The result is ioctl's.
inline int retried_ioctl(int fd, unsigned long request, void* argument) {
  int result = 0;
  do {
    result = ::ioctl(fd, request, argument);
  } while (result < 0 && (errno == EINTR || errno == EAGAIN));
  return result;
}

}  // namespace outcrop
