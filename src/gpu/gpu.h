// The backend that runs nodes on an OpenCL device, in float arithmetic.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "opencl/device.h"

namespace outcrop::gpu {

struct Options {
  // Whether float32 weights, and float32 tensors inside a segment, may be stored as float16.
  bool allows_float16 = false;
  // Where compiled programs last from process to process. Empty for nowhere.
  std::string cache_folder;
};

// By TensorId, the caller's buffers for the inputs and outputs of a part. Each is dense and
// row-major, so NCHW if 4-D, in its tensor's own type.
using TensorBuffers = std::vector<cl_mem>;

// What the segments of this backend instantiate.
class Instance : public SegmentInstance {
 public:
  // Puts one run into the device's queue, and neither flushes nor waits. It works on tensor number
  // `sample` of each buffer. A buffer that does not fit is refused before anything is enqueued.
  // The instance may be used again, or destroyed, while the work is pending.
  virtual Status enqueue(const TensorBuffers& buffers, int64_t sample) = 0;
};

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
