// A node in /dev that a program has opened.
#pragma once

#include <linux/ioctl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "virtual_npu/pages.h"

namespace outcrop::virtual_npu {

// An ioctl.
struct Request {
  uint32_t code = 0;
  void* argument = nullptr;

  unsigned letter() const { return _IOC_TYPE(code); }
  unsigned number() const { return _IOC_NR(code); }
  size_t size() const { return _IOC_SIZE(code); }

  // Calls handle(Struct&), which returns an errno or 0. As in the kernel, a shorter struct is
  // padded with zeros, and is copied back even after an error.
  template <typename Struct, typename Handle>
  int serve(Handle handle) const {
    if (argument == nullptr) {
      return EFAULT;
    }
    Struct copy{};
    std::memcpy(&copy, argument, std::min(size(), sizeof(copy)));
    const int error = handle(copy);
    if ((_IOC_DIR(code) & _IOC_READ) != 0) {
      std::memcpy(argument, &copy, std::min(size(), sizeof(copy)));
    }
    return error;
  }
};

// Any thread may call these.
class OpenFile {
 public:
  OpenFile() = default;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  // An errno, or 0.
  virtual int ioctl(const Request& request) = 0;

  // What mmap finds at this offset, or null.
  virtual std::shared_ptr<Pages> pages_at(int64_t /*offset*/) { return nullptr; }
};

}  // namespace outcrop::virtual_npu
