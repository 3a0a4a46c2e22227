#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/conversion.h"
#include "core/executor.h"
#include "rknn_api.h"

namespace outcrop {

// rknn_inputs_set, rknn_outputs_get and rknn_outputs_release. Each checks all its entries before it
// acts on one. A conversion is planned once and kept until the caller's format changes.
class GeneralFlow {
 public:
  // Borrows both.
  GeneralFlow(const Model& model, const Executor& executor);

  Status set_inputs(const rknn_input* inputs, uint32_t count);
  Status get_outputs(rknn_output* outputs, uint32_t count);
  Status release_outputs(rknn_output* outputs, uint32_t count);

 private:
  // A buffer that rknn_outputs_get supplies. Once it is released, it serves again.
  struct Loan {
    AlignedBuffer buffer;
    bool is_lent = false;
  };

  const Conversion& conversion(const Endpoint& endpoint, const DataFormat& format);
  uint8_t* lend(int64_t size);

  const Model& model_;
  const Executor& executor_;
  std::vector<std::optional<Conversion>> input_conversions_;
  std::vector<std::optional<Conversion>> output_conversions_;
  std::vector<Loan> loans_;
};

}  // namespace outcrop
