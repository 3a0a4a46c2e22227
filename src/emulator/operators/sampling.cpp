// Operators that read an image between its pixels, at places that a run decides.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "emulator/operators.h"
#include "emulator/operators/picking.h"
#include "model/resize_method.h"

namespace outcrop::emulator {
namespace {

constexpr float kHalf = 0.5F;

// One channels-last image.
struct Image {
  const float* pixels;
  int64_t rows;
  int64_t columns;
  int64_t channels;

  static Image of(const Frame& frame, const Value& images, int64_t sample) {
    const Shape& shape = images.shape;
    return {frame.at<float>(images.buffer) + sample * (images.count() / shape[kBatchAxis]),
            shape[kRowAxis], shape[kColumnAxis], shape[kChannelAxis]};
  }
  const float* pixel(int64_t row, int64_t column) const {
    return pixels + (row * columns + column) * channels;
  }
};

// The pixels along one axis that make up a sample.
struct AxisTaps {
  static constexpr size_t kMost = 4;

  std::array<int64_t, kMost> indices;
  std::array<float, kMost> weights;
  size_t count = 0;

  void add(int64_t index, float weight) {
    indices[count] = index;
    weights[count++] = weight;
  }
};

// Calls function(pixel, weight) for each.
template <typename Function>
void for_each_tap(const Image& image, const AxisTaps& rows, const AxisTaps& columns,
                  const Function& function) {
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t column = 0; column < columns.count; ++column) {
      function(image.pixel(rows.indices[row], columns.indices[column]),
               rows.weights[row] * columns.weights[column]);
    }
  }
}

void add_sample(const Image& image, const AxisTaps& rows, const AxisTaps& columns, float* result) {
  for_each_tap(image, rows, columns, [&](const float* pixel, float weight) {
    for (int64_t channel = 0; channel < image.channels; ++channel) {
      result[channel] += weight * pixel[channel];
    }
  });
}

// ---- GridSample

struct GridRule {
  enum class Padding { kZeros, kBorder, kReflection };

  Interpolation interpolation;
  Padding padding;
  int64_t inset;  // 1 if the grid's -1 and 1 are the centres of the outer pixels, 0 if their edges.

  // Negative for a zero.
  int64_t padded(int64_t index, int64_t size) const {
    if (padding == Padding::kBorder) {
      return std::clamp<int64_t>(index, 0, size - 1);
    }
    if (padding == Padding::kReflection) {
      const int64_t period = std::max<int64_t>(2 * (size - inset), 1);
      const int64_t wrapped = (index % period + period) % period;
      return wrapped < size ? wrapped : period - wrapped - (1 - inset);
    }
    return index < size ? index : -1;
  }

  AxisTaps taps_at(float coordinate, int64_t size) const {
    constexpr float kFarOutside = 0x1p30F;
    float place =
        (coordinate * static_cast<float>(size - inset) + static_cast<float>(size - 1)) / 2;
    place = std::isnan(place) ? -kFarOutside : std::clamp(place, -kFarOutside, kFarOutside);
    const bool is_nearest = interpolation.kind == Interpolation::kNearest;
    const auto before =
        static_cast<int64_t>(is_nearest ? std::nearbyint(place) : std::floor(place));
    const int64_t first = is_nearest ? before : before - interpolation.reach() + 1;
    AxisTaps taps;
    for (int64_t index = first; index <= before + interpolation.reach(); ++index) {
      if (const int64_t inside = padded(index, size); inside >= 0) {
        taps.add(inside,
                 static_cast<float>(interpolation.weight(place - static_cast<double>(index))));
      }
    }
    return taps;
  }
};

Result<GridRule> read_grid_rule(const Operation& operation) {
  // Opset 20 renamed two of the modes.
  constexpr Interpolation::Kind kKinds[] = {Interpolation::kLinear, Interpolation::kLinear,
                                            Interpolation::kCubic, Interpolation::kCubic,
                                            Interpolation::kNearest};
  ASSIGN_OR_RETURN(
      const size_t mode,
      operation.choice<size_t>("mode", {"linear", "bilinear", "cubic", "bicubic", "nearest"}));
  ASSIGN_OR_RETURN(const auto padding, operation.choice<GridRule::Padding>(
                                           "padding_mode", {"zeros", "border", "reflection"}));
  return GridRule{{kKinds[mode]}, padding, operation.attributes().flag("align_corners") ? 1 : 0};
}

