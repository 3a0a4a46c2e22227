// All kernels of one instruction set.
#pragma once

#include "kernels/generic/accumulate.h"
#include "kernels/generic/look_up.h"
#include "kernels/generic/stage.h"
#include "kernels/generic/transform.h"
#include "kernels/generic/winograd.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

template <typename Isa>
constexpr Kernels make_kernels(const char* name) {
  constexpr Word kDenseWord = Isa::kHasByteWords ? Word::kFourBytes : Word::kTwoInt16;
  Kernels kernels{};
  kernels.name = name;
  kernels.lanes = Isa::kLanes;
  kernels.tile_rows = Isa::kTileRows;
  kernels.tile_vectors = Isa::kTileVectors;
  kernels.has_byte_words = Isa::kHasByteWords;
  kernels.transform = Transformer<Isa>::run;
  if constexpr (Isa::kHasByteShuffle) {
    kernels.look_up = look_up_by_shuffles<Isa>;
  } else {
    kernels.look_up = look_up_singly<Isa>;
  }
  kernels.stage_dense_int8 = stage_dense_int8<Isa>;
  kernels.stage_pairs = stage_pairs<Isa>;
  kernels.dense_int8 = Accumulator<Isa, kDenseWord, false>::run;
  kernels.depthwise_int8 = Accumulator<Isa, Word::kTwoInt16, true>::run;
  kernels.dense_float = Accumulator<Isa, Word::kFloat, false>::run;
  kernels.depthwise_float = Accumulator<Isa, Word::kFloat, true>::run;
  kernels.to_winograd = to_winograd<Isa>;
  kernels.from_winograd = from_winograd<Isa>;
  return kernels;
}

}  // namespace outcrop::kernels
