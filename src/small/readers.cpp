#include "base/text.h"
#include "model/onnx/read_model.h"
#include "small/left_out.h"

namespace outcrop::onnx {

// Exporters write the field ir_version first. This only chooses the error's wording.
bool is_model(Bytes bytes) { return starts_with(bytes.text(), "\x08"); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is the reader's.
Result<ModelFile> read_model(FileBytes /*contents*/, const std::vector<Shape>& /*input_shapes*/) {
  return left_out("the ONNX reader");
}

}  // namespace outcrop::onnx
