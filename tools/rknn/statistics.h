#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace outcrop::tool {

// The smallest sample that at least this share of the samples does not exceed. There must be one.
inline double percentile(std::vector<double> samples, double share) {
  std::sort(samples.begin(), samples.end());
  const double rank = std::ceil(share * static_cast<double>(samples.size()));
  return samples[static_cast<size_t>(std::max(rank, 1.0)) - 1];
}

inline double median(const std::vector<double>& samples) {
  constexpr double kHalf = 0.5;
  return percentile(samples, kHalf);
}

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace outcrop::tool
