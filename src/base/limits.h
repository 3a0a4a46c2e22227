// How much a model may ask for. docs/limits.md explains each number.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/status.h"

namespace outcrop::limits {

// ---- Fixed, and far beyond any network

inline constexpr int64_t kLargestFile = std::numeric_limits<int32_t>::max() - 1;
inline constexpr int64_t kLargestTensor = std::numeric_limits<int32_t>::max();  // In bytes.
// Of an ONNX tensor, and of any input or output: its bytes as float32 fit the API's sizes.
inline constexpr int64_t kMostElements = kLargestTensor / sizeof(float);
inline constexpr size_t kMostPorts = 4096;     // Inputs, and likewise outputs.
inline constexpr size_t kMostOperands = 1024;  // Of an ONNX node, and likewise its results.
inline constexpr int64_t kLargestBatch = 4096;
inline constexpr int kDeepestBranch = 16;   // Of If and Loop.
inline constexpr int kDeepestDocument = 8;  // Of JSON and BSON.
// Of a kernel, stride, dilation or pad. Products of these cannot overflow.
inline constexpr int64_t kLargestWindowStep = int64_t{1} << 20;
// Of one operation on the simulator.
inline constexpr int64_t kLargestCube = int64_t{1} << 26;
inline constexpr int64_t kLongestNpuOperation = int64_t{1} << 36;

// ---- Set by an environment variable

struct Adjustable {
  const char* variable;
  std::string_view subject;  // In its unit.
  int64_t unit;
  int usual;

  // In single things, such as bytes.
  int64_t value() const;
  // Also an error if the variable holds no positive number. An amount is real, so that a sum of
  // products needs no care for overflow.
  Status check(double amount) const;
};

inline constexpr Adjustable kNodes = {"RKNN_MAX_NODES", "nodes", 1, 65'536};
inline constexpr Adjustable kTensors = {"RKNN_MAX_TENSORS", "tensors", 1, 131'072};
inline constexpr Adjustable kMemory = {"RKNN_MAX_MEMORY", "MB of memory", 1 << 20, 2048};
inline constexpr Adjustable kWork = {"RKNN_MAX_WORK", "million operations for a run", 1'000'000,
                                     10'000'000};

// What a byte of a file may grow to: an int8 weight becomes a float, which is then rearranged.
inline constexpr int64_t kGrowth = 16;

// The bytes that a reader may copy or compute. Parts of a file can refer to each other any number
// of times, so its size alone does not bound them.
class Allowance {
 public:
  // A small share of kMemory, and kGrowth for each byte of the file.
  explicit Allowance(int64_t file_size = 0);

  void add_file_bytes(int64_t count) { left_ += kGrowth * count; }
  bool covers(int64_t bytes) const { return bytes <= left_; }
  // Takes nothing if it fails.
  Status spend(int64_t bytes);

 private:
  int64_t left_;
};

}  // namespace outcrop::limits
