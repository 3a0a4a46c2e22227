// Convolution weights, out of the NPU's tiles.
#pragma once

#include <cstdint>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "model/kernel_source.h"
#include "model/rknn/file.h"

namespace outcrop::rknn {

// What the weight tensor does not say about itself.
struct WeightForm {
  int64_t outputs = 0;
  int64_t inputs = 0;  // 1 if depthwise.
  bool is_depthwise = false;
  bool is_float = false;
  bool has_packed_rows = false;
  int zero_term_run = 0;  // See NpuRegisters::depthwise_run.
};

// Each node that uses compressed weights unpacks them anew, with all their padding.
Status spend_on_unpacking(const FileTensor& tensor, limits::Allowance& allowance);

// `tensor` has a 4-D shape. Each output channel's zero term is added to its weights.
Result<KernelSource> open_weights(const FileTensor& tensor, const WeightForm& form,
                                  std::vector<int> zero_terms);

}  // namespace outcrop::rknn
