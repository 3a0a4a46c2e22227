#include "gpu/plan.h"

#include <utility>

#include "gpu/instance.h"

namespace outcrop::gpu {

Format Format::of(const Value& value) {
  return {static_cast<cl_int>(value.type()), static_cast<cl_int>(value.offset),
          value.encoding.scale, static_cast<cl_float>(value.encoding.zero_point)};
}

Status Plan::build_programs(std::shared_ptr<opencl::Device> owner,
                            const std::string& cache_folder) {
  device = std::move(owner);
  const auto build = [&](Step& step) -> Status {
    ASSIGN_OR_RETURN(step.program, device->build(step.source(), step.options, cache_folder));
    return Status::ok();
  };
  for (Step& step : steps) {
    RETURN_IF_ERROR(build(step));
  }
  for (std::vector<Border>* borders : {&inputs, &outputs}) {
    for (Border& border : *borders) {
      RETURN_IF_ERROR(build(border.copy));
    }
  }
  return Status::ok();
}

Result<std::unique_ptr<SegmentInstance>> Plan::instantiate() const {
  return create_instance(*this);
}

}  // namespace outcrop::gpu
