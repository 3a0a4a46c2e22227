#include "rknn/inputs.h"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <memory>
#include <random>
#include <utility>

#include "base/file.h"

namespace outcrop::tool {
namespace {

enum NhwcAxis { kSamples, kRows, kColumns, kChannels };

bool takes_pictures(const rknn_tensor_attr& attr) {
  const uint32_t channels = attr.dims[kChannels];
  return attr.fmt == RKNN_TENSOR_NHWC && (channels == 1 || channels == 3 || channels == 4);
}

// Every sample of a batch gets the same picture.
Result<Input> decode_picture(Bytes file, const rknn_tensor_attr& attr, ChannelOrder order) {
  if (!takes_pictures(attr)) {
    return Status::invalid_argument("it is no .npy file, and the input {} takes no picture",
                                    to_string(shape_of(attr)));
  }
  const auto channels = static_cast<int>(attr.dims[kChannels]);
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(file.data(), static_cast<int>(file.size()), &width, &height, nullptr,
                            channels),
      stbi_image_free);
  if (!pixels) {
    return Status::invalid_argument("it is no JPEG, PNG or .npy file ({})", stbi_failure_reason());
  }
  Array array = Array::zeros(DataType::kUInt8, shape_of(attr));
  const int64_t sample_size = array.count() / array.shape[kSamples];
  const auto rows = static_cast<int>(attr.dims[kRows]);
  const auto columns = static_cast<int>(attr.dims[kColumns]);
  uint8_t* first = array.bytes.data();
  if (rows == height && columns == width) {
    std::copy_n(pixels.get(), sample_size, first);
  } else if (stbir_resize_uint8(pixels.get(), width, height, 0, first, columns, rows, 0,
                                channels) == 0) {
    return Status::invalid_argument("it cannot be resized to {}x{}", columns, rows);
  }
  for (int64_t i = 0; order == ChannelOrder::kBgr && channels > 1 && i < sample_size;
       i += channels) {
    std::swap(first[i], first[i + 2]);
  }
  for (int64_t sample = 1; sample < array.shape[kSamples]; ++sample) {
    std::copy_n(first, sample_size, first + sample * sample_size);
  }
  return Input{std::move(array)};
}

Shape without_ones(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

// The array's shape tells its layout.
Result<Input> fit_array(Array array, const rknn_tensor_attr& attr) {
  const Shape wanted = shape_of(attr);
  const bool is_4d = attr.fmt == RKNN_TENSOR_NHWC;
  const Shape nchw =
      is_4d ? Shape{wanted[kSamples], wanted[kChannels], wanted[kRows], wanted[kColumns]} : wanted;
  if (array.shape == nchw && array.shape != wanted) {
    return Input{std::move(array), RKNN_TENSOR_NCHW};
  }
  const bool is_flat = array.shape.size() == 1 || !is_4d;
  if (without_ones(array.shape) == without_ones(wanted) ||
      (is_flat && array.count() == element_count(wanted))) {
    return Input{std::move(array), attr.fmt};
  }
  if (without_ones(array.shape) == without_ones(nchw)) {
    return Input{std::move(array), RKNN_TENSOR_NCHW};
  }
  return Status::invalid_argument("its shape is {}, but input '{}' takes {}",
                                  to_string(array.shape), attr.name, to_string(wanted));
}

Result<Input> parse_input(Bytes file, const rknn_tensor_attr& attr, ChannelOrder order) {
  if (!is_npy(file)) {
    return decode_picture(file, attr, order);
  }
  ASSIGN_OR_RETURN(Array array, parse_npy(file));
  return fit_array(std::move(array), attr);
}

}  // namespace

Shape shape_of(const rknn_tensor_attr& attr) { return {attr.dims, attr.dims + attr.n_dims}; }

Result<std::vector<Input>> read_inputs(const std::vector<rknn_tensor_attr>& attrs,
                                       const std::vector<std::string>& paths, ChannelOrder order) {
  if (paths.size() != attrs.size()) {
    return Status::invalid_argument(
        "the model has {} inputs, but {} files were given; 'rknn info' lists the inputs",
        attrs.size(), paths.size());
  }
  std::vector<Input> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(paths[i]));
    Result<Input> input = parse_input(file.bytes(), attrs[i], order);
    RETURN_IF_ERROR(input.status().within(paths[i]));
    inputs.push_back(std::move(input).value());
  }
  return inputs;
}

std::vector<Input> make_up_inputs(const std::vector<rknn_tensor_attr>& attrs) {
  std::minstd_rand random;
  std::uniform_real_distribution<double> fraction(0, 1);
  std::vector<Input> inputs;
  for (const rknn_tensor_attr& attr : attrs) {
    const auto own_type = static_cast<DataType>(attr.type);
    const bool holds_reals = is_float(own_type) || size_of(own_type) == 1;
    const DataType real_type = takes_pictures(attr) ? DataType::kUInt8 : DataType::kFloat32;
    Array array = Array::zeros(holds_reals && own_type != DataType::kBool ? real_type : own_type,
                               shape_of(attr));
    // Indices stay 0, which is always in range.
    for (int64_t i = 0; holds_reals && i < array.count(); ++i) {
      const double range = array.type == DataType::kUInt8 ? UINT8_MAX : 1;
      store_element(array.type, array.bytes.data(), i, fraction(random) * range);
    }
    inputs.push_back({std::move(array), attr.fmt});
  }
  return inputs;
}

}  // namespace outcrop::tool
