#include "core/layer_dump.h"

#include <algorithm>
#include <cctype>

#include "base/environment.h"
#include "base/file.h"
#include "base/npy.h"

namespace outcrop {
namespace {

// A name from the model must not choose a folder.
std::string as_file_name(std::string name) {
  constexpr size_t kLongest = 200;
  const auto is_unsafe = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-' && letter != '.';
  };
  std::replace_if(name.begin(), name.end(), is_unsafe, '_');
  return name.substr(0, kLongest);
}

class Dumper {
 public:
  Dumper(const Model& model, const Executor& executor)
      : model_(model),
        executor_(executor),
        folder_(environment_variable("RKNN_DUMP_DIR")),
        keeps_types_(environment_variable("RKNN_DUMP_QUANT") == "1") {
    folder_ = folder_.empty() ? "dumps" : folder_;
  }

  const std::string& folder() const { return folder_; }

  Status write(size_t layer, std::string_view op, TensorId id) const {
    const Tensor& tensor = model_.graph().tensors[id];
    const Shape shape = with_batch(tensor.shape, model_.info().batch_size);
    const Shape image = as_image(shape);
    const DataFormat source = DataFormat::of(tensor.encoding, Arrangement::channels_last(image));
    const DataFormat target =
        DataFormat::of(keeps_types_ ? tensor.encoding : kRealValues, Arrangement::nchw(image));
    const AlignedBuffer elements(element_count(shape) * size_of(target.type));
    Conversion(image, source, target, model_.cpu()).run(executor_.place_of(id), elements.data());
    const std::string name = as_file_name(fmt::format("{:03}_{}_{}", layer, op, tensor.name));
    return save_npy(fmt::format("{}/{}.npy", folder_, name), target.type, shape, elements.bytes());
  }

 private:
  const Model& model_;
  const Executor& executor_;
  std::string folder_;
  bool keeps_types_;
};

}  // namespace

Status dump_layers(const Model& model, const Executor& executor) {
  const Dumper dumper(model, executor);
  const Graph& graph = model.graph();
  RETURN_IF_ERROR(make_folder(dumper.folder()));
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    RETURN_IF_ERROR(dumper.write(index, "InputOperator", graph.inputs[index].tensor));
  }
  for (const Model::Part& layer : model.parts()) {
    const size_t node = layer.part.end_node - 1;
    for (const TensorId id : layer.part.outputs) {
      RETURN_IF_ERROR(dumper.write(graph.inputs.size() + node, graph.nodes[node].source_op, id));
    }
  }
  return Status::ok();
}

}  // namespace outcrop
