#pragma once

#include <unistd.h>

#include <utility>

namespace outcrop {

// The one owner of a file descriptor. Negative means none.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  UniqueFd(const UniqueFd&) = delete;
  UniqueFd& operator=(const UniqueFd&) = delete;
  ~UniqueFd() {
    if (is_valid()) {
      ::close(fd_);
    }
  }

  bool is_valid() const { return fd_ >= 0; }
  int get() const { return fd_; }
  // The caller becomes the owner.
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

}  // namespace outcrop
