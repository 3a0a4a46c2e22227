// From YOLOv5's three outputs to boxes.
#pragma once

#include <cstddef>
#include <vector>

#include "common/model.h"

namespace example {

struct Box {
  float left;
  float top;
  float right;
  float bottom;
};

struct Detection {
  Box box;  // In pixels of the model's input.
  size_t class_number;
  float score;
};

// The outputs are [1, 3 * (5 + classes), rows, columns], with or without their last sigmoid, as
// Rockchip's export of YOLOv5 has them. The best detection comes first.
std::vector<Detection> find_detections(const std::vector<Output>& outputs, int input_height);

}  // namespace example
