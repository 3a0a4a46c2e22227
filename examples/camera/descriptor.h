#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace example {

// The owner of an open descriptor. Failures throw, with `what` in their message.
class Descriptor {
 public:
  Descriptor(int fd, const std::string& what) : fd_(fd) {
    if (fd < 0) {
      throw std::system_error(errno, std::generic_category(), what);
    }
  }
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) {
      close(fd_);
    }
  }

  int get() const { return fd_; }

  int control(unsigned long request, void* argument, const char* what) const {
    int result = 0;
    while ((result = ioctl(fd_, request, argument)) < 0) {
      if (errno != EINTR) {
        throw std::system_error(errno, std::generic_category(), what);
      }
    }
    return result;
  }

 private:
  int fd_;
};

}  // namespace example
