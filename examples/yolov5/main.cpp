// Finds objects in a picture with YOLOv5, prints them, and saves the picture with their boxes.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "common/labels.h"
#include "common/model.h"
#include "common/program.h"
#include "yolov5/detections.h"
#include "yolov5/draw.h"

namespace example {
namespace {

// The border that YOLOv5 was trained with.
constexpr uint8_t kGrey = 114;

// A picture's place in the model's input, where it keeps its proportions.
struct Letterbox {
  float scale;
  int width;
  int height;
  int left;
  int top;

  Letterbox(const Picture& picture, const Picture& input)
      : scale(std::min(static_cast<float>(input.width) / static_cast<float>(picture.width),
                       static_cast<float>(input.height) / static_cast<float>(picture.height))),
        width(scaled(picture.width, input.width)),
        height(scaled(picture.height, input.height)),
        left((input.width - width) / 2),
        top((input.height - height) / 2) {}

  int scaled(int size, int limit) const {
    return std::clamp(static_cast<int>(std::lround(static_cast<float>(size) * scale)), 1, limit);
  }

  Box to_picture(const Box& box) const {
    const auto back = [&](float position, int border, int size) {
      return std::clamp<float>(position - static_cast<float>(border), 0, static_cast<float>(size)) /
             scale;
    };
    return {back(box.left, left, width), back(box.top, top, height), back(box.right, left, width),
            back(box.bottom, top, height)};
  }
};

void detect(const Context& context, const Labels& labels, Picture& picture) {
  Picture input = picture_for(context.attr(RKNN_QUERY_INPUT_ATTR, 0), kGrey);
  if (input.channels != picture.channels) {
    throw std::runtime_error("the model takes no RGB pictures");
  }
  const Letterbox place(picture, input);
  input.paste(picture, place.left, place.top, place.width, place.height);

  std::vector<Detection> detections = find_detections(infer(context, input), input.height);
  for (Detection& detection : detections) {
    detection.box = place.to_picture(detection.box);
    draw_box(picture, detection);
  }
  for (const Detection& detection : detections) {
    const std::string name = labels.name(detection.class_number);
    const auto [left, top, right, bottom] = detection.box;
    std::printf("%s @ (%.0f %.0f %.0f %.0f) %.3f\n", name.c_str(), left, top, right, bottom,
                detection.score);
    draw_caption(picture, detection,
                 name + ' ' + std::to_string(std::lround(100 * detection.score)) + '%');
  }
}

void detect_and_draw(const Arguments& arguments) {
  enum Argument : size_t { kModel, kPicture, kResult, kLabels };
  const Context context(arguments[kModel]);
  const Labels labels(arguments.size() > kLabels ? arguments[kLabels] : "");
  Picture picture = Picture::load(arguments[kPicture], 3);
  detect(context, labels, picture);
  picture.save(arguments[kResult]);
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 3, "MODEL PICTURE RESULT.png [LABELS]",
                              example::detect_and_draw);
}
