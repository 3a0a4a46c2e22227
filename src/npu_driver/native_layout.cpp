#include "npu_driver/native_layout.h"

#include <limits>

namespace outcrop::npu_driver {
namespace {

Status unknown_layout(const Tensor& tensor) {
  return Status::unsupported("tensor '{}' has the shape {} and the unknown layout {}", tensor.name,
                             to_string(tensor.shape), to_string(tensor.native.shape));
}

bool is_stored_as_pixels(const Tensor& tensor) {
  return is_picture(tensor.shape) &&
         tensor.native.shape[kBlockChannelsAxis] == tensor.shape[kChannelAxis];
}

// More than four dimensions were seen only as one pixel.
Shape blocked_image(const Tensor& tensor) {
  Shape image = tensor.shape.size() > kImageRank ? Shape{1, tensor.count()} : tensor.shape;
  image.resize(kImageRank, 1);
  return image;
}

Status arrange_blocks(const Tensor& tensor, bool is_input, const SocInfo& soc,
                      NativeLayout& layout) {
  const Shape& native = tensor.native.shape;
  const Shape& image = layout.image;
  if (native.size() != kBlockedRank || !is_within(native, std::numeric_limits<int32_t>::max()) ||
      native[kSamplesAxis] < image[kBatchAxis] || native[kBlockRowsAxis] < image[kRowAxis] ||
      native[kBlockColumnsAxis] < image[kColumnAxis] ||
      native[kBlocksAxis] * native[kBlockChannelsAxis] < image[kChannelAxis]) {
    return unknown_layout(tensor);
  }
  const int64_t element_size = size_of(tensor.type());
  layout.holds_pixels = is_input && is_stored_as_pixels(tensor);
  if (layout.holds_pixels) {
    const int64_t unit = std::max<int64_t>(soc.atom_bytes / element_size, 1);
    layout.on_npu =
        Arrangement::nhwc(image[kRowAxis], round_up(image[kColumnAxis], unit), image[kChannelAxis]);
    return Status::ok();
  }
  const int64_t pixels = native[kBlockRowsAxis] * native[kBlockColumnsAxis];
  const bool has_room =
      element_count(native) / pixels * padded_surface(pixels) * element_size <= tensor.native.size;
  const bool is_padded = has_room && (!is_input || soc.pads_input_surfaces);
  layout.on_npu =
      Arrangement::nc1hwc2(image, native[kBlocksAxis], is_padded ? padded_surface(pixels) : pixels,
                           native[kBlockChannelsAxis]);
  layout.on_npu.row = native[kBlockColumnsAxis] * native[kBlockChannelsAxis];
  return Status::ok();
}

}  // namespace

Result<NativeLayout> find_native_layout(const Tensor& tensor, const NpuTensor& stored,
                                        bool is_input, const SocInfo& soc) {
  NativeLayout layout;
  layout.type = tensor.type();
  const bool has_pixels = is_image(tensor.shape);
  layout.image = has_pixels          ? tensor.shape
                 : stored.is_blocked ? blocked_image(tensor)
                                     : Shape{1, 1, 1, tensor.count()};
  const Arrangement row_major = Arrangement::nchw(layout.image);
  layout.on_cpu = has_pixels ? Arrangement::channels_last(layout.image) : row_major;
  if (stored.is_blocked) {
    RETURN_IF_ERROR(arrange_blocks(tensor, is_input, soc, layout));
  } else {
    layout.on_npu = tensor.native.is_channels_last ? layout.on_cpu : row_major;
  }
  return layout;
}

}  // namespace outcrop::npu_driver
