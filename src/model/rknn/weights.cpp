#include "model/rknn/weights.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "base/half.h"
#include "soc/weight_compression.h"

namespace outcrop::rknn {
namespace {

// The native shape is blocks of these six numbers. Later blocks describe the last, smaller groups.
enum BlockField { kKernelGroups, kChannelGroups, kRows, kColumns, kKernels, kChannels, kBlockSize };

constexpr int64_t kMostWeights = std::numeric_limits<int32_t>::max();

// `count` groups of `size` kernels, or channels.
struct Groups {
  int64_t size;
  int64_t count;
};

struct Tiling {
  std::vector<Groups> kernels;
  std::vector<Groups> channels;
  int64_t rows = 0;
  int64_t columns = 0;
};

void note_groups(std::vector<Groups>& list, Groups groups) {
  const auto known = std::find_if(list.begin(), list.end(),
                                  [&](const Groups& each) { return each.size == groups.size; });
  if (known != list.end()) {
    *known = groups;
  } else if (groups.size > 0) {
    list.push_back(groups);
  }
}

int64_t total(const std::vector<Groups>& list) {
  int64_t sum = 0;
  for (const Groups& groups : list) {
    sum += groups.size * groups.count;
  }
  return sum;
}

// Calls visit(first, size) for each group, in storage order.
template <typename Visit>
void for_each_group(const std::vector<Groups>& list, Visit visit) {
  int64_t first = 0;
  for (const Groups& groups : list) {
    for (int64_t group = 0; group < groups.count; ++group) {
      visit(first, groups.size);
      first += groups.size;
    }
  }
}

Result<Tiling> read_tiling(const FileTensor& tensor) {
  const Shape& native = tensor.native_shape;
  Tiling tiling{{}, {}, tensor.shape[kRowAxis], tensor.shape[kColumnAxis]};
  bool is_valid = tensor.layout == file::Layout::TiledWeight || tensor.compression != 0;
  is_valid = is_valid && native.size() % kBlockSize == 0;
  for (auto start = native.begin(); is_valid && start != native.end(); start += kBlockSize) {
    const Shape block(start, start + kBlockSize);
    is_valid = is_within(block, kMostWeights);
    note_groups(tiling.kernels, {block[kKernels], block[kKernelGroups]});
    note_groups(tiling.channels, {block[kChannels], block[kChannelGroups]});
  }
  if (!is_valid ||
      !is_within({total(tiling.kernels), total(tiling.channels), tiling.rows, tiling.columns},
                 kMostWeights)) {
    return Status::unsupported("weights with layout {} and the native shape {}",
                               static_cast<int>(tensor.layout), to_string(native));
  }
  return tiling;
}

template <typename Stored, typename Convert>
Result<std::vector<float>> read_elements(Bytes data, int64_t count, Convert convert) {
  if (!data.holds(0, count * sizeof(Stored))) {
    return Status::invalid_model("the weights have {} bytes, but their tiles need {}", data.size(),
                                 count * sizeof(Stored));
  }
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) {
    values[i] = convert(data.element<Stored>(i));
  }
  return values;
}

Result<std::vector<float>> read_int8(const FileTensor& tensor, int64_t count) {
  const auto widen = [](int8_t weight) { return static_cast<float>(weight); };
  if (tensor.compression == 0) {
    return read_elements<int8_t>(tensor.data, count, widen);
  }
  ASSIGN_OR_RETURN(const std::vector<int8_t> weights, decompress_weights(tensor.streams, count));
  return read_elements<int8_t>(Bytes(weights.data(), count), count, widen);
}

// The first `count` weights in storage order.
Result<std::vector<float>> read_stored(const FileTensor& tensor, const WeightForm& form,
                                       int64_t count) {
  const auto expected = form.is_float ? file::ElementType::Float16 : file::ElementType::Int8;
  const bool is_compressed_int8 = tensor.compression == 1 && !form.is_float;
  if (!is_compressed_int8 && (tensor.compression != 0 || tensor.element_type != expected)) {
    return Status::unsupported("weights of element type {} and compression {} for {} input",
                               static_cast<int>(tensor.element_type), tensor.compression,
                               form.is_float ? "float16" : "int8");
  }
  if (form.is_float) {
    return read_elements<Half>(tensor.data, count, to_float);
  }
  const int64_t run = form.zero_term_run;
  if (run == 0) {
    return read_int8(tensor, count);
  }
  ASSIGN_OR_RETURN(const std::vector<float> mixed, read_int8(tensor, 2 * round_up(count, run)));
  std::vector<float> sums(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = i / run * 2 * run + i % run;
    const float zero_term = mixed[position + run];
    sums[i] = mixed[position] + (zero_term == INT8_MIN ? -zero_term : zero_term);
  }
  return sums;
}

// Collects weights by their place in the tiles, and drops those that are padding.
class Untiled {
 public:
  Untiled(const WeightForm& form, int64_t taps)
      : form_(form), taps_(taps), weights_(form.outputs * taps * form.inputs) {}

