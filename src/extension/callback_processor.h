#pragma once

#include "core/processor.h"
#include "rknn_ext.h"

namespace outcrop::extension {

// Its `release` is called when the result, its copies and all that they have made are gone.
ProcessorFactory make_processor_factory(const rknn_ext_processor& callbacks);

}  // namespace outcrop::extension
