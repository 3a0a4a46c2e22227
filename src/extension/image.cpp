// Pictures into tensors: colour conversion, scaling and normalisation.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/arithmetic.h"
#include "extension/tensor_io.h"

namespace outcrop::extension {
namespace {

constexpr int64_t kColours = 3;
using Colour = std::array<float, kColours>;  // Red, green and blue, from 0 to 255.

// BT.601 with limited range.
Colour colour_of_yuv(int y, int u, int v) {
  constexpr int kBlack = 16;
  constexpr int kNoColour = 128;
  constexpr float kLumaGain = 1.164384F;
  constexpr float kChromaGains[kColours][2] = {
      {0, 1.596027F}, {-0.391762F, -0.812968F}, {2.017232F, 0}};
  Colour colour;
  for (size_t channel = 0; channel < colour.size(); ++channel) {
    const float value = kLumaGain * static_cast<float>(y - kBlack) +
                        kChromaGains[channel][0] * static_cast<float>(u - kNoColour) +
                        kChromaGains[channel][1] * static_cast<float>(v - kNoColour);
    colour[channel] = std::clamp(value, 0.0F, float{UINT8_MAX});
  }
  return colour;
}

float grey_of(const Colour& colour) {
  constexpr Colour kShares = {0.299F, 0.587F, 0.114F};
  return kShares[0] * colour[0] + kShares[1] * colour[1] + kShares[2] * colour[2];
}

// The caller's pixels, whose bytes have been counted.
class Pixels {
 public:
  static Result<Pixels> of(const rknn_ext_image& image);

  Colour at(int64_t x, int64_t y) const {
    const uint8_t* row = data_ + y * row_bytes_;
    const int64_t pair = x - x % 2;  // Two neighbours share their colour.
    const auto value = [row](int64_t index) { return static_cast<float>(row[index]); };
    switch (format_) {
      case RKNN_EXT_PIXELS_RGB:
        return {value(kColours * x), value(kColours * x + 1), value(kColours * x + 2)};
      case RKNN_EXT_PIXELS_BGR:
        return {value(kColours * x + 2), value(kColours * x + 1), value(kColours * x)};
      case RKNN_EXT_PIXELS_NV12: {
        const uint8_t* chroma = data_ + chroma_offset_ + y / 2 * row_bytes_ + pair;
        return colour_of_yuv(row[x], chroma[0], chroma[1]);
      }
      case RKNN_EXT_PIXELS_YUYV:
        return colour_of_yuv(row[2 * x], row[2 * pair + 1], row[2 * pair + 3]);
      default: return {value(x), value(x), value(x)};
    }
  }

 private:
  int format_ = RKNN_EXT_PIXELS_RGB;
  const uint8_t* data_ = nullptr;
  int64_t row_bytes_ = 0;
  int64_t chroma_offset_ = 0;
};

Result<Pixels> Pixels::of(const rknn_ext_image& image) {
  constexpr uint32_t kLongestSide = 1 << 16;
  constexpr int64_t kBytesPerPixel[] = {kColours, kColours, 1, 2, 1};  // By format, in plane 0.
  Pixels pixels;
  pixels.format_ = number_in(image.format);
  pixels.data_ = static_cast<const uint8_t*>(image.data);
  if (pixels.format_ < 0 || pixels.format_ > RKNN_EXT_PIXELS_GREY || image.data == nullptr ||
      std::min(image.width, image.height) == 0 ||
      std::max(image.width, image.height) > kLongestSide) {
    return Status::invalid_argument(
        "the image needs `data`, a known `format`, and sides from 1 to {}", kLongestSide);
  }
  const bool is_nv12 = pixels.format_ == RKNN_EXT_PIXELS_NV12;
  const bool has_pairs = is_nv12 || pixels.format_ == RKNN_EXT_PIXELS_YUYV;
  const int64_t used = round_up(image.width, has_pairs ? 2 : 1) * kBytesPerPixel[pixels.format_];
  pixels.row_bytes_ = image.row_bytes == 0 ? used : image.row_bytes;
  const auto plane_size = [&](int64_t rows) { return (rows - 1) * pixels.row_bytes_ + used; };
  const uint64_t chroma_offset =
      image.chroma_offset == 0 ? pixels.row_bytes_ * image.height : image.chroma_offset;
  const Bytes bytes(image.data, static_cast<int64_t>(std::min<uint64_t>(image.size, INT64_MAX)));
  if (pixels.row_bytes_ < used || !bytes.holds(0, plane_size(image.height)) ||
      (is_nv12 && !bytes.holds(chroma_offset, plane_size(divide_up(image.height, 2))))) {
    return Status::invalid_argument(
        "{} bytes with rows {} apart do not hold {}x{} pixels of that format; check `size` and "
        "row_bytes",
        image.size, pixels.row_bytes_, image.width, image.height);
  }
  pixels.chroma_offset_ = static_cast<int64_t>(chroma_offset);
  return pixels;
}

// The two source pixels along one axis that a target pixel lies between.
struct Blend {
  int64_t first;
  int64_t second;
  float share;  // Of the second.

