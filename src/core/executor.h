#pragma once

#include <memory>
#include <vector>

#include "base/aligned_buffer.h"
#include "core/model.h"

namespace outcrop {

// One context's memory for a model, and the running of its segments, sample after sample.
class Executor {
 public:
  // Borrows `model`.
  static Result<Executor> create(const Model& model);

  // The whole batch of an input or output, dense and channels-last. It starts as zero bytes.
  uint8_t* data_of(const Endpoint& endpoint) const {
    return tensors_[endpoint.port().tensor].data();
  }

  // Only the first run allocates. Replaces `times` unless that is null.
  Status run(WorkingMemory lent, NodeTimes* times);

 private:
  explicit Executor(const Model& model);
  void allocate(TensorId tensor);

  const Model* model_;
  std::vector<std::unique_ptr<SegmentInstance>> instances_;
  std::vector<TensorId> border_;  // The tensors that have memory here.
  std::vector<AlignedBuffer> tensors_;
  TensorAddresses addresses_;
};

}  // namespace outcrop
