#pragma once

#include <string>

#include "core/model.h"

namespace outcrop {

// The text of RKNN_QUERY_PERF_DETAIL, in the vendor's columns, which public scripts parse. A cell
// that needs the hardware's counters is a backslash.
std::string layer_report(const Model& model, const NodeTimes& times);

}  // namespace outcrop
