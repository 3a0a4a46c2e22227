#include "support/all_kernels.h"

#include "base/environment.h"
#include "kernels/dispatch.h"
#include "kernels/generic/table.h"
#include "kernels/portable/isa.h"

namespace outcrop::test {
namespace {

// Plain C++ with the tiles and the packing of an instruction set that this CPU may lack.
struct LikeAvx512Vnni : kernels::PortableIsa<LikeAvx512Vnni, 16> {
  static constexpr int kTileSums = 24;
  static constexpr int kTileVectors = 4;
  static constexpr bool kHasByteWords = true;
  static constexpr int32_t kByteBias = 128;
  static constexpr int64_t kFewestInt8Weights = 64;
};

}  // namespace

std::vector<const kernels::Kernels*> kernels_under_test() {
  static const kernels::Kernels stand_in =
      kernels::make_kernels<LikeAvx512Vnni>("shape of avx512vnni");
  std::vector<const kernels::Kernels*> all = kernels::kernels_for_this_cpu();
  // Bochs rounds a few float16 values otherwise than CPUs do, with AVX2 as with AVX-512. So there
  // those two are compared with each other, and AVX2 is compared with plain C++ on the real CPU.
  if (!environment_variable("ONLY_VECTOR_KERNELS").empty()) {
    return {all.begin() + 1, all.end()};
  }
  all.push_back(&stand_in);
  return all;
}

}  // namespace outcrop::test
