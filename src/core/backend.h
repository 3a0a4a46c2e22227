// What runs nodes. A model is a list of segments, each on one backend.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/interruption.h"
#include "base/status.h"
#include "model/graph.h"

namespace outcrop {

// Consecutive nodes, with the tensors that they take from outside and that are needed outside.
struct GraphPart {
  size_t first_node = 0;
  size_t end_node = 0;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

// By TensorId, where the inputs and outputs of parts lie. They are dense and channels-last.
using TensorAddresses = std::vector<uint8_t*>;

// By the index of the node.
using NodeTimes = std::vector<std::chrono::nanoseconds>;

// Memory that a run may use as it likes, and in which nothing lasts. It may be empty.
struct WorkingMemory {
  uint8_t* data = nullptr;
  int64_t size = 0;
};

// One context's state for a segment. One thread at a time may use it.
class SegmentInstance {
 public:
  virtual ~SegmentInstance() = default;

  // Leaves the inputs as they are. If `lent` is too small it allocates, the first time only. Adds
  // to `times` unless that is null.
  virtual Status run(const TensorAddresses& tensors, WorkingMemory lent, NodeTimes* times) = 0;

  // Later runs ask this between their steps, if they can. It outlives the instance.
  virtual void obey(const Interruption& /*interruption*/) {}

  // Puts one sample's run into the device's queue, and does not wait. `buffers` are the device's
  // own, by TensorId: dense and row-major.
  virtual Status enqueue(const std::vector<void*>& /*buffers*/, int64_t /*sample*/) {
    return Status::unsupported("its device has no queue; bind tensors in the host's memory");
  }
};

// A part of a graph, planned and packed. Contexts share it, and it never changes.
class Segment {
 public:
  virtual ~Segment() = default;

  // The result borrows this segment.
  virtual Result<std::unique_ptr<SegmentInstance>> instantiate() const = 0;
};

// Something that nodes can be placed on.
class NodeRunner {
 public:
  virtual ~NodeRunner() = default;

  virtual std::string_view name() const = 0;

  // Ok, or the reason, which may be empty. Cheap, and safe from any thread.
  virtual Status supports(const Graph& graph, const Node& node) const = 0;

  // Then each of its parts is one node.
  virtual bool takes_single_nodes() const { return false; }
};

// A runner that works in the process's own memory.
class Backend : public NodeRunner {
 public:
  // Does all planning and packing. The result borrows `graph`, but not this backend.
  virtual Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                                   const GraphPart& part) const = 0;
};

}  // namespace outcrop
