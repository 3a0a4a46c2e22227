#include "base/status.h"

namespace outcrop {

Status::Status(int code, fmt::string_view format, fmt::format_args args)
    : code_(code), message_(fmt::vformat(format, args)) {}

Status::Status(const Status& other) = default;
Status::Status(Status&& other) noexcept = default;
Status& Status::operator=(const Status& other) = default;
Status& Status::operator=(Status&& other) noexcept = default;
Status::~Status() = default;

Status Status::within(std::string_view place) const {
  return is_ok() ? ok() : error(code_, "{}: {}", place, message_);
}

}  // namespace outcrop
