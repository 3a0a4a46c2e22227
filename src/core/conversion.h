// Between a caller's buffer and the context's own copy of an input or output. Both flows use this.
#pragma once

#include <cstdint>
#include <optional>

#include "base/aligned_buffer.h"
#include "core/endpoint.h"
#include "kernels/channel_transform.h"
#include "kernels/cpu.h"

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

// The context's copy is dense and channels-last. The work goes piece by piece, each some pixels of
// one line, so that it reads the source once and holds no second copy. Padding is neither read nor
// written.
class Conversion {
 public:
  Conversion(const Endpoint& endpoint, const DataFormat& format, Cpu cpu);

  const DataFormat& format() const { return format_; }

  // From the caller to the context for an input, the other way for an output. Allocates nothing.
  void run(const uint8_t* source, uint8_t* target) const;

 private:
  void convert_piece(const uint8_t* source, uint8_t* target, int64_t pixels, uint8_t* spare) const;
  void reorder(const uint8_t* source, uint8_t* target, int64_t pixels) const;

  DataFormat format_;
  Cpu cpu_;
  bool is_input_;
  int64_t stored_size_;
  std::optional<kernels::ChannelTransform> transform_;
  // The image, with all rows of a sample as one line where the caller's have no gaps.
  int64_t samples_;
  int64_t lines_;
  int64_t line_pixels_;
  int64_t channels_;
  bool has_dense_pixels_;
  int64_t piece_pixels_;
  int64_t spare_size_ = 0;
  AlignedBuffer spare_;  // One piece for each thread, between its two steps.
};

}  // namespace outcrop
