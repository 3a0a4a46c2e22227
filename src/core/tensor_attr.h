// What rknn_query says about an input or output. The rules are those of the vendor's runtime, as
// recorded; docs/api.md lists them.
#pragma once

#include "core/endpoint.h"
#include "rknn_api.h"

namespace outcrop {

// RKNN_QUERY_INPUT_ATTR and RKNN_QUERY_OUTPUT_ATTR.
rknn_tensor_attr plain_attr(const Endpoint& endpoint);

// RKNN_QUERY_NATIVE_INPUT_ATTR and RKNN_QUERY_NATIVE_OUTPUT_ATTR. RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR
// gives the same: an input that the NPU reads in blocks has no NHWC form.
rknn_tensor_attr native_attr(const Endpoint& endpoint);

rknn_tensor_attr native_nhwc_output_attr(const Endpoint& output);

// Whether the attribute has the endpoint's name, as far as its field holds that.
bool names(const rknn_tensor_attr& attr, const Endpoint& endpoint);

Shape as_nhwc(const Shape& image);

}  // namespace outcrop
