// The JSON and BSON documents inside a .rknn file.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/status.h"
#include "model/attributes.h"

namespace outcrop::rknn {

// Adds the members of a BSON document of the form {name: {dtype, value}}. Bytes that do not start
// with their own length are no document, and add nothing.
Status read_bson_attributes(Bytes bytes, Attributes& attributes);

// From JSON of the form {tensor: {dtype, layout}}, the dtype of each tensor.
Result<std::map<std::string, std::string>> read_port_types(std::string_view json);

}  // namespace outcrop::rknn
