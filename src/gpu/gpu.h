// The backend that runs nodes on an OpenCL device, in float arithmetic.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "core/backend.h"
#include "opencl/device.h"

namespace outcrop::gpu {

struct Options {
  // Whether float32 weights, and float32 tensors inside a segment, may be stored as float16.
  bool allows_float16 = false;
  // Where compiled programs last from process to process. Empty for nowhere.
  std::string cache_folder;
};

// Its instances have SegmentInstance::enqueue, which neither flushes nor waits. It works on tensor
// number `sample` of each cl_mem, and refuses one that does not fit before anything is enqueued.
// The instance may be used again, or destroyed, while the work is pending.
class Gpu final : public Backend {
 public:
  explicit Gpu(std::shared_ptr<opencl::Device> device, Options options = {})
      : device_(std::move(device)), options_(std::move(options)) {}

  std::string_view name() const override { return "opencl"; }
  Status supports(const Graph& graph, const Node& node) const override;
  // The result keeps the device alive.
  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override;

 private:
  std::shared_ptr<opencl::Device> device_;
  Options options_;
};

}  // namespace outcrop::gpu
