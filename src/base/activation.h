// What follows a layer's linear part. The reader lifts it, and the kernels apply it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace outcrop {

// A function as the NPU holds it: two tables of equal steps, one on each side of 0, with straight
// lines between their entries and beyond their ends.
struct LookupTable {
  static constexpr int kEntries = 513;

  std::vector<int16_t> low;   // From -reach to 0.
  std::vector<int16_t> high;  // From 0 to reach.
  double reach = 0;
  double slope_below = 0;
  double slope_above = 0;
  double unit = 0;  // The real value of 1 in an entry.

  double at(double x) const;
};

struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// In this order. The default changes nothing.
struct Activation {
  // Only with a table, on the way to which the NPU rounds twice: to a multiple of this, and behind
  // the offsets to a whole number. 0 for neither.
  double rounding_step = 0;
  std::vector<float> negative_slopes;  // None, or a factor on negative values for each channel.
  std::vector<float> offsets;          // None, or one for each channel.
  std::optional<LookupTable> table;
  Bounds bounds_before_addend;
  Bounds bounds;

  // The plain definition. A layer without an addend passes 0.
  double apply(double value, size_t channel, double addend) const;
};

// real = activation((x + bias[c]) * scale[c]), for each channel c.
struct ChannelFunction {
  std::vector<double> bias;
  std::vector<double> scale;
  Activation activation;

  double apply(double x, size_t channel, double addend = 0) const {
    return activation.apply((x + bias[channel]) * scale[channel], channel, addend);
  }
};

}  // namespace outcrop
