#include "matmul/cpu_engine.h"

#include "base/environment.h"
#include "kernels/dispatch.h"
#include "matmul/cpu_product.h"

namespace outcrop::matmul {
namespace {

class CpuEngine final : public Engine {
 public:
  Status check(const Product& /*product*/, const Quantization& /*quantization*/) const override {
    return Status::ok();
  }

  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request,
                                                int /*domain*/) override {
    return mem::Buffer::allocate(request.size, request.is_cacheable);
  }

  // No device takes part, so nothing is synced.
  Status run(const Work& work) override {
    RETURN_IF_ERROR(start());
    return workspaces_.lend([&](CpuWorkspace& workspace) {
      multiply_on_cpu(work.product, work.quantization,
                      {work.a.data(), work.b.data(), work.c.data()}, *kernels_, *threads_,
                      workspace);
      return Status::ok();
    });
  }

 private:
  Result<std::shared_ptr<mem::Buffer>> allocate_private(int64_t size, int /*domain*/) override {
    return mem::Buffer::allocate_private(size);
  }

  Status start() {
    const std::lock_guard lock(start_mutex_);
    if (!threads_) {
      ASSIGN_OR_RETURN(kernels_, kernels::select_matmul_kernels(environment_variable("RKNN_ISA")));
      ASSIGN_OR_RETURN(const int count, wanted_thread_count());
      threads_ = ThreadPool::shared(count);
    }
    return Status::ok();
  }

  std::mutex start_mutex_;
  const kernels::MatmulKernels* kernels_ = nullptr;
  std::shared_ptr<ThreadPool> threads_;
  WorkspacePool<CpuWorkspace> workspaces_;
};

}  // namespace

std::shared_ptr<Engine> make_cpu_engine() { return std::make_shared<CpuEngine>(); }

}  // namespace outcrop::matmul
