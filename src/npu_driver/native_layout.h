// Where the NPU keeps each element of a tensor, and where the CPU's backends do.
#pragma once

#include "core/arrangement.h"
#include "model/graph.h"
#include "model/npu_program.h"
#include "soc/soc.h"

namespace outcrop::npu_driver {

struct NativeLayout {
  Shape image;  // The tensor's shape, made 4-D.
  DataType type = DataType::kInt8;
  Arrangement on_npu;
  Arrangement on_cpu;
  bool holds_pixels = false;  // An input that the NPU reads as NHWC.

  int64_t byte_size() const { return on_npu.count(image) * size_of(type); }
  bool has_padding() const { return on_npu.count(image) != element_count(image); }
};

Result<NativeLayout> find_native_layout(const Tensor& tensor, const NpuTensor& stored,
                                        bool is_input, const SocInfo& soc);

}  // namespace outcrop::npu_driver
