#pragma once

#include <string>

#include "common/picture.h"
#include "yolov5/detections.h"

namespace example {

// Draws a box in the colour of its class on an RGB picture, with a caption. The box is in the
// picture's pixels, and may reach outside.
void draw_detection(Picture& picture, const Detection& detection, std::string caption);

}  // namespace example
