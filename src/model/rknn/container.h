// The envelope of a .rknn file: a header, the payload, and a JSON document that we do not need.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/status.h"

namespace outcrop::rknn {

inline constexpr std::string_view kMagic = "RKNN";

struct Container {
  uint64_t version = 0;
  int64_t size = 0;  // Of the payload.
  Bytes flatbuffer;

  // The compact container of RV1103 and RV1106 keeps these in front of its FlatBuffer.
  bool is_compact = false;
  Bytes tasks;
  Bytes registers;
  Bytes weights;
};

Result<Container> open_container(Bytes file);

}  // namespace outcrop::rknn
