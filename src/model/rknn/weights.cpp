#include "model/rknn/weights.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/shared_bytes.h"
#include "soc/weight_compression.h"

namespace outcrop::rknn {
namespace {

// The native shape is blocks of these six numbers. Later blocks describe the last, smaller groups.
enum BlockField { kKernelGroups, kChannelGroups, kRows, kColumns, kKernels, kChannels, kBlockSize };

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

// A group of kernels, or of channels.
struct Group {
  int64_t first;
  int64_t size;
  int64_t end_of_size;  // Where the groups of this size end.
};

// `member` is less than the total.
Group group_of(const std::vector<Groups>& list, int64_t member) {
  int64_t first = 0;
  auto groups = list.begin();
  for (; member >= first + groups->size * groups->count; ++groups) {
    first += groups->size * groups->count;
  }
  return {member - (member - first) % groups->size, groups->size,
          first + groups->size * groups->count};
}

Result<Tiling> read_tiling(const FileTensor& tensor) {
  const Shape& native = tensor.native_shape;
  Tiling tiling{{}, {}, tensor.shape[kRowAxis], tensor.shape[kColumnAxis]};
  bool is_valid = tensor.layout == file::Layout::TiledWeight || tensor.compression != 0;
  is_valid = is_valid && native.size() % kBlockSize == 0;
  for (auto start = native.begin(); is_valid && start != native.end(); start += kBlockSize) {
    const Shape block(start, start + kBlockSize);
    is_valid = is_within(block, limits::kLargestTensor);
    note_groups(tiling.kernels, {block[kKernels], block[kKernelGroups]});
    note_groups(tiling.channels, {block[kChannels], block[kChannelGroups]});
  }
  if (!is_valid ||
      !is_within({total(tiling.kernels), total(tiling.channels), tiling.rows, tiling.columns},
                 limits::kLargestTensor)) {
    return Status::unsupported("weights with layout {} and the native shape {}",
                               static_cast<int>(tensor.layout), to_string(native));
  }
  return tiling;
}

// The weights in storage order.
struct Stored {
  DataType type;
  SharedBytes bytes;
};

Result<Stored> take_elements(const FileTensor& tensor, DataType type, int64_t count) {
  if (tensor.compression != 0) {
    // A few bits can stand for a run of any length.
    RETURN_IF_ERROR(limits::kMemory.check(static_cast<double>(count) * limits::kGrowth));
    ASSIGN_OR_RETURN(const std::vector<int8_t> weights, decompress_weights(tensor.streams, count));
    return Stored{type, AlignedBuffer::copy_of({weights.data(), count})};
  }
  if (!tensor.data.holds(0, count * size_of(type))) {
    return Status::invalid_model("the weights have {} bytes, but their tiles need {}",
                                 tensor.data.size(), count * size_of(type));
  }
  return Stored{type, {tensor.data, nullptr}};
}

Result<Stored> read_stored(const FileTensor& tensor, const WeightForm& form, int64_t count) {
  const auto expected = form.is_float ? file::ElementType::Float16 : file::ElementType::Int8;
  const bool is_compressed_int8 = tensor.compression == 1 && !form.is_float;
  if (!is_compressed_int8 && (tensor.compression != 0 || tensor.element_type != expected)) {
    return Status::unsupported("weights of element type {} and compression {} for {} input",
                               static_cast<int>(tensor.element_type), tensor.compression,
                               form.is_float ? "float16" : "int8");
  }
  const int64_t run = form.zero_term_run;
  if (form.is_float || run == 0) {
    return take_elements(tensor, form.is_float ? DataType::kFloat16 : DataType::kInt8, count);
  }
  ASSIGN_OR_RETURN(const Stored mixed,
                   take_elements(tensor, DataType::kInt8, 2 * round_up(count, run)));
  AlignedBuffer sums(count * kSizeOf<int16_t>);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = i / run * 2 * run + i % run;
    const auto zero_term = mixed.bytes.bytes().element<int8_t>(position + run);
    sums.as<int16_t>()[i] = static_cast<int16_t>(mixed.bytes.bytes().element<int8_t>(position) +
                                                 (zero_term == INT8_MIN ? -zero_term : zero_term));
  }
  return Stored{DataType::kInt16, std::move(sums)};
}

constexpr int64_t kPackedChannels = 4;

int64_t packed_row_size(const Tiling& tiling) {
  constexpr int64_t kAlignment = 16;
  return round_up(tiling.columns * kPackedChannels, kAlignment);
}

// Collects one output channel's weights from the tiles, less those that are padding. float16 passes
// as int16.
template <typename Element>
struct Untiler {
  WeightForm form;
  Tiling tiling;
  SharedBytes stored;
  std::vector<int> zero_terms;

