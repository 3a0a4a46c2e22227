// A line of JSON for each request, in the file that VIRTUAL_NPU_TRACE names.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace outcrop::virtual_npu {

bool is_traced();

// `members` are such as `, "size": 4`.
void write_trace(std::string_view op, std::string_view members);

template <typename... Args>
void trace(std::string_view op, fmt::format_string<Args...> members, Args&&... args) {
  if (is_traced()) {
    write_trace(op, fmt::format(members, std::forward<Args>(args)...));
  }
}

// Writes a line with what the NPU sees at `address`, unless the last such line said the same.
void trace_contents(std::string_view op, int64_t address, Bytes bytes);

}  // namespace outcrop::virtual_npu
