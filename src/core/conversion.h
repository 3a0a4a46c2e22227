// Copying a tensor from one layout and type into another: between a caller's buffer and a
// context's, and between the CPU's layout and the NPU's.
#pragma once

#include <cstdint>
#include <optional>

#include "base/aligned_buffer.h"
#include "core/endpoint.h"
#include "kernels/channel_transform.h"
#include "kernels/cpu.h"

namespace outcrop {

// What a buffer holds.
struct DataFormat {
  DataType type = DataType::kFloat32;
  // The tensor's own stored elements. Otherwise real values, an input's before its mean and std.
  bool is_stored = false;
  Arrangement arrangement;
  // Of real values that are quantised in a way of their own.
  float scale = 1;
  int32_t zero_point = 0;

  // Of real values.
  static DataFormat of(Encoding encoding, const Arrangement& arrangement) {
    return {encoding.type, false, arrangement, encoding.scale, encoding.zero_point};
  }

  Encoding encoding() const { return {type, scale, zero_point}; }
  // Whether the elements need no arithmetic on their way.
  bool holds_stored_values(const Endpoint& endpoint) const {
    return is_stored || (encoding() == endpoint.tensor().encoding && endpoint.port().mean.empty());
  }
  bool operator==(const DataFormat& other) const {
    return encoding() == other.encoding() && is_stored == other.is_stored &&
           arrangement == other.arrangement;
  }
};

// How the CPU's backends keep an input or output.
inline DataFormat cpu_format(const Endpoint& endpoint) {
  return {endpoint.tensor().type(), true, Arrangement::channels_last(endpoint.image())};
}

// The work goes piece by piece, each some pixels of one line, so that it reads the source once and
// holds no second copy. Padding is neither read nor written.
class Conversion {
 public:
  // The same elements in another arrangement.
  Conversion(const Shape& image, DataType type, const Arrangement& source,
             const Arrangement& target, Cpu cpu);
  // The same real values in another format.
  Conversion(const Shape& image, const DataFormat& source, const DataFormat& target,
             const Cpu& cpu);
  // An input into the context, or an output out of it.
  Conversion(const Endpoint& endpoint, const DataFormat& source, const DataFormat& target,
             const Cpu& cpu);

  bool is_between(const DataFormat& source, const DataFormat& target) const {
    return source == source_.format && target == target_.format;
  }

  const DataFormat& source() const { return source_.format; }

  // Allocates nothing.
  void run(const uint8_t* source, uint8_t* target) const;

 private:
  struct Side {
    DataFormat format;
    int64_t element_size = 0;
    bool has_dense_pixels = false;
  };

  Conversion(const Shape& image, const DataFormat& source, const DataFormat& target,
             std::optional<kernels::ChannelTransform> transform, Cpu cpu);

  void convert_piece(const uint8_t* source, uint8_t* target, int64_t pixels, uint8_t* spare) const;
  void reorder(const Side& side, const uint8_t* source, uint8_t* target, int64_t pixels) const;

  Side source_;
  Side target_;
  std::optional<kernels::ChannelTransform> transform_;
  Cpu cpu_;
  // The image, with all rows of a sample as one line where neither side has gaps.
  int64_t samples_;
  int64_t lines_;
  int64_t line_pixels_;
  int64_t channels_;
  bool is_plain_copy_ = false;
  int64_t piece_pixels_ = 0;
  // Each thread has room for a piece of dense pixels after each step but the last.
  int64_t spares_per_thread_ = 0;
  int64_t spare_size_ = 0;
  AlignedBuffer spare_;
};

}  // namespace outcrop
