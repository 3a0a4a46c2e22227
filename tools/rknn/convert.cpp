// rknn convert: the network of a .rknn file, as ONNX.
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/file.h"
#include "rknn/commands.h"
#include "rknn/export/model.h"
#include "rknn/report.h"

namespace outcrop::tool {

Status convert(const ConvertOptions& options) {
  std::error_code ignored;
  if (std::filesystem::equivalent(options.model, options.result, ignored)) {
    return Status::invalid_argument("'{}' is the model itself; name another file", options.result);
  }
  ASSIGN_OR_RETURN(FileBytes bytes, read_model_bytes(options.model));
  ASSIGN_OR_RETURN(const ModelFile model, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const std::string exported, export_model(model));

  std::ofstream file(options.result, std::ios::binary);
  file << exported;
  file.close();
  if (!file) {
    return Status::invalid_argument("cannot write '{}': {}", options.result, errno_text(errno));
  }
  if (options.prints_json) {
    print_json({{"model", options.model},
                {"result", options.result},
                {"bytes", exported.size()},
                {"is_first_shape_set", model.info.is_dynamic}});
  } else if (model.info.is_dynamic) {
    fmt::print("The model has several sets of input shapes. The ONNX file has the first.\n");
  }
  return Status::ok();
}

}  // namespace outcrop::tool
