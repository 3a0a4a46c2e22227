#pragma once

#include <mutex>
#include <vector>

#include "matmul/engine.h"

namespace outcrop::matmul {

// What an rknn_matmul_ctx stands for. Whoever calls it holds its mutex.
class Context {
 public:
  // There is at least one shape. The first is the current one.
  static Result<std::shared_ptr<Context>> create(const SocInfo& soc, std::shared_ptr<Engine> engine,
                                                 const rknn_matmul_info& info,
                                                 const std::vector<rknn_matmul_shape>& shapes);

  std::mutex& mutex() { return mutex_; }

  // These three need no lock.
  const SocInfo& soc() const { return *products_.front().soc; }
  const std::vector<Product>& products() const { return products_; }
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request) const {
    return engine_->allocate(request, domain_);
  }

  Status set_shape(const rknn_matmul_shape& shape);
  Status set_core_mask(int mask);
  Status set_quantization(const rknn_quant_params& given) {
    return quantization_.set(product(), given);
  }
  const Quantization& quantization() const { return quantization_; }

  // Costs nothing, unless it is a B that must be packed.
  Status bind(const mem::Region& region, Matrix matrix);
  Status run();

 private:
  // A B that is not native, after packing. The caller's is not kept alive.
  struct PackedB {
    std::weak_ptr<mem::Buffer> source;
    int64_t offset = 0;
    int64_t size = 0;
    uint64_t source_syncs = 0;
    const Product* product = nullptr;
    bool is_synced = false;
  };

  Context() = default;

  const Product& product() const { return products_[current_]; }
  mem::Region& bound(Matrix matrix) { return bound_[static_cast<size_t>(matrix)]; }
  Status check_size(int64_t size, Matrix matrix) const;
  Status pack(const mem::Region& source);
  Status pack_again_if_changed();

  std::mutex mutex_;
  std::shared_ptr<Engine> engine_;
  std::vector<Product> products_;
  size_t current_ = 0;
  Quantization quantization_;
  int domain_ = 0;
  int core_mask_ = RKNN_NPU_CORE_AUTO;
  std::array<mem::Region, 3> bound_;
  PackedB packed_;
};

}  // namespace outcrop::matmul
