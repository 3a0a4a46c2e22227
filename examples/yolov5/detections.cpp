#include "yolov5/detections.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace example {
namespace {

constexpr float kLowestScore = 0.25F;
constexpr float kMostOverlap = 0.45F;
constexpr float kHalf = 0.5F;
constexpr size_t kAnchorsPerCell = 3;

// What each anchor predicts, a plane for each.
enum Plane : size_t { kX, kY, kWidth, kHeight, kObjectness, kFirstClass };

struct Level {
  uint32_t stride;
  float anchors[kAnchorsPerCell][2];
};

// YOLOv5's default anchors, as width and height in pixels.
constexpr Level kLevels[] = {
    {8, {{10, 13}, {16, 30}, {33, 23}}},
    {16, {{30, 61}, {62, 45}, {59, 119}}},
    {32, {{116, 90}, {156, 198}, {373, 326}}},
};

const Level& level_of(const rknn_tensor_attr& attr, int input_height) {
  const bool has_anchors = attr.n_dims == 4 && attr.dims[1] % kAnchorsPerCell == 0 &&
                           attr.dims[1] / kAnchorsPerCell > kFirstClass;
  for (const Level& level : kLevels) {
    if (has_anchors && attr.dims[2] * level.stride == static_cast<uint32_t>(input_height)) {
      return level;
    }
  }
  throw std::runtime_error("the model's outputs are not those of YOLOv5");
}

void add_candidates(Output output, int input_height, std::vector<Detection>& candidates) {
  const Level& level = level_of(output.attr, input_height);
  if (*std::min_element(output.values.begin(), output.values.end()) < -kHalf) {
    for (float& logit : output.values) {
      logit = 1 / (1 + std::exp(-logit));
    }
  }
  const size_t planes = output.attr.dims[1] / kAnchorsPerCell;
  const size_t columns = output.attr.dims[3];
  const size_t cells = output.attr.dims[2] * columns;
  for (size_t anchor = 0; anchor < kAnchorsPerCell; ++anchor) {
    for (size_t cell = 0; cell < cells; ++cell) {
      const auto at = [&](size_t plane) {
        return output.values[(anchor * planes + plane) * cells + cell];
      };
      if (at(kObjectness) < kLowestScore) {
        continue;
      }
      size_t best = kFirstClass;
      for (size_t plane = kFirstClass; plane < planes; ++plane) {
        best = at(plane) > at(best) ? plane : best;
      }
      const auto centre = [&](Plane plane, size_t position) {
        return (2 * at(plane) - kHalf + static_cast<float>(position)) *
               static_cast<float>(level.stride);
      };
      const float x = centre(kX, cell % columns);
      const float y = centre(kY, cell / columns);
      const float half_width = 2 * at(kWidth) * at(kWidth) * level.anchors[anchor][0];
      const float half_height = 2 * at(kHeight) * at(kHeight) * level.anchors[anchor][1];
      candidates.push_back({{x - half_width, y - half_height, x + half_width, y + half_height},
                            best - kFirstClass,
                            at(kObjectness) * at(best)});
    }
  }
}

float area(const Box& box) {
  return std::max(box.right - box.left, 0.0F) * std::max(box.bottom - box.top, 0.0F);
}

// Intersection over union.
float overlap(const Box& a, const Box& b) {
  const float shared = area({std::max(a.left, b.left), std::max(a.top, b.top),
                             std::min(a.right, b.right), std::min(a.bottom, b.bottom)});
  return shared / (area(a) + area(b) - shared);
}

}  // namespace

std::vector<Detection> find_detections(const std::vector<Output>& outputs, int input_height) {
  std::vector<Detection> candidates;
  for (const Output& output : outputs) {
    add_candidates(output, input_height, candidates);
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  // Neighbouring cells find the same object. Only the best of them stays.
  std::vector<Detection> kept;
  for (const Detection& candidate : candidates) {
    const auto is_same_object = [&](const Detection& better) {
      return better.class_number == candidate.class_number &&
             overlap(better.box, candidate.box) > kMostOverlap;
    };
    if (candidate.score >= kLowestScore && std::none_of(kept.begin(), kept.end(), is_same_object)) {
      kept.push_back(candidate);
    }
  }
  return kept;
}

}  // namespace example
