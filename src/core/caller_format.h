// What the fields of the API's structs say about a caller's buffer.
#pragma once

#include "base/checker.h"
#include "base/status.h"
#include "core/conversion.h"
#include "rknn_api.h"

namespace outcrop {

// These two check the buffer's size too.
Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_input& input, Checker& checker);
Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_output& output, Checker& checker);

// For rknn_set_io_mem. Programs change `type` and `fmt` but leave `dims` and the sizes as they
// were, so those are not read. Allocates nothing.
Result<DataFormat> format_of(const Endpoint& endpoint, const rknn_tensor_attr& attr,
                             Checker& checker);

int64_t byte_size(const Endpoint& endpoint, const DataFormat& format);

}  // namespace outcrop