Status plan_grid_sample(const Operation& operation) {
  ASSIGN_OR_RETURN(const GridRule rule, read_grid_rule(operation));
  if (operation.input(0).shape.size() > kImageRank) {
    return Status::unsupported("sampling a volume is not implemented");
  }
  const Value images = operation.real_operand(0, Layout::kChannelsLast);
  const Value grid = operation.real_operand(1, Layout::kRowMajor);
  if (!is_image(images.shape) || !is_image(grid.shape) || grid.shape.back() != 2 ||
      grid.shape[kBatchAxis] != images.shape[kBatchAxis]) {
    return operation.shape_mismatch();
  }
  const int64_t rows = grid.shape[1];
  const int64_t columns = grid.shape[2];
  RETURN_IF_ERROR(
      operation.expect_shape({grid.shape[0], images.shape[kChannelAxis], rows, columns}));
  const Value result = operation.real_result(Layout::kChannelsLast);
  operation.planner().emit({images, grid, result}, [=](const Frame& frame) {
    frame.threads.run(grid.shape[kBatchAxis] * rows, [&](int64_t line, int /*thread*/) {
      const Image image = Image::of(frame, images, line / rows);
      for (int64_t point = line * columns; point < (line + 1) * columns; ++point) {
        const float* xy = frame.at<float>(grid.buffer) + 2 * point;
        float* pixel = frame.at<float>(result.buffer) + point * image.channels;
        std::fill_n(pixel, image.channels, 0.0F);
        add_sample(image, rule.taps_at(xy[1], image.rows), rule.taps_at(xy[0], image.columns),
                   pixel);
      }
    });
  });
  operation.define(result);
  return Status::ok();
}

// ---- RoiAlign

struct RegionRule {
  bool takes_maximum;
  bool has_half_pixels;
  float scale;
  int64_t samples;  // Along each side of a bin. 0 for about one in each pixel.
};

// The bins of a region along one axis.
class RegionAxis {
 public:
  RegionAxis(const RegionRule& rule, float from, float to, int64_t bins, int64_t size)
      : start_(from * rule.scale - (rule.has_half_pixels ? kHalf : 0)), size_(size) {
    const float length = (to - from) * rule.scale;
    bin_length_ =
        (rule.has_half_pixels ? length : std::max(length, 1.0F)) / static_cast<float>(bins);
    samples_ = rule.samples > 0 ? static_cast<float>(rule.samples) : std::ceil(bin_length_);
  }

  bool is_sensible() const {
    constexpr float kMostSamples = 4096;
    return std::isfinite(start_) && std::isfinite(bin_length_) && samples_ <= kMostSamples;
  }
  int64_t samples() const { return static_cast<int64_t>(std::max(samples_, 0.0F)); }

  // Up to a pixel outside counts as the edge, and beyond that as 0.
  AxisTaps taps_at(int64_t bin, int64_t sample) const {
    const float bins_in = static_cast<float>(bin) + (static_cast<float>(sample) + kHalf) / samples_;
    const float place = start_ + bins_in * bin_length_;
    AxisTaps taps;
    if (place >= -1 && place <= static_cast<float>(size_)) {
      const double inside = std::clamp<double>(place, 0, static_cast<double>(size_ - 1));
      const auto before = static_cast<int64_t>(inside);
      const auto share = static_cast<float>(inside - static_cast<double>(before));
      taps.add(before, 1 - share);
      taps.add(std::min(before + 1, size_ - 1), share);
    } else {
      taps.add(0, 0);
    }
    return taps;
  }

 private:
  float start_;
  int64_t size_;
  float bin_length_;
  float samples_;
};

