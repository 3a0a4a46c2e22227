#include "model/model_file.h"

#include <utility>

#include "base/text.h"
#include "model/rknn/container.h"
#include "model/rknn/lift_graph.h"
#include "model/rknn/tables.h"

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

void ModelFile::drop_weights() {
  for (Node& node : graph.nodes) {
    if (node.convolution) {
      node.convolution->read_weights = nullptr;
    }
  }
  bytes = AlignedBuffer();
}

bool is_encrypted_model(Bytes bytes) {
  // The newer scheme leaves the header plain, with a marker in its spare bytes.
  constexpr int64_t kSpareBytes = 24;
  constexpr int64_t kSpareCount = 24;
  return starts_with(bytes.text(), "CYPTRKNN") ||
         (starts_with(bytes.text(), rknn::kMagic) && bytes.holds(kSpareBytes, kSpareCount) &&
          bytes.part(kSpareBytes, kSpareCount).text().find("RKCE") != std::string_view::npos);
}

Result<ModelFile> read_model_file(AlignedBuffer bytes) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (starts_with(bytes.bytes().text(), format.magic)) {
      return Status::invalid_model("{}", format.explanation);
    }
  }
  if (is_encrypted_model(bytes.bytes())) {
    return Status::error(RKNN_ERR_DECRYPT_FAILED,
                         "the model is encrypted, and only Rockchip holds the key that opens it; "
                         "use the plain .rknn file");
  }
  ASSIGN_OR_RETURN(const rknn::Container container, rknn::open_container(bytes.bytes()));
  ASSIGN_OR_RETURN(rknn::File file, rknn::read_tables(container));
  ASSIGN_OR_RETURN(Graph graph, rknn::lift_graph(file));
  return ModelFile{std::move(bytes), std::move(file.info), std::move(graph)};
}

}  // namespace outcrop
