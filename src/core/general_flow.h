#pragma once

#include <cstdint>
#include <vector>

#include "core/sessions.h"
#include "core/tensor_bindings.h"
#include "rknn_api.h"

namespace outcrop {

// rknn_inputs_set, rknn_outputs_get and rknn_outputs_release. Each checks all its entries before it
// acts on one.
class GeneralFlow {
 public:
  explicit GeneralFlow(Checker& checker) : checker_(checker) {}

  // An input that is set here is no longer read from bound memory.
  Status set_inputs(Session& session, TensorBindings& tensors, const rknn_input* inputs,
                    uint32_t count);
  Status get_outputs(const Model& model, OutputSource& source, rknn_output* outputs,
                     uint32_t count);
  Status release_outputs(rknn_output* outputs, uint32_t count);

 private:
  Checker& checker_;
  std::vector<AlignedBuffer> loans_;  // What rknn_outputs_get has supplied, until its release.
};

}  // namespace outcrop
