#pragma once

#include <string>

#include "core/backend.h"

namespace outcrop {

// The text of RKNN_QUERY_PERF_DETAIL, in the vendor's columns, which public scripts parse. A cell
// that only an NPU could fill is a backslash.
std::string layer_report(const Graph& graph, const NodeTimes& times);

}  // namespace outcrop
