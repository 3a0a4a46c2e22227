// Between a caller's buffer and the context's own copy of an input or output. Both flows use this.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/aligned_buffer.h"
#include "core/endpoint.h"
#include "kernels/channel_transform.h"
#include "kernels/cpu.h"
#include "kernels/strided_copy.h"

namespace outcrop {

// What a caller's buffer holds.
struct DataFormat {
  DataType type = DataType::kFloat32;
  // The tensor's own stored elements. Otherwise real values, an input's before its mean and std.
  bool is_stored = false;
  Arrangement arrangement;

  bool operator==(const DataFormat& other) const {
    return type == other.type && is_stored == other.is_stored && arrangement == other.arrangement;
  }
};

// At most two passes: one for the values and one for their order. The context's copy is dense and
// channels-last. Padding is neither read nor written.
class Conversion {
 public:
  Conversion(const Endpoint& endpoint, const DataFormat& format, Cpu cpu);

  const DataFormat& format() const { return format_; }

  // From the caller to the context for an input, the other way for an output. Allocates nothing.
  void run(const uint8_t* source, uint8_t* target) const;

 private:
  struct Copy {
    kernels::StridedCopy copy;
    int64_t source_offset;
    int64_t target_offset;
  };

  void plan_copies(const Shape& image, bool is_to_caller, int64_t element_size);
  void reorder(const uint8_t* source, uint8_t* target) const;

  DataFormat format_;
  Cpu cpu_;
  int64_t count_;
  std::optional<kernels::ChannelTransform> transform_;
  std::vector<Copy> copies_;
  bool reorders_first_ = false;
  AlignedBuffer between_passes_;
};

}  // namespace outcrop
