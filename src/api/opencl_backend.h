#pragma once

#include <memory>
#include <string>

#include "core/backend.h"

namespace outcrop {

struct OpenClChoices {
  bool allows_float16 = false;
  std::string cache_folder;
  void* queue = nullptr;  // The caller's cl_command_queue, if any.
};

Result<std::shared_ptr<const Backend>> open_opencl_backend(const OpenClChoices& choices);

}  // namespace outcrop
