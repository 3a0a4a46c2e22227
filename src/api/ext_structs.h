// Reading and writing the structs of rknn_ext.h, whose sizes are the caller's.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "api/guard.h"
#include "core/shared_tensor.h"
#include "model/ports.h"
#include "rknn_ext.h"

namespace outcrop {

// The size that a struct states, if that can be one.
Result<size_t> stated_size(const void* given, std::string_view name);

// Fields that the caller's version lacks are 0. One that ours lacks must be.
template <typename Struct>
Result<Struct> read_struct(const Struct* given, std::string_view name) {
  ASSIGN_OR_RETURN(const size_t size, stated_size(given, name));
  const auto* bytes = reinterpret_cast<const uint8_t*>(given);
  const size_t known = std::min(size, sizeof(Struct));
  if (std::any_of(bytes + known, bytes + size, [](uint8_t byte) { return byte != 0; })) {
    return Status::invalid_argument("`{}` sets a field of a later release; upgrade Outcrop", name);
  }
  Struct copy{};
  std::memcpy(&copy, given, known);
  return copy;
}

template <typename Struct>
Result<Struct> read_options(const Struct* given) {
  return given == nullptr ? Struct{} : read_struct(given, "options");
}

template <typename Struct>
Status write_struct(Struct answer, Struct* given, std::string_view name) {
  ASSIGN_OR_RETURN(const size_t size, stated_size(given, name));
  answer.struct_size = static_cast<uint32_t>(size);
  std::memset(given, 0, size);
  std::memcpy(given, &answer, std::min(size, sizeof(Struct)));
  return Status::ok();
}

// The number in a field of an enum's type, if it is one from 0 to `last`.
template <typename Enum>
Result<Enum> read_enum(const Enum& field, Enum last, std::string_view name) {
  const int number = number_in(field);
  if (number < 0 || number > last) {
    return Status::invalid_argument("`{}` is {}, but must be from 0 to {}", name, number,
                                    static_cast<int>(last));
  }
  return static_cast<Enum>(number);
}

inline Status end_of_list() { return Status::error(RKNN_EXT_ERR_END, ""); }

inline std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

// Its axes may be free.
Result<DeclaredPort> read_declaration(const rknn_ext_value_info& info);
Result<std::vector<DeclaredPort>> read_declarations(const rknn_ext_value_info* const* infos,
                                                    uint32_t count);
// They may not.
Result<Shape> fixed_shape_of(const DeclaredPort& port);
Result<TensorForm> read_form(const rknn_ext_value_info& info);

// It borrows the tensor's name.
rknn_ext_value_info describe_value(const Tensor& tensor, const Shape& shape);
rknn_ext_value_info describe_form(const TensorForm& form);

// Memory is copied. A path or descriptor is read, or mapped if that is allowed.
enum class Reading { kCopy, kMayMap };
Result<SharedBytes> read_bytes(const rknn_ext_bytes& bytes, Reading reading);

}  // namespace outcrop
