#include "model/model_file.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "base/trace.h"
#include "model/onnx/read_model.h"
#include "model/rknn/container.h"
#include "model/rknn/read_model.h"

namespace outcrop {
namespace {

struct ForeignFormat {
  std::string_view magic;
  std::string_view explanation;
};

constexpr ForeignFormat kForeignFormats[] = {
    {"version https://git-lfs",
     "the file is a Git LFS pointer, not the model itself; fetch the model with 'git lfs pull'"},
    {"RKNX",
     "the file is from the RKNN3 toolkit, whose NPUs have another API; convert the network with "
     "RKNN-Toolkit2"},
    {"GGUF", "the file is a language model; open its path with rknn_text.h or rknn_ext_model_open"},
    {"<!DOCTYPE", "the file is a web page, not a model; download the raw file"},
};

Result<size_t> find_shape_set(const ModelInfo& info, const InputShapes& shapes) {
  const std::vector<InputShapes>& sets = info.shape_sets;
  if (shapes.empty()) {
    return size_t{0};
  }
  if (const auto found = std::find(sets.begin(), sets.end(), shapes); found != sets.end()) {
    return static_cast<size_t>(found - sets.begin());
  }
  std::string listed;
  for (const InputShapes& set : sets) {
    listed += (listed.empty() ? "" : "; ") + to_string(set);
  }
  return Status::unsupported(
      "the model was not compiled for {}, in its own order of axes; take one of: {}",
      to_string(shapes), listed);
}

Result<ModelFile> read_from_compiled_file(const FileBytes& contents) {
  ASSIGN_OR_RETURN(CompiledFile compiled, read_compiled_file({contents.bytes, contents.owner}));
  if (compiled.model.empty() || is_compiled_file(compiled.model.bytes())) {
    return Status::invalid_model(
        "the file is from a cache folder, and holds no model; use rknn_ext_compilation_save");
  }
  FileBytes inner(compiled.model.bytes(), compiled.model.owner());
  inner.external = std::make_shared<ExternalData>(nullptr, std::move(compiled.external));
  ASSIGN_OR_RETURN(ModelFile file, read_model_file(std::move(inner)));
  file.stored = std::make_shared<StoredLayers>(std::move(compiled.layers));
  return file;
}

}  // namespace

ModelInfo describe_foreign_model(ModelFormat format) {
  ModelInfo info;
  info.format = format;
  info.soc = "RK3588";
  info.npu_design = "RKNPU v2";
  return info;
}

Result<ModelFile> read_for_shapes(const ModelFile& model, const InputShapes& shapes) {
  const TracedScope traced(Phase::kLoad, "runtime", "read for shapes");
  if (model.info.format == ModelFormat::kRknn) {
    ASSIGN_OR_RETURN(const size_t set, find_shape_set(model.info, shapes));
    return rknn::read_model(model.contents, model.borrows_weights() ? &model : nullptr, set);
  }
  RETURN_IF_ERROR(shapes.empty() ? Status::ok() : model.info.declared.check(shapes));
  if (model.info.format == ModelFormat::kOnnx) {
    return onnx::read_model(model.contents, shapes);
  }
  ASSIGN_OR_RETURN(Graph graph, model.info.declared.as_graph(shapes));
  return ModelFile{{}, {}, model.info, std::move(graph)};
}

bool is_encrypted_model(Bytes bytes) {
  // The newer scheme leaves the header plain, with a marker in its spare bytes.
  constexpr int64_t kSpareBytes = 24;
  constexpr int64_t kSpareCount = 24;
  return starts_with(bytes.text(), "CYPTRKNN") ||
         (starts_with(bytes.text(), rknn::kMagic) && bytes.holds(kSpareBytes, kSpareCount) &&
          bytes.part(kSpareBytes, kSpareCount).text().find("RKCE") != std::string_view::npos);
}

Result<FileBytes> read_model_bytes(const std::string& path, FileRange range) {
  ASSIGN_OR_RETURN(AlignedBuffer buffer, read_file(path, range));
  FileBytes contents(std::move(buffer));
  contents.path = path;
  return contents;
}

Result<ModelFile> read_model_file(FileBytes contents, const ModelFile* donor) {
  const TracedScope traced(Phase::kLoad, "runtime", "read");
  if (contents.bytes.size() > limits::kLargestFile) {
    return Status::invalid_model("the model has {} bytes, but must be under 2 GiB",
                                 contents.bytes.size());
  }
  for (const ForeignFormat& format : kForeignFormats) {
    if (starts_with(contents.bytes.text(), format.magic)) {
      return Status::invalid_model("{}", format.explanation);
    }
  }
  if (is_compiled_file(contents.bytes)) {
    return read_from_compiled_file(contents);
  }
  if (is_encrypted_model(contents.bytes)) {
    return Status::error(RKNN_ERR_DECRYPT_FAILED,
                         "the model is encrypted, and only Rockchip holds the key that opens it; "
                         "use the plain .rknn file");
  }
  if (!starts_with(contents.bytes.text(), rknn::kMagic) && onnx::is_model(contents.bytes)) {
    return onnx::read_model(std::move(contents));
  }
  return rknn::read_model(std::move(contents), donor);
}

}  // namespace outcrop
