#include "rknn/picture.h"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/text.h"

namespace outcrop::tool {
namespace {

constexpr int kGreyAndAlpha = 2;
constexpr int kColourAndAlpha = 4;

struct OtherFormat {
  size_t offset;
  std::string_view magic;
  std::string_view name;
};

// Browsers and phones save these, often under a name that ends in .jpg.
constexpr OtherFormat kOtherFormats[] = {
    {8, "WEBP", "WebP"}, {4, "ftypavi", "AVIF"}, {4, "ftyphe", "HEIC"},     {4, "ftypmif", "HEIC"},
    {0, "GIF8", "GIF"},  {0, "II*", "TIFF"},     {0, {"MM\0*", 4}, "TIFF"}, {0, "BM", "BMP"},
};

Status explain_refusal(Bytes file) {
  const std::string_view text = file.text();
  if (starts_with(text, example::kJpegMagic) || starts_with(text, example::kPngMagic)) {
    return Status::invalid_argument(
        "the picture is truncated, damaged or of a rare kind ({}); copy or save it again",
        stbi_failure_reason());
  }
  for (const auto& [offset, magic, name] : kOtherFormats) {
    if (starts_with(text.substr(std::min(offset, text.size())), magic)) {
      return Status::invalid_argument("it is a {} picture; save it as JPEG or PNG", name);
    }
  }
  if (starts_with(text, "PK")) {
    return Status::invalid_argument("it is a .npz or ZIP archive; save each array by numpy.save");
  }
  return Status::invalid_argument("it is no JPEG, PNG or .npy file{}",
                                  text.empty() ? ": it is empty" : "");
}

// A file's pixels as they are stored, always with alpha as the last channel.
struct StoredPicture {
  std::unique_ptr<stbi_uc, void (*)(void*)> pixels{nullptr, stbi_image_free};
  PictureSize size;
  int channels = 0;
  example::Orientation orientation;

  const uint8_t* upright_pixel(int x, int y) const {
    return pixels.get() + orientation.stored_pixel(size, x, y) * channels;
  }
};

std::vector<uint8_t> as_seen(const StoredPicture& stored, int channels, PictureOptions options) {
  const auto [width, height] = stored.orientation.upright(stored.size);
  const int background = options.has_white_background ? UINT8_MAX : 0;
  const bool keeps_alpha = channels == stored.channels;
  std::vector<uint8_t> seen(static_cast<size_t>(width) * height * channels);
  uint8_t* pixel = seen.data();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x, pixel += channels) {
      const uint8_t* source = stored.upright_pixel(x, y);
      const int alpha = keeps_alpha ? UINT8_MAX : source[stored.channels - 1];
      for (int channel = 0; channel < channels; ++channel) {
        const int blend = source[channel] * alpha + background * (UINT8_MAX - alpha);
        pixel[channel] = static_cast<uint8_t>((blend + UINT8_MAX / 2) / UINT8_MAX);
      }
      if (options.is_bgr && channels > 1) {
        std::swap(pixel[0], pixel[2]);
      }
    }
  }
  return seen;
}

}  // namespace

Result<PictureSize> picture_size(Bytes file) {
  PictureSize size;
  if (stbi_info_from_memory(file.data(), static_cast<int>(file.size()), &size.width, &size.height,
                            nullptr) == 0) {
    return explain_refusal(file);
  }
  return example::Orientation::of(file.text()).upright(size);
}

Status decode_picture(Bytes file, PictureSize size, int channels, PictureOptions options,
                      uint8_t* pixels) {
  StoredPicture stored;
  stored.channels = channels == 1 ? kGreyAndAlpha : kColourAndAlpha;
  stored.orientation = example::Orientation::of(file.text());
  stored.pixels.reset(stbi_load_from_memory(file.data(), static_cast<int>(file.size()),
                                            &stored.size.width, &stored.size.height, nullptr,
                                            stored.channels));
  if (!stored.pixels) {
    return explain_refusal(file);
  }
  const std::vector<uint8_t> seen = as_seen(stored, channels, options);
  const auto [width, height] = stored.orientation.upright(stored.size);
  // The filter would blur a picture that has the right size already.
  if (width == size.width && height == size.height) {
    std::copy(seen.begin(), seen.end(), pixels);
  } else if (stbir_resize_uint8(seen.data(), width, height, 0, pixels, size.width, size.height, 0,
                                channels) == 0) {
    return Status::invalid_argument("it cannot be resized to {}x{}", size.width, size.height);
  }
  return Status::ok();
}

}  // namespace outcrop::tool
