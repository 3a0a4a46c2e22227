// PCM audio into tensors: mixing, scaling and resampling.
#include <algorithm>
#include <cmath>
#include <vector>

#include "extension/tensor_io.h"

namespace outcrop::extension {
namespace {

// How PCM of a type stands for values from -1 to 1.
Result<Encoding> pcm_encoding(int type) {
  switch (type) {
    case RKNN_TENSOR_FLOAT32: return kRealValues;
    case RKNN_TENSOR_INT16: return Encoding{DataType::kInt16, 0x1p-15F};
    case RKNN_TENSOR_INT32: return Encoding{DataType::kInt32, 0x1p-31F};
    case RKNN_TENSOR_UINT8: return Encoding{DataType::kUInt8, 0x1p-7F, -INT8_MIN};
    default:
      return Status::invalid_argument("{} is no type of PCM; pass int16, int32, uint8 or float32",
                                      type);
  }
}

std::vector<float> mix_to_mono(const rknn_ext_audio& audio, Encoding encoding) {
  std::vector<float> mono(audio.frames);
  int64_t index = 0;
  for (float& value : mono) {
    double sum = 0;
    for (uint32_t channel = 0; channel < audio.channels; ++channel) {
      sum += load_element(encoding.type, audio.data, index++) - encoding.zero_point;
    }
    value = static_cast<float>(sum * encoding.scale / audio.channels);
  }
  return mono;
}

// A sinc under a Hann window, which also removes what is too high for the new rate. `step` is the
// distance of the new samples, in old ones.
std::vector<float> resample(const std::vector<float>& source, double step, int64_t count) {
  constexpr double kPi = 3.14159265358979323846;
  constexpr double kLobes = 16;
  const double width = std::max(step, 1.0);
  const auto last = static_cast<int64_t>(source.size()) - 1;
  std::vector<float> result(count);
  for (int64_t number = 0; number < count; ++number) {
    const double centre = static_cast<double>(number) * step;
    const auto first = std::max<int64_t>(std::llround(std::ceil(centre - kLobes * width)), 0);
    const auto end = std::min<int64_t>(std::llround(std::floor(centre + kLobes * width)), last);
    double sum = 0;
    double weights = 0;
    for (int64_t index = first; index <= end; ++index) {
      const double angle = kPi * (static_cast<double>(index) - centre) / width;
      const double weight =
          (angle == 0 ? 1 : std::sin(angle) / angle) * (1 + std::cos(angle / kLobes));
      sum += weight * source[index];
      weights += weight;
    }
    result[number] = static_cast<float>(sum / weights);
  }
  return result;
}

}  // namespace

Status write_audio(SharedTensor& target, const rknn_ext_audio& audio) {
  ASSIGN_OR_RETURN(const Encoding encoding, pcm_encoding(number_in(audio.type)));
  const bool is_resampled = audio.target_rate != 0 && audio.target_rate != audio.rate;
  if (audio.data == nullptr || audio.channels == 0 || audio.frames > INT32_MAX / audio.channels ||
      (is_resampled && audio.rate == 0)) {
    return Status::invalid_argument(
        "the audio needs `data`, `channels`, under 2^31 samples and, to resample, its `rate`");
  }
  const TensorForm& form = target.form();
  if (!is_float(form.type) && form.scale == 0) {
    return Status::invalid_argument("{} without a scale cannot hold audio; take float32",
                                    name_of(form.type));
  }
  const auto count = static_cast<int64_t>(
      is_resampled ? audio.frames * audio.target_rate / audio.rate : audio.frames);
  const int64_t room = element_count(form.shape);
  if (count > room) {
    return Status::error(RKNN_EXT_ERR_TOO_SMALL,
                         "the audio gives {} samples, but the tensor holds {}; pass fewer frames",
                         count, room);
  }
  std::vector<float> samples = mix_to_mono(audio, encoding);
  if (is_resampled) {
    samples = resample(samples, static_cast<double>(audio.rate) / audio.target_rate, count);
  }
  samples.resize(room);
  const Shape image = as_image(form.shape);
  return write_values(target, image, 0, DataFormat::of(kRealValues, Arrangement::nchw(image)),
                      samples.data());
}

}  // namespace outcrop::extension