// As ONNX has it, the maximum is that of the weighted pixels, not of the samples.
void pool_bin(const Image& image, const RegionAxis& rows, const RegionAxis& columns, int64_t row,
              int64_t column, bool takes_maximum, float* result) {
  const int64_t count = rows.samples() * columns.samples();
  std::fill_n(result, image.channels, takes_maximum && count > 0 ? -HUGE_VALF : 0);
  for (int64_t sample = 0; sample < count; ++sample) {
    const auto merge = [&](const float* pixel, float weight) {
      for (int64_t channel = 0; channel < image.channels; ++channel) {
        const float term = weight * pixel[channel];
        result[channel] = takes_maximum ? std::max(result[channel], term)
                                        : result[channel] + term / static_cast<float>(count);
      }
    };
    for_each_tap(image, rows.taps_at(row, sample / columns.samples()),
                 columns.taps_at(column, sample % columns.samples()), merge);
  }
}

Result<RegionRule> read_region_rule(const Operation& operation) {
  constexpr std::string_view kCoordinates = "coordinate_transformation_mode";
  const Attributes& attributes = operation.attributes();
  if (!attributes.has(kCoordinates)) {
    return Status::unsupported("it has no {}, whose default depends on the opset", kCoordinates);
  }
  ASSIGN_OR_RETURN(const bool takes_maximum, operation.choice<bool>("mode", {"avg", "max"}));
  ASSIGN_OR_RETURN(const bool has_half_pixels,
                   operation.choice<bool>(kCoordinates, {"output_half_pixel", "half_pixel"}));
  return RegionRule{takes_maximum, has_half_pixels,
                    static_cast<float>(attributes.real("spatial_scale", 1)),
                    attributes.integer("sampling_ratio", 0)};
}

Status plan_roi_align(const Operation& operation) {
  enum Corner { kLeft, kTop, kRight, kBottom, kCorners };
  ASSIGN_OR_RETURN(const RegionRule rule, read_region_rule(operation));
  const Value images = operation.real_operand(0, Layout::kChannelsLast);
  const Value boxes = operation.real_operand(1, Layout::kRowMajor);
  const Value samples = operation.integer_operand(2);
  const Value result = operation.real_result(Layout::kChannelsLast);
  const Shape& shape = operation.output().shape;
  if (!is_image(images.shape) || !is_image(shape) ||
      shape[kChannelAxis] != images.shape[kChannelAxis] || shape[kBatchAxis] != samples.count() ||
      boxes.count() != kCorners * samples.count()) {
    return operation.shape_mismatch();
  }
  // The boxes decide how long it takes, so the estimate at load could not tell.
  const int64_t most_samples = limits::kWork.value() / result.count();
  operation.planner().emit({images, boxes, samples, result}, [=](const Frame& frame) {
    frame.threads.run(samples.count(), [&](int64_t region, int /*thread*/) {
      const int64_t sample = frame.at<int64_t>(samples.buffer)[region];
      const Image image =
          Image::of(frame, images, checked_index(frame, sample, images.shape[kBatchAxis]));
      const float* box = frame.at<float>(boxes.buffer) + region * kCorners;
      const RegionAxis rows(rule, box[kTop], box[kBottom], shape[kRowAxis], image.rows);
      const RegionAxis columns(rule, box[kLeft], box[kRight], shape[kColumnAxis], image.columns);
      if (!rows.is_sensible() || !columns.is_sensible() ||
          rows.samples() * columns.samples() > most_samples) {
        return frame.fail("a region is far larger than any image; check the inputs");
      }
      const int64_t bins = shape[kRowAxis] * shape[kColumnAxis];
      for (int64_t bin = 0; bin < bins; ++bin) {
        pool_bin(image, rows, columns, bin / shape[kColumnAxis], bin % shape[kColumnAxis],
                 rule.takes_maximum,
                 frame.at<float>(result.buffer) + (region * bins + bin) * image.channels);
      }
    });
  });
  operation.define(result);
  return Status::ok();
}

}  // namespace

OperatorTable sampling_operators() {
  return {
      {"GridSample", 2, plan_grid_sample, Computes::kReals, "align_corners mode padding_mode"},
      {"RoiAlign", 3, plan_roi_align, Computes::kReals,
       "coordinate_transformation_mode mode sampling_ratio spatial_scale"},
  };
}

}  // namespace outcrop::emulator
