#include "base/activation.h"

#include <algorithm>
#include <cmath>

namespace outcrop {
namespace {

double clamped(double value, Bounds bounds) {
  return std::min<double>(std::max<double>(value, bounds.low), bounds.high);
}

}  // namespace

double LookupTable::at(double x) const {
  if (std::isnan(x)) {
    return x;
  }
  if (x < -reach) {
    return (low.front() + slope_below * (x + reach)) * unit;
  }
  if (x >= reach) {
    return (high.back() + slope_above * (x - reach)) * unit;
  }
  const std::vector<int16_t>& entries = x < 0 ? low : high;
  const double position = (x < 0 ? x + reach : x) / reach * (kEntries - 1);
  const int before = std::min(static_cast<int>(position), kEntries - 2);
  return (entries[before] + (entries[before + 1] - entries[before]) * (position - before)) * unit;
}

double Activation::apply(double value, size_t channel, double addend) const {
  if (rounding_step > 0) {
    value = std::nearbyint(value / rounding_step) * rounding_step;
  }
  if (!negative_slopes.empty() && value < 0) {
    value *= negative_slopes[channel];
  }
  if (!offsets.empty()) {
    value += offsets[channel];
  }
  if (table) {
    value = table->at(rounding_step > 0 ? std::nearbyint(value) : value);
  }
  return clamped(clamped(value, bounds_before_addend) + addend, bounds);
}

}  // namespace outcrop
