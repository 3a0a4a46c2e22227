// Errors as values. Each one ends as an API result code and one log line.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "rknn_api.h"

namespace outcrop {

// A message gives what was found, what was expected and the cure. Success allocates nothing.
class [[nodiscard]] Status {
 public:
  template <typename... Args>
  using Format = fmt::format_string<Args...>;

  static Status ok() noexcept { return {}; }

  // Not inline: every place that hands an error on would get a copy.
  Status(const Status& other);
  Status(Status&& other) noexcept;
  Status& operator=(const Status& other);
  Status& operator=(Status&& other) noexcept;
  ~Status();

  // For the codes that have no factory below.
  template <typename... Args>
  static Status error(int code, Format<Args...> format, Args&&... args) {
    return {code, format, fmt::make_format_args(args...)};
  }

  // The caller passed something wrong.
  template <typename... Args>
  static Status invalid_argument(Format<Args...> format, Args&&... args) {
    return error(RKNN_ERR_PARAM_INVALID, format, std::forward<Args>(args)...);
  }

  // The file is damaged, or is no model.
  template <typename... Args>
  static Status invalid_model(Format<Args...> format, Args&&... args) {
    return error(RKNN_ERR_MODEL_INVALID, format, std::forward<Args>(args)...);
  }

  // The request is well-formed, but Outcrop or the SoC cannot do it.
  template <typename... Args>
  static Status unsupported(Format<Args...> format, Args&&... args) {
    return error(RKNN_ERR_FAIL, format, std::forward<Args>(args)...);
  }

  bool is_ok() const { return code_ == RKNN_SUCC; }
  int code() const { return code_; }
  const std::string& message() const { return message_; }

  // For an error that programs provoke on purpose, to find something out.
  Status as_warning() && {
    is_warning_ = true;
    return std::move(*this);
  }
  bool is_warning() const { return is_warning_; }

  // The same error, with the place where it happened in front.
  Status within(std::string_view place) const;

 private:
  Status() = default;
  Status(int code, fmt::string_view format, fmt::format_args args);

  int code_ = RKNN_SUCC;
  bool is_warning_ = false;
  std::string message_;
};

// A value, or the error that stands in its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status error) : status_(std::move(error)) {}

  bool is_ok() const { return value_.has_value(); }
  Status status() const { return status_; }

  const T& value() const& { return value_.value(); }
  T value() && { return std::move(value_.value()); }

 private:
  // A std::variant of the two is slow to compile.
  std::optional<T> value_;
  Status status_ = Status::ok();
};

}  // namespace outcrop

#define RETURN_IF_ERROR(expression)                                   \
  if (::outcrop::Status failure_ = (expression); !failure_.is_ok()) { \
    return failure_;                                                  \
  }                                                                   \
  static_assert(true)

#define OUTCROP_PASTE(left, right) left##right
#define OUTCROP_RESULT_NAME(line) OUTCROP_PASTE(result_, line)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define OUTCROP_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.is_ok()) {                                     \
    return result.status();                                  \
  }                                                          \
  target = std::move(result).value()
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  OUTCROP_ASSIGN_OR_RETURN(OUTCROP_RESULT_NAME(__LINE__), target, expression)
