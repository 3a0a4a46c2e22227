#pragma once

#include <string>

#include "common/picture.h"
#include "yolov5/detections.h"

namespace example {

// These draw on an RGB picture, in the colour of the class. The box is in the picture's pixels, and
// may reach outside.
void draw_box(Picture& picture, const Detection& detection);
void draw_caption(Picture& picture, const Detection& detection, std::string text);

}  // namespace example
