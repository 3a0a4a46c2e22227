// Weights in the order in which the kernels read them.
//
// Each vector of output channels has a panel, in which a channel has one lane:
//   the start of its sum, as int32 or float
//   its zero term, which counts as added to each of its int8 weights, since both need 9 bits
//   for each word of the window, the weights that meet it
#pragma once

#include <cstdint>

namespace outcrop::kernels {

inline constexpr int64_t kPanelHeadVectors = 2;

struct Panels {
  int64_t lanes = 0;
  int64_t channels = 0;
  int64_t words = 0;
  int64_t word_bytes = 0;  // Of one channel's weights for one word.

  int64_t count() const;
  int64_t panel_bytes() const;
  int64_t byte_size() const { return count() * panel_bytes(); }
  int64_t channels_of(int64_t panel) const;

  // `start` has the bits of a float where the weights are floats.
  void write_head(uint8_t* panels, int64_t channel, int32_t start, int32_t zero_term) const;
  // The strides tell where a channel's word lies in `source`, which starts at the panel's first
  // channel. Lanes beyond the last channel stay as they are.
  void write_weights(uint8_t* panels, int64_t panel, const uint8_t* source, int64_t channel_stride,
                     int64_t word_stride) const;
};

}  // namespace outcrop::kernels
