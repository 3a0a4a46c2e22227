#include "model/rknn/read_model.h"

#include <optional>
#include <utility>

#include "model/demands.h"
#include "model/rknn/chain.h"
#include "model/rknn/container.h"
#include "model/rknn/lift_graph.h"
#include "model/rknn/program.h"
#include "model/rknn/tables.h"

namespace outcrop::rknn {
namespace {

// `donor` is the file with the weights that this one lacks, or null.
Result<File> read_file_tables(Bytes bytes, const FileBytes* donor, size_t shape_set) {
  std::optional<File> donated;
  if (donor != nullptr) {
    ASSIGN_OR_RETURN(donated, read_file_tables(donor->bytes, nullptr, 0));
  }
  ASSIGN_OR_RETURN(const Container container, open_container(bytes));
  return read_tables(container, donated ? &*donated : nullptr, shape_set);
}

}  // namespace

Result<ModelFile> read_model(FileBytes contents, const ModelFile* donor, size_t shape_set) {
  const FileBytes* donated = donor != nullptr ? &donor->weights : nullptr;
  ASSIGN_OR_RETURN(File file, read_file_tables(contents.bytes, donated, shape_set));
  split_chains(file);
  GraphOrigin origin;
  ASSIGN_OR_RETURN(Graph graph, lift_graph(file, origin));
  FileBytes weights = donor != nullptr && file.has_borrowed_weights ? donor->weights : contents;
  ModelFile model = {std::move(contents), std::move(weights), std::move(file.info),
                     std::move(graph), std::move(origin)};
  RETURN_IF_ERROR(check_demands(model));
  return model;
}

Result<NpuProgram> read_npu_program(const ModelFile& model) {
  const FileBytes* donated = model.borrows_weights() ? &model.weights : nullptr;
  ASSIGN_OR_RETURN(const File file,
                   read_file_tables(model.contents.bytes, donated, model.info.shape_set));
  return assemble_program(file, model);
}

}  // namespace outcrop::rknn
