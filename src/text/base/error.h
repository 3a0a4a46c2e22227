// Failures travel as exceptions, as far as the C boundary.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "rknn_api.h"

namespace outcrop::text {

class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}

  // One of the RKNN_ERR_ codes.
  int code() const { return code_; }

 private:
  int code_;
};

// Texts and numbers, one after another.
template <typename... Parts>
std::string concatenate(const Parts&... parts) {
  std::string text;
  const auto append = [&text](const auto& part) {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(part)>>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold]] void refuse_model(const Parts&... parts) {
  throw Error(RKNN_ERR_MODEL_INVALID, concatenate(parts...));
}

template <typename... Parts>
[[noreturn, gnu::cold]] void refuse_argument(const Parts&... parts) {
  throw Error(RKNN_ERR_PARAM_INVALID, concatenate(parts...));
}

// Throws unless `code`, the result of the runtime's call `function`, is RKNN_SUCC.
void check(int code, const char* function);

// A name from a file: cut short, and in printable ASCII alone.
std::string printable_name(std::string_view name);

// The same in quotes, for a message.
std::string quoted_name(std::string_view name);

// The `name` of each row of a table, with commas between them.
template <typename Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto& row : table) {
    names.append(names.empty() ? "" : ", ").append(row.name);
  }
  return names;
}

}  // namespace outcrop::text
