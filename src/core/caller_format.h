// What the fields of the API's structs say about a caller's buffer.
#pragma once

#include "base/status.h"
#include "core/conversion.h"
#include "rknn_api.h"

namespace outcrop {

// These check the buffer's size too.
Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_input& input);
Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_output& output);

int64_t byte_size(const Endpoint& endpoint, const DataFormat& format);

}  // namespace outcrop
