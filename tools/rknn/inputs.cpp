#include "rknn/inputs.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <random>
#include <utility>

#include "base/file.h"
#include "core/tensor_attr.h"

namespace outcrop::tool {
namespace {

enum NhwcAxis { kSamples, kRows, kColumns, kChannels };

bool takes_pictures(const rknn_tensor_attr& attr) {
  const uint32_t channels = attr.dims[kChannels];
  return attr.fmt == RKNN_TENSOR_NHWC && (channels == 1 || channels == 3 || channels == 4);
}

PictureSize size_taken_by(const rknn_tensor_attr& attr) {
  return {static_cast<int>(attr.dims[kColumns]), static_cast<int>(attr.dims[kRows])};
}

// Every sample of a batch gets the same picture.
Result<Input> fit_picture(Bytes file, const rknn_tensor_attr& attr, PictureOptions options) {
  RETURN_IF_ERROR(picture_size(file).status());
  if (!takes_pictures(attr)) {
    return Status::invalid_argument("it is no .npy file, and the input {} takes no picture",
                                    to_string(shape_of(attr)));
  }
  Array array = Array::zeros(DataType::kUInt8, shape_of(attr));
  uint8_t* first = array.bytes.data();
  RETURN_IF_ERROR(decode_picture(file, size_taken_by(attr), static_cast<int>(attr.dims[kChannels]),
                                 options, first));
  const int64_t sample_size = array.count() / array.shape[kSamples];
  for (int64_t sample = 1; sample < array.shape[kSamples]; ++sample) {
    std::copy_n(first, sample_size, first + sample * sample_size);
  }
  return Input{std::move(array)};
}

Shape nchw_shape_of(const rknn_tensor_attr& attr) {
  Shape shape = shape_of(attr);
  return attr.fmt == RKNN_TENSOR_NHWC
             ? Shape{shape[kSamples], shape[kChannels], shape[kRows], shape[kColumns]}
             : shape;
}

// An array's shape tells its layout. Empty if it does not fit.
std::optional<rknn_tensor_format> layout_of(const Shape& shape, const rknn_tensor_attr& attr) {
  const Shape wanted = shape_of(attr);
  const Shape nchw = nchw_shape_of(attr);
  if (shape == nchw && shape != wanted) {
    return RKNN_TENSOR_NCHW;
  }
  const bool is_flat = shape.size() == 1 || attr.fmt != RKNN_TENSOR_NHWC;
  if (has_same_order(shape, wanted) || (is_flat && element_count(shape) == element_count(wanted))) {
    return attr.fmt;
  }
  return has_same_order(shape, nchw) ? std::optional(RKNN_TENSOR_NCHW) : std::nullopt;
}

Result<Input> parse_input(Bytes file, const rknn_tensor_attr& attr, PictureOptions options) {
  if (!is_npy(file)) {
    return fit_picture(file, attr, options);
  }
  ASSIGN_OR_RETURN(Array array, parse_npy(file));
  const std::optional<rknn_tensor_format> layout = layout_of(array.shape, attr);
  if (!layout) {
    return Status::invalid_argument("its shape is {}, but input '{}' takes {}",
                                    to_string(array.shape), attr.name, to_string(shape_of(attr)));
  }
  return Input{std::move(array), *layout};
}

// The input's own shape is best, then that in NCHW, then any other that can be passed.
double misfit_of(const Shape& shape, const rknn_tensor_attr& attr) {
  if (shape == shape_of(attr)) {
    return 0;
  }
  if (shape == nchw_shape_of(attr)) {
    return 1;
  }
  return layout_of(shape, attr) ? 2 : HUGE_VAL;
}

// For each set, how far the file is from the input's shape. Infinite if it cannot be passed.
Result<std::vector<double>> misfits_of(Bytes file, const std::vector<ShapeSet>& sets,
                                       size_t input) {
  std::vector<double> misfits;
  if (is_npy(file)) {
    ASSIGN_OR_RETURN(const Array array, parse_npy(file));
    for (const ShapeSet& set : sets) {
      misfits.push_back(misfit_of(array.shape, set[input]));
    }
    return misfits;
  }
  ASSIGN_OR_RETURN(const PictureSize size, picture_size(file));
  const auto stretch = [](double from, double to) { return std::abs(std::log(to / from)); };
  for (const ShapeSet& set : sets) {
    const auto [width, height] = size_taken_by(set[input]);
    const bool is_picture = takes_pictures(set[input]);
    misfits.push_back(is_picture ? stretch(size.width, width) + stretch(size.height, height) : 0);
  }
  return misfits;
}

// Whether the file's shape, in the API's order, fits the fixed axes and so has filled the free
// ones.
bool fill_from(const Shape& shape, rknn_tensor_attr& attr) {
  const auto fits = [](int64_t size, uint32_t own) {
    return size > 0 && (own == 0 || own == size);
  };
  if (!std::equal(shape.begin(), shape.end(), attr.dims, attr.dims + attr.n_dims, fits)) {
    return false;
  }
  std::copy(shape.begin(), shape.end(), attr.dims);
  return true;
}

Status fill_from_file(Bytes file, rknn_tensor_attr& attr) {
  const Shape declared = shape_of(attr);
  const bool is_4d = attr.fmt == RKNN_TENSOR_NHWC;
  if (std::find(declared.begin(), declared.end(), 0) == declared.end()) {
    return Status::ok();
  }
  if (!is_npy(file)) {
    constexpr uint32_t kRgbChannels = 3;
    ASSIGN_OR_RETURN(const PictureSize size, picture_size(file));
    const int64_t defaults[] = {1, size.height, size.width, kRgbChannels};
    for (size_t axis = 0; axis < std::min(declared.size(), std::size(defaults)); ++axis) {
      attr.dims[axis] = static_cast<uint32_t>(declared[axis] > 0 ? declared[axis] : defaults[axis]);
    }
    return is_4d ? Status::ok()
                 : Status::invalid_argument("input '{}' takes no picture", attr.name);
  }
  ASSIGN_OR_RETURN(const Array array, parse_npy(file));
  const Shape& shape = array.shape;
  if (fill_from(shape, attr) || (is_4d && is_image(shape) && fill_from(as_nhwc(shape), attr))) {
    return Status::ok();
  }
  return Status::invalid_argument("its shape is {}, but input '{}' takes {}, with any size for a 0",
                                  to_string(shape), attr.name, to_string(declared));
}

Status check_file_count(const ShapeSet& attrs, const std::vector<std::string>& paths) {
  if (paths.size() != attrs.size()) {
    return Status::invalid_argument(
        "the model has {} inputs, but {} files were given; 'rknn info' lists the inputs",
        attrs.size(), paths.size());
  }
  return Status::ok();
}

// Noise, of the type that a program would pass.
std::vector<Input> make_up_inputs(const ShapeSet& attrs) {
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

}  // namespace

Shape shape_of(const rknn_tensor_attr& attr) { return {attr.dims, attr.dims + attr.n_dims}; }

bool has_same_order(Shape left, Shape right) {
  for (Shape* shape : {&left, &right}) {
    shape->erase(std::remove(shape->begin(), shape->end(), 1), shape->end());
  }
  return left == right;
}

Result<std::vector<Input>> read_inputs(const ShapeSet& attrs, const std::vector<std::string>& paths,
                                       PictureOptions options) {
  RETURN_IF_ERROR(check_file_count(attrs, paths));
  std::vector<Input> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(paths[i]));
    Result<Input> input = parse_input(file.bytes(), attrs[i], options);
    RETURN_IF_ERROR(input.status().within(paths[i]));
    inputs.push_back(std::move(input).value());
  }
  return inputs;
}

