#include "support/all_kernels.h"

#include "kernels/dispatch.h"
#include "kernels/generic/table.h"
#include "kernels/portable/isa.h"

namespace outcrop::test {

std::vector<const kernels::Kernels*> kernels_under_test() {
  static const kernels::Kernels stand_in =
      kernels::make_kernels<kernels::PortableIsa<16, 5, 4, true>>("shape of avx512vnni");
  std::vector<const kernels::Kernels*> all = kernels::kernels_for_this_cpu();
  all.push_back(&stand_in);
  return all;
}

}  // namespace outcrop::test
