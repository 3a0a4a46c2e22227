#include "matmul/npu_engine.h"

#include "matmul/npu_run.h"

namespace outcrop::matmul {
namespace {

using npu_driver::Device;

class NpuEngine final : public Engine {
 public:
  explicit NpuEngine(std::shared_ptr<Device> device)
      : device_(std::move(device)), workspaces_(device_->traits().domains) {}

  Status check(const Product& product, const Quantization& quantization) const override {
    const char* missing = product.rules->commands == MatmulCommands::kUnknown ? "a product"
                          : product.types.a != product.types.b ? "A and B of different types"
                          : quantization.is_per_group()        ? "a B with scales per group"
                                                               : nullptr;
    if (missing == nullptr) {
      return Status::ok();
    }
    return Status::invalid_argument(
        "the commands for {} on the NPU of {} are not known; choose another type, or set "
        "RKNN_BACKEND=emulator to run on the CPU",
        missing, product.soc->name);
  }

  // From the domain asked for on. Memory that the NPU cannot reach is the last resort.
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request, int domain) override {
    for (int step = 0; step < domains(); ++step) {
      if (auto buffer =
              allocate_for_caller(*device_, (domain + step) % domains(), request, request.size)) {
        return buffer;
      }
    }
    return mem::Buffer::allocate(request.size, request.is_cacheable);
  }

  Status run(const Work& work) override {
    const int domain = domain_for(work);
    return workspaces_[domain].lend([&](NpuWorkspace& workspace) {
      return multiply_on_npu(work, *device_, domain, workspace);
    });
  }

 private:
  int domains() const { return device_->traits().domains; }

  Result<std::shared_ptr<mem::Buffer>> allocate_private(int64_t size, int domain) override {
    return allocate({size}, domain);
  }

  // The job goes to B, which is the large matrix.
  int domain_for(const Work& work) const {
    for (int step = 0; step < domains(); ++step) {
      const int domain = (work.domain + step) % domains();
      if (work.b.buffer->find_view(device_->serial(), domain).value_or(nullptr)) {
        return domain;
      }
    }
    return work.domain % domains();
  }

  std::shared_ptr<Device> device_;
  std::vector<WorkspacePool<NpuWorkspace>> workspaces_;  // By domain.
};

}  // namespace

Result<std::shared_ptr<Engine>> make_npu_engine(const std::shared_ptr<Device>& device) {
  ASSIGN_OR_RETURN(std::shared_ptr<Device> own, device->for_context());
  return std::shared_ptr<Engine>(std::make_shared<NpuEngine>(std::move(own)));
}

}  // namespace outcrop::matmul
