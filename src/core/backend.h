// What runs nodes. A model is a list of segments, each on one backend.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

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

// One context's working memory for a segment. One thread at a time may use it.
class SegmentInstance {
 public:
  virtual ~SegmentInstance() = default;

  // Leaves the inputs as they are, and allocates nothing. Adds to `times` unless that is null.
  virtual Status run(const TensorAddresses& tensors, NodeTimes* times) = 0;
};

// A part of a graph, planned and packed. Contexts share it, and it never changes.
class Segment {
 public:
  virtual ~Segment() = default;

  // The result borrows this segment.
  virtual Result<std::unique_ptr<SegmentInstance>> instantiate() const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;

  // Ok, or the reason. Cheap, and safe from any thread.
  virtual Status supports(const Graph& graph, const Node& node) const = 0;

  // Does all planning and packing. The result borrows `graph`, but neither this backend nor
  // the weights, which are gone afterwards.
  virtual Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                                   const GraphPart& part) const = 0;
};

}  // namespace outcrop
