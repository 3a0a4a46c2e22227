// What rknn_query says about an input or output. The rules are those of the vendor's runtime, as
// recorded; docs/api.md lists them.
#pragma once

#include "core/endpoint.h"
#include "rknn_api.h"

namespace outcrop {

// RKNN_QUERY_INPUT_ATTR and RKNN_QUERY_OUTPUT_ATTR.
rknn_tensor_attr plain_attr(const Endpoint& endpoint);

}  // namespace outcrop
