#include "core/shape_choice.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "core/tensor_attr.h"

namespace outcrop {
namespace {

Shape in_api_order(const Shape& shape) { return is_image(shape) ? as_nhwc(shape) : shape; }

Shape in_model_order(const Shape& dims) {
  return is_image(dims) ? Shape{dims[0], dims[3], dims[1], dims[2]} : dims;
}

rknn_tensor_format api_format_of(const Shape& shape) {
  return is_image(shape) ? RKNN_TENSOR_NHWC : RKNN_TENSOR_UNDEFINED;
}

// In the API's order.
std::vector<Shape> shapes_of_input(const ModelInfo& info, uint32_t index) {
  std::vector<Shape> shapes;
  for (const InputShapes& set : info.shape_sets) {
    shapes.push_back(in_api_order(set[index]));
  }
  if (!info.is_dynamic) {
    Shape declared;
    for (const Dimension& dimension : info.declared.inputs[index].dimensions) {
      declared.push_back(std::max<int64_t>(dimension.size, 0));
    }
    shapes.push_back(in_api_order(declared));
  }
  return shapes;
}

// 0 stands for any size.
bool allows(const Shape& listed, const Shape& dims) {
  return std::equal(
      listed.begin(), listed.end(), dims.begin(), dims.end(),
      [](int64_t own, int64_t size) { return size > 0 && (own == 0 || own == size); });
}

Result<Shape> read_shape(const Model& model, const Endpoint& input, const rknn_tensor_attr& attr) {
  const int format = number_in(attr.fmt);
  if (attr.n_dims > kMaxRank || (format != RKNN_TENSOR_NHWC && format != RKNN_TENSOR_UNDEFINED)) {
    return Status::invalid_argument(
        "'{}' has `fmt` {} and {} axes; pass RKNN_TENSOR_NHWC if it is 4-D, and else "
        "RKNN_TENSOR_UNDEFINED",
        input.tensor().name, format, attr.n_dims);
  }
  const Shape dims(attr.dims, attr.dims + attr.n_dims);
  const std::vector<Shape> listed = shapes_of_input(model.info(), input.index());
  if (format == api_format_of(input.shape()) &&
      std::any_of(listed.begin(), listed.end(),
                  [&](const Shape& own) { return allows(own, dims); })) {
    return in_model_order(dims);
  }
  std::string list;
  for (const Shape& shape : listed) {
    list += (list.empty() ? "" : ", ") + to_string(shape);
  }
  return Status::unsupported("input '{}' cannot have the shape {} as {}; as {} it takes {}{}",
                             input.tensor().name, to_string(dims),
                             get_format_string(static_cast<rknn_tensor_format>(format)),
                             get_format_string(api_format_of(input.shape())), list,
                             model.info().is_dynamic ? "" : ", with any size for a 0");
}

}  // namespace

Result<InputShapes> read_shape_choice(const Model& model, const rknn_tensor_attr* attrs,
                                      uint32_t count) {
  if (attrs == nullptr) {
    return Status::invalid_argument("`attr` is NULL; pass the attributes of all inputs");
  }
  const ModelInfo& info = model.info();
  if (!info.takes_other_shapes()) {
    return Status::invalid_model("the model has static shapes; leave the call out");
  }
  if (count != model.inputs().size()) {
    return Status::invalid_argument("{} shapes were passed, but the model has {} inputs", count,
                                    model.inputs().size());
  }
  InputShapes shapes;
  for (const Endpoint& input : model.inputs()) {
    const auto is_its = [&](const rknn_tensor_attr& attr) { return names(attr, input); };
    const rknn_tensor_attr* own = attrs + input.index();
    own = is_its(*own) ? own : std::find_if(attrs, attrs + count, is_its);
    if (own == attrs + count) {
      return Status::unsupported("no attribute has the name '{}'; start from RKNN_QUERY_INPUT_ATTR",
                                 input.tensor().name);
    }
    ASSIGN_OR_RETURN(shapes.emplace_back(), read_shape(model, input, *own));
  }
  if (info.is_dynamic && std::count(info.shape_sets.begin(), info.shape_sets.end(), shapes) == 0) {
    return Status::invalid_argument(
        "the shapes are from different sets; take the same row of each input's dyn_range");
  }
  return shapes;
}

void describe_range(const Model& model, uint32_t index, rknn_input_range& range) {
  const Endpoint& input = model.inputs()[index];
  std::memset(&range, 0, sizeof(range));
  range.index = index;
  range.fmt = api_format_of(input.shape());
  range.n_dims = static_cast<uint32_t>(input.shape().size());
  copy_terminated(input.tensor().name, range.name);
  for (const Shape& shape : shapes_of_input(model.info(), index)) {
    std::copy(shape.begin(), shape.end(), range.dyn_range[range.shape_number++]);
  }
}

}  // namespace outcrop
