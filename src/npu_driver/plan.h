// All that is settled about a model on the NPU before any memory exists.
#pragma once

#include <optional>
#include <vector>

#include "core/model.h"
#include "npu_driver/memory_map.h"
#include "npu_driver/native_layout.h"
#include "npu_driver/pixel_input.h"
#include "npu_driver/submits.h"

namespace outcrop::npu_driver {

// An input's or output's buffer, for the whole batch.
struct PortPlan {
  const Endpoint* endpoint = nullptr;
  NativeLayout layout;
  int64_t stride = 0;    // Bytes from one sample to the next.
  int64_t size = 0;      // 0 if the NPU does not need it.
  int64_t own_size = 0;  // What the file reserves may be more.
  // If only the NPU uses the tensor, it lies here and nowhere else. This is for the endpoint's
  // image.
  std::optional<Arrangement> held_as;
  // The NPU reads the padding of its rows, where a caller's memory holds anything.
  bool needs_our_padding = false;
  InputForm stored;
  std::optional<InputForm> uint8;
};

// A tensor that passes between the NPU's memory and the CPU's backends.
struct Transfer {
  TensorId tensor = kNoTensor;
  Place place;
  NativeLayout layout;
};

// A product that lies row-major at `source`, and belongs in its tensor.
struct Packing {
  size_t node = 0;
  Place source;
  Transfer target;
};

struct PartPlan {
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
  std::vector<Packing> packings;
  std::array<std::vector<Submit>, kMostNpuCores> submits;  // For one core, two and three.
};

struct Plan {
  enum class Role {
    kWholeModel,
    // It holds no input or output, and takes and gives each tensor that the caller has room for.
    kSingleNodes,
  };

  static Result<Plan> create(const Model& model, const NpuProgram& program,
                             const std::vector<Placement>& placements, const NodeRunner& npu,
                             const DeviceTraits& device, Role role);

  const PortPlan& port(const Endpoint& endpoint) const { return ports[port_number(endpoint)]; }
  size_t port_number(const Endpoint& endpoint) const {
    return endpoint.index() + (endpoint.is_input() ? 0 : model->inputs().size());
  }

  // The bytes that are certain to be in an area of one of the two maps. A caller's buffer for a
  // port may be smaller than the file reserves.
  int64_t room_in(const MemoryMap& either, size_t area) const {
    return area < kFirstPort ? either.areas[area].size : ports[area - kFirstPort].stride;
  }

  const Model* model;
  const NpuProgram* program;
  Role role;
  MemoryMap map;
  MemoryMap packed_map;
  std::vector<PortPlan> ports;  // The inputs, then the outputs.
  std::vector<PartPlan> parts;  // Empty for those of other runners.
};

}  // namespace outcrop::npu_driver
