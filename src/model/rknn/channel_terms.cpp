#include "model/rknn/channel_terms.h"

#include "base/arithmetic.h"

namespace outcrop::rknn {

Result<ChannelTerms> read_channel_terms(const FileTensor& tensor, const Pipeline& pipeline,
                                        int64_t group, int64_t channels) {
  ChannelTerms terms{std::vector<double>(channels, 0),
                     std::vector<int>(channels, pipeline.zero_term),
                     std::vector<double>(channels, 1)};
  if (!pipeline.has_biases) {
    return terms;
  }
  const bool is_float = tensor.element_type == file::ElementType::Float32;
  if (!is_float && tensor.element_type != file::ElementType::Int32) {
    return Status::unsupported("its biases have the element type {}",
                               static_cast<int>(tensor.element_type));
  }
  const int64_t zero_terms = group * kSizeOf<int32_t>;
  const int64_t gains = zero_terms + (pipeline.has_zero_terms ? group * kSizeOf<int16_t> : 0);
  const int64_t record_size = gains + (pipeline.has_gains ? group * kSizeOf<int16_t> : 0);
  const int64_t last_element = record_size > zero_terms ? kSizeOf<int16_t> : kSizeOf<int32_t>;
  // The last record may end behind its last channel.
  const int64_t unused = (round_up(channels, group) - channels) * last_element;
  if (!tensor.data.holds(0, divide_up(channels, group) * record_size - unused)) {
    return Status::invalid_model("its {} bytes of biases are too few for {} channels",
                                 tensor.data.size(), channels);
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    const Bytes record = tensor.data.from(channel / group * record_size);
    const int64_t lane = channel % group;
    terms.biases[channel] =
        is_float ? double{record.element<float>(lane)} : record.element<int32_t>(lane);
    if (pipeline.has_zero_terms) {
      terms.zero_terms[channel] = record.from(zero_terms).element<int16_t>(lane);
    }
    if (pipeline.has_gains) {
      terms.gains[channel] = record.from(gains).element<int16_t>(lane);
    }
  }
  return terms;
}

}  // namespace outcrop::rknn
