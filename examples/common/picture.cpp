#include "common/picture.h"

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "common/orientation.h"

namespace example {
namespace {

std::string read_picture_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read the picture " + path);
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

}  // namespace

Picture::Picture(int width, int height, int channels, uint8_t fill)
    : width(width),
      height(height),
      channels(channels),
      pixels(static_cast<size_t>(width) * height * channels, fill) {}

Picture Picture::load(const std::string& path, int channels) {
  const std::string file = read_picture_file(path);
  PictureSize stored;
  const std::unique_ptr<stbi_uc, void (*)(void*)> decoded(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                            static_cast<int>(file.size()), &stored.width, &stored.height, nullptr,
                            channels),
      stbi_image_free);
  if (!decoded) {
    throw std::runtime_error("cannot read the picture " + path + ": " + stbi_failure_reason());
  }
  const Orientation orientation = Orientation::of(file);
  const auto [width, height] = orientation.upright(stored);
  Picture picture(width, height, channels);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const stbi_uc* pixel = decoded.get() + orientation.stored_pixel(stored, x, y) * channels;
      std::copy_n(pixel, channels, picture.at(x, y));
    }
  }
  return picture;
}

void Picture::save(const std::string& path) const {
  constexpr int kJpegQuality = 90;
  const std::string extension = path.substr(path.rfind('.') + 1);
  const int written =
      extension == "jpg" || extension == "jpeg"
          ? stbi_write_jpg(path.c_str(), width, height, channels, pixels.data(), kJpegQuality)
          : stbi_write_png(path.c_str(), width, height, channels, pixels.data(), 0);
  if (written == 0) {
    throw std::runtime_error("cannot write the picture " + path);
  }
}

void Picture::paste(const Picture& source, int left, int top, int pasted_width, int pasted_height) {
  // The default filter would blur a picture that has the right size already.
  const bool keeps_size = source.width == pasted_width && source.height == pasted_height;
  if (stbir_resize_uint8_generic(source.pixels.data(), source.width, source.height, 0,
                                 at(left, top), pasted_width, pasted_height, width * channels,
                                 channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 keeps_size ? STBIR_FILTER_BOX : STBIR_FILTER_TRIANGLE,
                                 STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::runtime_error("cannot resize the picture");
  }
}

}  // namespace example
