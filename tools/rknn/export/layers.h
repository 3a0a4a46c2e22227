// The ONNX form of what the reader lifted from the NPU's registers.
#pragma once

#include "rknn/export/exporter.h"

namespace outcrop::tool {

// Both give the node's real result, but for its final bounds.
Result<Name> export_convolution(Exporter& exporter, const Node& node,
                                const Convolution& convolution);
Name export_channel_function(Exporter& exporter, const Node& node);

// ONNX's attributes for a window, with the padding behind that gives at least this output.
Attributes window_attributes(const Window& window, const Shape& input, const Shape& output);

// Cuts off what the window gives beyond `output`.
Name trimmed(Exporter& exporter, const Name& value, const Window& window, const Shape& input,
             const Shape& output);

}  // namespace outcrop::tool
