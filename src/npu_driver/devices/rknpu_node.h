#pragma once

#include <optional>
#include <utility>

#include "base/unique_fd.h"
#include "npu_driver/devices/rknpu_abi.h"

namespace outcrop::npu_driver {

// An open node of the vendor's driver, in either of its forms.
class RknpuNode {
 public:
  RknpuNode(UniqueFd fd, bool is_drm) : fd_(std::move(fd)), is_drm_(is_drm) {}

  int fd() const { return fd_.get(); }
  bool is_drm() const { return is_drm_; }

  // The results are an errno, or 0. Only send() repeats a request after a signal.
  template <typename Argument>
  int send(rknpu::Request request, Argument& argument, unsigned size = sizeof(Argument)) const {
    return send_until_done(number_of(request, size), &argument);
  }
  int submit_once(rknpu::SubmitArgument& argument) const;

  // Empty if the driver refuses.
  std::optional<uint32_t> act(rknpu::Action action, uint32_t value = 0) const;

 private:
  unsigned long number_of(rknpu::Request request, unsigned size) const;
  int send_until_done(unsigned long number, void* argument) const;

  UniqueFd fd_;
  bool is_drm_;
};

}  // namespace outcrop::npu_driver
