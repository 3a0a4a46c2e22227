#include "model/model_file.h"

#include <utility>

#include "base/text.h"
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
    {"<!DOCTYPE", "the file is a web page, not a model; download the raw file"},
};

}  // namespace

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
  for (const ForeignFormat& format : kForeignFormats) {
    if (starts_with(contents.bytes.text(), format.magic)) {
      return Status::invalid_model("{}", format.explanation);
    }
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
