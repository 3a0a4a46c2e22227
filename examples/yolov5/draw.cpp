#include "yolov5/draw.h"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <vector>

namespace example {
namespace {

using Colour = std::array<uint8_t, 3>;

constexpr Colour kPalette[] = {{0, 114, 178}, {213, 94, 0},  {0, 158, 115}, {204, 121, 167},
                               {150, 110, 0}, {200, 30, 60}, {90, 60, 180}};
constexpr Colour kWhite = {255, 255, 255};
constexpr float kLineWidth = 2;
constexpr float kTextScale = 2;
constexpr float kCaptionHeight = 11 * kTextScale;

void fill(Picture& picture, const Box& box, const Colour& colour) {
  const auto inside = [](float position, int size) {
    return static_cast<int>(std::clamp(position, 0.0F, static_cast<float>(size)));
  };
  for (int y = inside(box.top, picture.height); y < inside(box.bottom, picture.height); ++y) {
    for (int x = inside(box.left, picture.width); x < inside(box.right, picture.width); ++x) {
      std::copy(colour.begin(), colour.end(), picture.at(x, y));
    }
  }
}

// stb_easy_font gives text as rectangles of four such corners.
struct Corner {
  float x;
  float y;
  float z;
  uint32_t colour;
};

const Colour& colour_of(const Detection& detection) {
  return kPalette[detection.class_number % std::size(kPalette)];
}

}  // namespace

void draw_box(Picture& picture, const Detection& detection) {
  const Colour& colour = colour_of(detection);
  const auto [left, top, right, bottom] = detection.box;
  fill(picture, {left, top, right, top + kLineWidth}, colour);
  fill(picture, {left, bottom - kLineWidth, right, bottom}, colour);
  fill(picture, {left, top, left + kLineWidth, bottom}, colour);
  fill(picture, {right - kLineWidth, top, right, bottom}, colour);
}

void draw_caption(Picture& picture, const Detection& detection, std::string text) {
  const float left = std::max(detection.box.left, 0.0F);
  const float top = std::max(detection.box.top - kCaptionHeight, 0.0F);
  constexpr size_t kCornersPerLetter = 64;
  const auto is_unknown = [](char letter) { return letter < ' ' || letter > '~'; };
  std::replace_if(text.begin(), text.end(), is_unknown, '?');
  const float width = static_cast<float>(stb_easy_font_width(text.data()) + 2) * kTextScale;
  fill(picture, {left, top, left + width, top + kCaptionHeight}, colour_of(detection));

  std::vector<Corner> corners(text.size() * kCornersPerLetter);
  const size_t rectangles = stb_easy_font_print(1, 1, text.data(), nullptr, corners.data(),
                                                static_cast<int>(corners.size() * sizeof(Corner)));
  for (size_t i = 0; i < rectangles; ++i) {
    const Corner& first = corners[4 * i];
    const Corner& opposite = corners[4 * i + 2];
    fill(picture,
         {left + first.x * kTextScale, top + first.y * kTextScale, left + opposite.x * kTextScale,
          top + opposite.y * kTextScale},
         kWhite);
  }
}

}  // namespace example
