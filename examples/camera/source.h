// Where frames come from: a V4L2 camera, or a raw video file.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "camera/frame.h"
#include "common/model.h"

namespace example {

inline constexpr int kRingSize = 4;

// Who allocates a camera's dma-bufs.
enum class Allocator { kHeap, kUdmabuf, kDriver };

struct Frame {
  int slot;  // In the ring.
  std::chrono::steady_clock::time_point captured;
};

// Fills a ring of buffers that the runtime knows.
class Source {
 public:
  virtual ~Source() = default;

  const FrameFormat& format() const { return format_; }
  rknn_tensor_mem* memory(const Frame& frame) const { return ring_[frame.slot].get(); }

  // Waits for the next frame. It is the caller's until give_back(). Empty at the end of a file.
  virtual std::optional<Frame> next() = 0;
  virtual void give_back(const Frame& frame) = 0;

 protected:
  FrameFormat format_;
  std::vector<Memory> ring_;
};

// The camera may choose another size than the wanted one.
std::unique_ptr<Source> open_camera(const Context& context, const std::string& path,
                                    const FrameFormat& wanted, Allocator allocator);

std::unique_ptr<Source> open_video_file(const Context& context, const std::string& path,
                                        const FrameFormat& format);

}  // namespace example
