#pragma once

#include <cstdint>
#include <vector>

#include "core/executor.h"
#include "core/zero_copy_flow.h"
#include "rknn_api.h"

namespace outcrop {

// rknn_inputs_set, rknn_outputs_get and rknn_outputs_release. Each checks all its entries before it
// acts on one.
class GeneralFlow {
 public:
  // Borrows all four. An input that is set here is no longer read from bound memory.
  GeneralFlow(const Model& model, Executor& executor, ZeroCopyFlow& bindings, Checker& checker);

  Status set_inputs(const rknn_input* inputs, uint32_t count);
  Status get_outputs(rknn_output* outputs, uint32_t count);
  Status release_outputs(rknn_output* outputs, uint32_t count);

 private:
  const Model& model_;
  Executor& executor_;
  ZeroCopyFlow& bindings_;
  Checker& checker_;
  std::vector<AlignedBuffer> loans_;  // What rknn_outputs_get has supplied, until its release.
};

}  // namespace outcrop