  static Blend at(int64_t target, int64_t target_size, int64_t source_size) {
    constexpr double kCentre = 0.5;
    const double ratio = static_cast<double>(source_size) / static_cast<double>(target_size);
    const double place = std::max((static_cast<double>(target) + kCentre) * ratio - kCentre, 0.0);
    const int64_t first = std::min(static_cast<int64_t>(place), source_size - 1);
    return {first, std::min(first + 1, source_size - 1),
            static_cast<float>(place - static_cast<double>(first))};
  }

  Colour mix(Colour from, const Colour& to) const {
    for (size_t channel = 0; channel < from.size(); ++channel) {
      from[channel] += share * (to[channel] - from[channel]);
    }
    return from;
  }
};

rknn_ext_rectangle place_image(const rknn_ext_image& image, int32_t width, int32_t height) {
  if (image.letterboxes == 0) {
    return {0, 0, width, height};
  }
  const double scale = std::min(static_cast<double>(width) / image.width,
                                static_cast<double>(height) / image.height);
  const auto scaled = [scale](uint32_t size) {
    return std::max(static_cast<int32_t>(std::lround(size * scale)), 1);
  };
  return {(width - scaled(image.width)) / 2, (height - scaled(image.height)) / 2,
          scaled(image.width), scaled(image.height)};
}

// Dense NHWC, with the shape of `sample`.
std::vector<float> draw(const Pixels& pixels, const rknn_ext_image& image, const Shape& sample,
                        const rknn_ext_rectangle& place) {
  const int64_t channels = sample[kChannelAxis];
  std::vector<float> values(element_count(sample), image.border);
  std::vector<Blend> columns;
  for (int64_t x = 0; x < place.width; ++x) {
    columns.push_back(Blend::at(x, place.width, image.width));
  }
  for (int64_t y = 0; y < place.height; ++y) {
    const Blend row = Blend::at(y, place.height, image.height);
    float* next = &values[((place.top + y) * sample[kColumnAxis] + place.left) * channels];
    for (const Blend& column : columns) {
      const auto in_row = [&](int64_t source) {
        return column.mix(pixels.at(column.first, source), pixels.at(column.second, source));
      };
      Colour colour = row.mix(in_row(row.first), in_row(row.second));
      if (channels == 1) {
        colour[0] = grey_of(colour);
      } else if (image.wants_bgr != 0) {
        std::swap(colour.front(), colour.back());
      }
      next = std::copy_n(colour.begin(), channels, next);
    }
  }
  return values;
}

void normalize(const rknn_ext_image& image, int64_t channels, std::vector<float>& values) {
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float mean = image.mean[channel];
    const float factor = image.std[channel] == 0 ? 1 : 1 / image.std[channel];
    if (mean == 0 && factor == 1) {
      continue;
    }
    for (size_t index = channel; index < values.size(); index += channels) {
      values[index] = (values[index] - mean) * factor;
    }
  }
}

}  // namespace

Result<rknn_ext_rectangle> write_image(SharedTensor& target, const rknn_ext_image& image) {
  ASSIGN_OR_RETURN(const Pixels pixels, Pixels::of(image));
  const TensorForm& form = target.form();
  Shape sample = form.shape;
  if (!is_image(sample) || (sample[kChannelAxis] != 1 && sample[kChannelAxis] != kColours) ||
      image.sample >= sample[kBatchAxis]) {
    return Status::invalid_argument(
        "the tensor is {}, but must be NCHW with 1 or 3 channels, and hold sample {}",
        to_string(sample), image.sample);
  }
  if (form.type == DataType::kInt8 && form.scale == 0) {
    return Status::invalid_argument("int8 without a scale cannot hold pixels; take uint8");
  }
  sample[kBatchAxis] = 1;
  const rknn_ext_rectangle place = place_image(image, static_cast<int32_t>(sample[kColumnAxis]),
                                               static_cast<int32_t>(sample[kRowAxis]));
  std::vector<float> values = draw(pixels, image, sample, place);
  normalize(image, sample[kChannelAxis], values);
  const DataFormat format = DataFormat::of(kRealValues, Arrangement::channels_last(sample));
  RETURN_IF_ERROR(write_values(target, sample, image.sample, format, values.data()));
  return place;
}

}  // namespace outcrop::extension
