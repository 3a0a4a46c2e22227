#pragma once

#include <map>
#include <string_view>

#include "virtual_npu/board.h"
#include "virtual_npu/buffer.h"
#include "virtual_npu/open_file.h"

namespace outcrop::virtual_npu {

// What the DRM core does for any driver: its name, handles, and dma-bufs. By itself it is a
// display.
class DrmFile : public OpenFile {
 public:
  DrmFile(std::string_view name, Version version) : name_(name), version_(version) {}

  int ioctl(const Request& request) final;
  std::shared_ptr<Pages> pages_at(int64_t offset) final;

  uint32_t add(std::shared_ptr<Buffer> buffer);
  std::shared_ptr<Buffer> find(uint32_t handle) const;  // May be null.
  bool remove(uint32_t handle);

 protected:
  // `number` counts from the driver's first request.
  virtual int serve(unsigned number, const Request& request);
  virtual std::shared_ptr<Domain> domain_for_imports() { return nullptr; }

 private:
  int import(int fd, uint32_t& handle);
  int serve_buffers(const Request& request);

  std::string_view name_;
  Version version_;
  mutable std::recursive_mutex mutex_;
  std::map<uint32_t, std::shared_ptr<Buffer>> handles_;
};

}  // namespace outcrop::virtual_npu
