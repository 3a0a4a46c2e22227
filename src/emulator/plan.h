// What the emulator runs: a list of steps on numbered buffers.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/aligned_buffer.h"
#include "core/backend.h"
#include "kernels/cpu.h"

namespace outcrop::emulator {

using BufferId = int;

// Where a plan's buffers lie in one run.
struct Frame {
  uint8_t* const* buffers;
  uint8_t* scratch;
  int64_t scratch_size;  // Of each thread.
  ThreadPool& threads;
  std::atomic<const char*>& failure;
  const Interruption& interruption;

  template <typename T = uint8_t>
  T* at(BufferId buffer) const {
    return reinterpret_cast<T*>(buffers[buffer]);
  }
  // For data that has no result, such as a wrong index. The step goes on, and the run then fails.
  void fail(const char* reason) const { failure = reason; }
  uint8_t* scratch_of(int thread) const { return scratch + thread * scratch_size; }
};

// The one failure that is a timeout.
inline constexpr char kLoopTooLong[] =
    "the loop did not end in time; check its condition, or raise the timeout";

class Step {
 public:
  virtual ~Step() = default;
  // Allocates nothing. Many contexts may run it at once.
  virtual void run(const Frame& frame) const = 0;
};

struct Plan final : Segment {
  // A constant, a tensor on the segment's border, or else a place in the arena.
  struct Buffer {
    SharedBytes constant;
    TensorId border_tensor = kNoTensor;
    int64_t arena_offset = 0;

    bool is_constant() const { return constant.data() != nullptr; }
    bool is_in_arena() const { return !is_constant() && border_tensor == kNoTensor; }
  };

  struct NodeStep {
    size_t node;
    std::unique_ptr<Step> step;
  };

  const Graph* graph = nullptr;
  Cpu cpu;
  std::vector<Buffer> buffers;
  std::vector<NodeStep> steps;
  int64_t arena_size = 0;
  int64_t scratch_size = 0;

  Result<std::unique_ptr<SegmentInstance>> instantiate() const override;

  // Fills `addresses`, by BufferId. border_address(tensor) tells where a tensor on the border lies.
  template <typename BorderAddress>
  void find_buffers(uint8_t* arena, uint8_t** addresses, BorderAddress border_address) const {
    for (const Buffer& buffer : buffers) {
      // No step writes a constant.
      *addresses++ = buffer.is_in_arena()   ? arena + buffer.arena_offset
                     : buffer.is_constant() ? const_cast<uint8_t*>(buffer.constant.data())
                                            : border_address(buffer.border_tensor);
    }
  }
};

}  // namespace outcrop::emulator
