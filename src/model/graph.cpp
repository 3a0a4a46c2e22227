#include "model/graph.h"

namespace outcrop {

std::vector<double> Tensor::stored_values() const {
  std::vector<double> values(data.size() / size_of(type()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = load_element(type(), data.data(), static_cast<int64_t>(i));
  }
  return values;
}

std::vector<double> Tensor::real_values() const {
  std::vector<double> values = stored_values();
  for (double& value : values) {
    value = (value - encoding.zero_point) * encoding.scale;
  }
  return values;
}

std::vector<int64_t> Tensor::integers() const {
  const std::vector<double> values = stored_values();
  std::vector<int64_t> whole(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    store_element(DataType::kInt64, &whole[i], 0, values[i]);
  }
  return whole;
}

Result<std::vector<float>> Convolution::read_weights() const {
  ASSIGN_OR_RETURN(const KernelSource source, open_weights());
  return source.read_all();
}

std::string describe(const Node& node) {
  return fmt::format("node '{}' ({})", node.name, node.source_op);
}

}  // namespace outcrop