Result<size_t> choose_shape_set(const std::vector<ShapeSet>& sets,
                                const std::vector<std::string>& paths) {
  RETURN_IF_ERROR(check_file_count(sets.front(), paths));
  std::vector<double> sums(sets.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(paths[i]));
    const Result<std::vector<double>> misfits = misfits_of(file.bytes(), sets, i);
    RETURN_IF_ERROR(misfits.status().within(paths[i]));
    std::transform(sums.begin(), sums.end(), misfits.value().begin(), sums.begin(), std::plus());
    if (std::isinf(*std::min_element(sums.begin(), sums.end()))) {
      std::string shapes;
      for (const ShapeSet& set : sets) {
        shapes += (shapes.empty() ? "" : " or ") + to_string(shape_of(set[i]));
      }
      return Status::invalid_argument("{}: its shape fits no set{}; input '{}' takes {}", paths[i],
                                      i > 0 ? " that the earlier inputs fit" : "",
                                      sets.front()[i].name, shapes);
    }
  }
  return static_cast<size_t>(std::min_element(sums.begin(), sums.end()) - sums.begin());
}

Result<ShapeSet> fill_free_axes(ShapeSet attrs, const std::vector<std::string>& paths) {
  if (paths.empty()) {
    return Status::invalid_argument("the model has free axes; give inputs, whose shapes fill them");
  }
  RETURN_IF_ERROR(check_file_count(attrs, paths));
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(paths[i]));
    RETURN_IF_ERROR(fill_from_file(file.bytes(), attrs[i]).within(paths[i]));
  }
  return attrs;
}

Result<std::vector<Input>> read_or_make_up_inputs(const ShapeSet& attrs,
                                                  const std::vector<std::string>& paths) {
  if (paths.empty()) {
    return make_up_inputs(attrs);
  }
  return read_inputs(attrs, paths, {});
}

}  // namespace outcrop::tool
