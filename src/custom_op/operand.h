#pragma once

#include <memory>
#include <optional>

#include "core/conversion.h"
#include "mem/buffer.h"
#include "opencl/device.h"
#include "rknn_custom_op.h"

namespace outcrop::custom_op {

// Makes memory known to rknn_mem_sync, for as long as the result lives.
using DescribeMemory = std::shared_ptr<rknn_tensor_mem> (*)(const mem::Region&);

// An operand or a result as callbacks see it: dense, and float32 unless it is int64.
class Operand {
 public:
  struct Place {
    Direction direction;
    uint32_t index;
    bool is_for_gpu;
  };

  // One that the node leaves out.
  Operand() = default;
  static Result<Operand> create(const Tensor& tensor, Place place, const Cpu& cpu,
                                DescribeMemory describe_memory);

  const rknn_custom_op_tensor& description() const { return description_; }

  // Before and after the callbacks. `stored` is the backends' form, and null if there is none.
  // `queue` is null for the CPU.
  Status read(const uint8_t* stored, cl_command_queue queue);
  Status write(uint8_t* stored, cl_command_queue queue);

  // Made at the first call, with what the operand holds then.
  Result<cl_mem> buffer_on(const opencl::Device& device, cl_command_queue queue);

 private:
  Status upload(cl_command_queue queue) const;

  rknn_custom_op_tensor description_{};
  mem::Region region_;
  std::shared_ptr<rknn_tensor_mem> known_memory_;
  std::optional<Conversion> conversion_;
  opencl::Buffer buffer_;
  bool is_imported_ = false;
};

}  // namespace outcrop::custom_op
