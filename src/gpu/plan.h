// A segment as a list of kernel launches.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "core/backend.h"
#include "gpu/value.h"
#include "opencl/device.h"

namespace outcrop::gpu {

// Every kernel has one dimension and this work-group size, which all Mali GPUs allow. Shapes are
// arguments, so a driver compiles each kernel once for all layers.
inline constexpr int64_t kGroupSize = 64;

// How a kernel reads a value: `Format` in kernels/common.cpp.
struct Format {
  cl_int type;
  cl_int offset;
  cl_float scale;
  cl_float zero_point;

  static Format of(const Value& value);
};

struct Argument {
  BufferId buffer = kNoBuffer;
  std::vector<uint8_t> bytes;  // Empty for a buffer, which may be none.
};

struct Step {
  std::string (*source)();
  const char* kernel;
  int64_t work_items;
  std::string options = {};
  std::vector<Argument> arguments = {};
  size_t node = 0;
  cl_program program = nullptr;  // The device's.

  void add_buffer(BufferId buffer) { arguments.push_back({buffer, {}}); }
  template <typename Struct>
  void add_struct(const Struct& value) {
    static_assert(std::is_trivially_copyable_v<Struct>);
    const auto* bytes = reinterpret_cast<const uint8_t*>(&value);
    arguments.push_back({kNoBuffer, {bytes, bytes + sizeof(Struct)}});
  }
  // Two arguments: the buffer and its Format.
  void add_value(const Value& value) {
    add_buffer(value.buffer);
    add_struct(Format::of(value));
  }
};

struct Plan final : Segment {
  struct Buffer {
    opencl::SharedBuffer constant;  // Instances share it. Null if each has its own.
    size_t slot = 0;                // Which of its own, then.
  };

  // An input or output of the part.
  struct Border {
    TensorId tensor;
    std::string name;
    Value value;  // As SegmentInstance::run() has it on the host.
    Step copy;    // From or to a caller's buffer, whose two arguments each call sets.

    int64_t byte_size() const { return value.count() * size_of(value.type()); }
  };

  Status build_programs(std::shared_ptr<opencl::Device> owner, const std::string& cache_folder);
  Result<std::unique_ptr<SegmentInstance>> instantiate() const override;

  std::shared_ptr<opencl::Device> device;
  size_t first_node = 0;
  size_t last_node = 0;
  std::vector<Buffer> buffers;
  std::vector<int64_t> slot_sizes;
  std::vector<Border> inputs;
  std::vector<Step> steps;
  std::vector<Border> outputs;
};

}  // namespace outcrop::gpu