  void operator()(int64_t output, uint8_t* bytes) const {
    auto* kernel = reinterpret_cast<int16_t*>(bytes);
    // A depthwise layer is stored as one kernel, whose channels are the layer's.
    const int64_t number = form.is_depthwise ? 0 : output;
    const int64_t first_channel = form.is_depthwise ? output : 0;
    const auto zero_term = static_cast<int16_t>(zero_terms[output]);
    if (form.has_packed_rows) {
      from_packed_rows(number, first_channel, zero_term, kernel);
    } else {
      from_groups(number, first_channel, zero_term, kernel);
    }
  }

  void copy(int64_t position, int64_t count, int16_t zero_term, int16_t* __restrict target) const {
    const Bytes source = stored.bytes().from(position * kSizeOf<Element>);
    const auto copy_one = [&](int64_t i) {
      target[i] = static_cast<int16_t>(source.element<Element>(i) + zero_term);
    };
    // Most groups are one or two vectors, for which a general loop's set-up would cost the most.
    constexpr int64_t kVector = 16;
    int64_t done = 0;
    for (; done + kVector <= count; done += kVector) {
      for (int64_t i = 0; i < kVector; ++i) {
        copy_one(done + i);
      }
    }
    for (; done < count; ++done) {
      copy_one(done);
    }
  }

  // Storage order: kernel group, channel group, row, column, kernel, channel.
  void from_groups(int64_t number, int64_t first_channel, int16_t zero_term,
                   int16_t* kernel) const {
    const int64_t taps = tiling.rows * tiling.columns;
    const Group kernels = group_of(tiling.kernels, number);
    const int64_t start = kernels.first * total(tiling.channels) * taps;
    Group channels{};
    for (int64_t done = 0; done < form.inputs; channels.first += channels.size) {
      if (channels.first == channels.end_of_size) {
        channels = group_of(tiling.channels, first_channel + done);
      }
      const int64_t count = std::min(channels.size, form.inputs - done);
      const int64_t position = start + channels.first * taps * kernels.size +
                               (number - kernels.first) * channels.size +
                               (first_channel + done - channels.first);
      for (int64_t tap = 0; tap < taps; ++tap) {
        copy(position + tap * kernels.size * channels.size, count, zero_term,
             kernel + tap * form.inputs + done);
      }
      done += count;
    }
  }

  // Storage order: kernel group, row, kernel, column, channel. Each kernel's row is padded.
  void from_packed_rows(int64_t number, int64_t first_channel, int16_t zero_term,
                        int16_t* kernel) const {
    const Group kernels = group_of(tiling.kernels, number);
    for (int64_t row = 0; row < tiling.rows; ++row) {
      const int64_t line =
          kernels.first * tiling.rows + row * kernels.size + number - kernels.first;
      for (int64_t column = 0; column < tiling.columns; ++column) {
        copy(line * packed_row_size(tiling) + column * kPackedChannels + first_channel, form.inputs,
             zero_term, kernel + (row * tiling.columns + column) * form.inputs);
      }
    }
  }
};

Status check_zero_terms(const std::vector<int>& zero_terms, const WeightForm& form) {
  const int largest = form.is_float ? 0 : INT16_MAX + 2 * INT8_MIN;
  for (const int term : zero_terms) {
    if (term < -largest || term > largest) {
      return Status::unsupported("weights with the zero term {}", term);
    }
  }
  return Status::ok();
}

}  // namespace

Status spend_on_unpacking(const FileTensor& tensor, limits::Allowance& allowance) {
  if (tensor.compression == 0) {
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const Tiling tiling, read_tiling(tensor));
  const int64_t channels = std::max(total(tiling.channels), kPackedChannels);
  return allowance.spend(total(tiling.kernels) * channels * tiling.rows * tiling.columns);
}

Result<KernelSource> open_weights(const FileTensor& tensor, const WeightForm& form,
                                  std::vector<int> zero_terms) {
  ASSIGN_OR_RETURN(const Tiling tiling, read_tiling(tensor));
  const int64_t kernels = total(tiling.kernels);
  const int64_t channels = form.has_packed_rows ? kPackedChannels : total(tiling.channels);
  if (kernels < (form.is_depthwise ? 1 : form.outputs) ||
      channels < (form.is_depthwise ? form.outputs : form.inputs)) {
    return Status::invalid_model("tiles of {} kernels and {} channels cannot hold the weights {}",
                                 kernels, channels, to_string(tensor.shape));
  }
  RETURN_IF_ERROR(check_zero_terms(zero_terms, form));
  const int64_t row_size =
      form.has_packed_rows ? packed_row_size(tiling) : tiling.columns * channels;
  ASSIGN_OR_RETURN(const Stored stored,
                   read_stored(tensor, form, kernels * tiling.rows * row_size));
  KernelSource source = {form.is_float ? DataType::kFloat16 : DataType::kInt16,
                         form.outputs,
                         tiling.rows * tiling.columns * form.inputs,
                         {}};
  if (stored.type == DataType::kInt8) {
    source.read = Untiler<int8_t>{form, tiling, stored.bytes, std::move(zero_terms)};
  } else {
    source.read = Untiler<int16_t>{form, tiling, stored.bytes, std::move(zero_terms)};
  }
  return source;
}

}  // namespace outcrop::rknn
