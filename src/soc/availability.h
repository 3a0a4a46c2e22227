// Which functions and queries each SoC's runtime has. The emulator refuses the others as a board
// would, so that CI finds them.
#pragma once

#include <string_view>

#include "base/status.h"
#include "soc/soc.h"

namespace outcrop {

// Ok, or the vendor's code with the reason. `function` is a name of the C API.
Status check_function(const SocInfo& soc, std::string_view function);

// `query` is an rknn_query_cmd.
Status check_query(const SocInfo& soc, int query);

}  // namespace outcrop
