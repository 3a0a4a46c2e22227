#include "kernels/cpu.h"

#include "base/environment.h"
#include "kernels/dispatch.h"

namespace outcrop {

Result<Cpu> Cpu::from_environment() {
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels,
                   kernels::select_kernels(environment_variable("RKNN_ISA")));
  ASSIGN_OR_RETURN(const int thread_count, wanted_thread_count());
  return Cpu{kernels, ThreadPool::shared(thread_count)};
}

}  // namespace outcrop
