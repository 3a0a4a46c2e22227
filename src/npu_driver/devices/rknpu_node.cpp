#include "npu_driver/devices/rknpu_node.h"

#include <libdrm/drm.h>

#include "base/ioctl.h"

namespace outcrop::npu_driver {

unsigned long RknpuNode::number_of(rknpu::Request request, unsigned size) const {
  constexpr unsigned kMiscLetter = 'r';
  const unsigned letter = is_drm_ ? DRM_IOCTL_BASE : kMiscLetter;
  const unsigned number = static_cast<unsigned>(request) + (is_drm_ ? DRM_COMMAND_BASE : 0);
  return _IOC(_IOC_READ | _IOC_WRITE, letter, number, size);
}

int RknpuNode::send_until_done(unsigned long number, void* argument) const {
  return retried_ioctl(fd(), number, argument) < 0 ? errno : 0;
}

int RknpuNode::submit_once(rknpu::SubmitArgument& argument) const {
  const unsigned long number = number_of(rknpu::Request::kSubmit, sizeof(argument));
  return ::ioctl(fd(), number, &argument) < 0 ? errno : 0;
}

std::optional<uint32_t> RknpuNode::act(rknpu::Action action, uint32_t value) const {
  rknpu::ActionArgument argument = {action, value};
  return send(rknpu::Request::kAction, argument) == 0 ? std::optional(argument.value)
                                                      : std::nullopt;
}

}  // namespace outcrop::npu_driver
