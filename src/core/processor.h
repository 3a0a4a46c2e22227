#pragma once

#include <functional>
#include <memory>

#include "core/backend.h"

namespace outcrop {

// A program's own code in the place of a model's nodes: one context's state of it, whatever the
// shapes are.
class Processor {
 public:
  virtual ~Processor() = default;

  virtual Status run(const Graph& graph, const TensorAddresses& tensors) = 0;
  virtual Status reset() = 0;
};

using ProcessorFactory = std::function<Result<std::unique_ptr<Processor>>()>;

}  // namespace outcrop
