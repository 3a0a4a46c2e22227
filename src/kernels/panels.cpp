#include "kernels/panels.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/kernels.h"
#include "kernels/strided_copy.h"

namespace outcrop::kernels {

int64_t Panels::count() const { return divide_up(channels, lanes); }

int64_t Panels::panel_bytes() const {
  return lanes * (kPanelHeadVectors * kWordBytes + round_up(words * word_bytes, kWordBytes));
}

int64_t Panels::channels_of(int64_t panel) const {
  return std::min(lanes, channels - panel * lanes);
}

void Panels::write_head(uint8_t* panels, int64_t channel, int32_t start, int32_t zero_term) const {
  uint8_t* lane = panels + channel / lanes * panel_bytes() + channel % lanes * kWordBytes;
  std::memcpy(lane, &start, kWordBytes);
  std::memcpy(lane + lanes * kWordBytes, &zero_term, kWordBytes);
}

void Panels::write_weights(uint8_t* panels, int64_t panel, const uint8_t* source,
                           int64_t channel_stride, int64_t word_stride) const {
  uint8_t* target = panels + panel * panel_bytes() + kPanelHeadVectors * lanes * kWordBytes;
  const CopyAxis along = {words, word_stride, lanes * word_bytes};
  if (channel_stride == word_bytes) {
    copy_plane(source, target, {}, along, channels_of(panel) * word_bytes);
  } else {
    copy_plane(source, target, {channels_of(panel), channel_stride, word_bytes}, along, word_bytes);
  }
}

}  // namespace outcrop::kernels
