// A convolution's bias tensor, which holds more than biases.
#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "model/rknn/file.h"
#include "model/rknn/pipeline.h"

namespace outcrop::rknn {

// One of each for every output channel.
struct ChannelTerms {
  std::vector<double> biases;
  std::vector<int> zero_terms;  // The negated zero point of the channel's weights.
  std::vector<double> gains;    // In proportion to the scale of the channel's weights.
};

// The tensor is records for `group` channels each: their biases, then their zero terms, then their
// gains, as far as `pipeline` says that it has them.
Result<ChannelTerms> read_channel_terms(const FileTensor& tensor, const Pipeline& pipeline,
                                        int64_t group, int64_t channels);

}  // namespace outcrop::rknn
