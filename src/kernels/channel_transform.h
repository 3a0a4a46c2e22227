#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/activation.h"
#include "base/data_type.h"
#include "base/thread_pool.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// A ChannelFunction on flat channels-last arrays, from one element type to another. All its scales
// are folded into one for each channel. Types that have no kernel go element by element.
class ChannelTransform {
 public:
  // `function` takes stored values of `source` to real ones. An addend has the target's type.
  ChannelTransform(const Kernels& kernels, DataType source, const ChannelFunction& function,
                   Encoding target, std::optional<Encoding> addend = std::nullopt);

  // The same real values in another encoding.
  static ChannelTransform between(const Kernels& kernels, Encoding source, Encoding target);

  // `addend` is null if there is none. Both allocate nothing.
  void run(const void* source, const void* addend, void* target, int64_t count,
           int64_t first_channel = 0) const;
  void run(const uint8_t* source, const uint8_t* addend, uint8_t* target, int64_t count,
           ThreadPool& pool) const;

 private:
  // For the types without a kernel.
  struct Plain {
    ChannelFunction function;
    Encoding target;
    Encoding addend;
  };

  void fold(const ChannelFunction& function, Encoding target, std::optional<Encoding> addend);
  void fold_table(const LookupTable& table, double steps_per_real, bool may_list_steps);
  template <typename Value>
  const float* repeated(const std::vector<Value>& values, double factor);
  void run_plain(const void* source, const void* addend, void* target, int64_t count,
                 int64_t first_channel) const;

  const Kernels* kernels_;
  Transform how_;  // Points into `arrays_`.
  std::vector<AlignedBuffer> arrays_;
  std::optional<Plain> plain_;
};

// Stored values to real ones, the same for every channel.
ChannelFunction dequantizing(Encoding encoding);

}  // namespace outcrop::kernels
