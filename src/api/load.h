// From the arguments of rknn_init to a compilation.
#pragma once

#include <cstdint>
#include <memory>

#include "core/compilation.h"
#include "rknn_api.h"

namespace outcrop {

struct InitRequest {
  const void* model = nullptr;
  uint32_t size = 0;
  uint32_t flags = 0;
  const rknn_init_extend* extend = nullptr;

  bool has(uint32_t flag) const { return (flags & flag) != 0; }
};

Result<std::shared_ptr<const Compilation>> load_model(const InitRequest& request);

}  // namespace outcrop
