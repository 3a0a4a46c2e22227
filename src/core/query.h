#pragma once

#include <cstdint>

#include "core/context.h"

namespace outcrop {

// rknn_query. `command` is any number that a program passed as an rknn_query_cmd.
Status answer_query(Context& context, int command, void* info, uint32_t size);

}  // namespace outcrop