  void put(int64_t kernel, int64_t tap, int64_t channel, float weight) {
    // A depthwise layer is stored as one kernel, whose channels are the layer's.
    if (form_.is_depthwise) {
      std::swap(kernel, channel);
    }
    if (kernel < form_.outputs && channel < form_.inputs) {
      weights_[(kernel * taps_ + tap) * form_.inputs + channel] = weight;
    }
  }

  std::vector<float> take() { return std::move(weights_); }

 private:
  WeightForm form_;
  int64_t taps_;
  std::vector<float> weights_;
};

// Storage order: kernel group, channel group, row, column, kernel, channel.
Result<std::vector<float>> untile_groups(const FileTensor& tensor, const WeightForm& form,
                                         const Tiling& tiling) {
  const int64_t taps = tiling.rows * tiling.columns;
  ASSIGN_OR_RETURN(
      const std::vector<float> stored,
      read_stored(tensor, form, total(tiling.kernels) * total(tiling.channels) * taps));
  Untiled untiled(form, taps);
  auto next = stored.begin();
  for_each_group(tiling.kernels, [&](int64_t first_kernel, int64_t kernels) {
    for_each_group(tiling.channels, [&](int64_t first_channel, int64_t channels) {
      for (int64_t line = 0; line < taps * kernels; ++line) {
        const int64_t kernel = first_kernel + line % kernels;
        const int64_t tap = line / kernels;
        for (int64_t channel = 0; channel < channels; ++channel) {
          untiled.put(kernel, tap, first_channel + channel, *next++);
        }
      }
    });
  });
  return untiled.take();
}

constexpr int64_t kPackedChannels = 4;
constexpr int64_t kPackedRowAlignment = 16;

// Storage order: kernel group, row, kernel, column, channel. Each kernel's row is padded.
Result<std::vector<float>> untile_packed_rows(const FileTensor& tensor, const WeightForm& form,
                                              const Tiling& tiling) {
  const int64_t row_size = round_up(tiling.columns * kPackedChannels, kPackedRowAlignment);
  ASSIGN_OR_RETURN(const std::vector<float> stored,
                   read_stored(tensor, form, total(tiling.kernels) * tiling.rows * row_size));
  Untiled untiled(form, tiling.rows * tiling.columns);
  auto row_start = stored.begin();
  for_each_group(tiling.kernels, [&](int64_t first_kernel, int64_t kernels) {
    for (int64_t line = 0; line < tiling.rows * kernels; ++line, row_start += row_size) {
      for (int64_t i = 0; i < tiling.columns * kPackedChannels; ++i) {
        const int64_t tap = line / kernels * tiling.columns + i / kPackedChannels;
        untiled.put(first_kernel + line % kernels, tap, i % kPackedChannels, row_start[i]);
      }
    }
  });
  return untiled.take();
}

}  // namespace

Result<std::vector<float>> untile_weights(const FileTensor& tensor, const WeightForm& form) {
  ASSIGN_OR_RETURN(const Tiling tiling, read_tiling(tensor));
  const int64_t kernels = total(tiling.kernels);
  const int64_t channels = form.has_packed_rows ? kPackedChannels : total(tiling.channels);
  if (kernels < (form.is_depthwise ? 1 : form.outputs) ||
      channels < (form.is_depthwise ? form.outputs : form.inputs)) {
    return Status::invalid_model("tiles of {} kernels and {} channels cannot hold the weights {}",
                                 kernels, channels, to_string(tensor.shape));
  }
  return form.has_packed_rows ? untile_packed_rows(tensor, form, tiling)
                              : untile_groups(tensor, form, tiling);
}

}  // namespace outcrop::rknn
