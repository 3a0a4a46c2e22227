#pragma once

#include <string>

#include "core/weight_store.h"
#include "emulator/convolution/packing.h"
#include "kernels/cpu.h"

namespace outcrop::emulator {

// Raise this when what a Packer keeps changes its meaning. Stored forms are then made again.
inline constexpr int kPackingVersion = 2;

// Packs one layer's weights, or gives out those that an earlier compilation has stored. Then the
// layer's own weights are never decoded.
class Packer {
 public:
  // `store` may be null. With an empty key the results are shared, but not stored.
  Packer(const Cpu& cpu, WeightStore* store, std::string key);

  // Whether the layer is stored. If so, it gets all that its weights had decided.
  bool recall(ConvolutionLayer& layer);

  // Before the layer is packed. The result is that of `suits`, now or when it was stored.
  template <typename Suits>
  bool choose_winograd(const ConvolutionLayer& layer, Suits suits) {
    if (!is_recalled_) {
      note(layer, suits());
    }
    return uses_winograd_;
  }

  PackedWeights pack(const ConvolutionLayer& layer, WordFormat format, const PhaseAxis& rows,
                     const PhaseAxis& columns);

  // Stores what was packed, or checks that what was stored has fitted.
  Status finish();

 private:
  void note(const ConvolutionLayer& layer, bool uses_winograd);
  SharedBytes shared(const SharedBytes& bytes) const {
    return store_ == nullptr ? bytes : store_->share(bytes);
  }

  const Cpu& cpu_;
  WeightStore* store_;
  std::string key_;
  WeightStore::Entry entry_;
  size_t next_piece_ = 0;
  bool is_recalled_ = false;
  bool uses_winograd_ = false;
  bool has_misfit_ = false;
};

}  // namespace outcrop::emulator
