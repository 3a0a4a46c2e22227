#include "matmul/context.h"

#include <cstddef>

#include "base/log.h"
#include "matmul/pack.h"
#include "npu_driver/devices/rknpu_abi.h"
#include "soc/core_mask.h"

namespace outcrop::matmul {
namespace {

// The struct of toolkits up to 1.6 ends before this field. It is read all the same, since no call
// tells the size, and any domain gives right results.
__attribute__((no_sanitize_address)) int domain_in(const rknn_matmul_info& info) {
  const int32_t domain = info.iommu_domain_id;
  if (domain < 0 || domain >= npu_driver::rknpu::kDomains) {
    log(LogLevel::kWarning, "iommu_domain_id is {}, and taken as 0; pass 0 to 15", domain);
    return 0;
  }
  return domain;
}

// Such a struct may end a page, behind which nothing is mapped.
bool may_read_domain(const rknn_matmul_info& info) {
  constexpr uintptr_t kSmallestPage = 4096;
  const uintptr_t field =
      reinterpret_cast<uintptr_t>(&info) + offsetof(rknn_matmul_info, iommu_domain_id);
  return field % kSmallestPage != 0;
}

}  // namespace

Result<std::shared_ptr<Context>> Context::create(const SocInfo& soc, std::shared_ptr<Engine> engine,
                                                 const rknn_matmul_info& info,
                                                 const std::vector<rknn_matmul_shape>& shapes) {
  std::shared_ptr<Context> context(new Context);
  ASSIGN_OR_RETURN(context->quantization_, Quantization::create(info));
  for (const rknn_matmul_shape& shape : shapes) {
    ASSIGN_OR_RETURN(const Product product, Product::create(soc, info, shape));
    RETURN_IF_ERROR(context->quantization_.check(product));
    RETURN_IF_ERROR(engine->check(product, context->quantization_));
    context->products_.push_back(product);
  }
  context->engine_ = std::move(engine);
  context->domain_ = may_read_domain(info) ? domain_in(info) : 0;
  return context;
}

Status Context::set_shape(const rknn_matmul_shape& shape) {
  for (size_t index = 0; index < products_.size(); ++index) {
    const Product& each = products_[index];
    if (each.m == shape.M && each.k == shape.K && each.n == shape.N) {
      current_ = index;
      return Status::ok();
    }
  }
  std::string listed;
  for (const Product& each : products_) {
    listed += fmt::format(" {}x{}x{}", each.m, each.k, each.n);
  }
  return Status::invalid_argument("the context was not made for MxKxN of {}x{}x{}; it has{}",
                                  shape.M, shape.K, shape.N, listed);
}

Status Context::set_core_mask(int mask) {
  core_mask_ = RKNN_NPU_CORE_AUTO;
  ASSIGN_OR_RETURN(core_mask_, resolve_core_mask(soc(), mask, 0));
  return Status::ok();
}

Status Context::check_size(int64_t size, Matrix matrix) const {
  if (size < product().byte_size(matrix)) {
    return Status::invalid_argument(
        "the memory for {} has {} bytes, but this shape needs {}; allocate the `size` of its "
        "attribute",
        name_of(matrix), size, product().byte_size(matrix));
  }
  return Status::ok();
}

Status Context::pack(const mem::Region& source) {
  const int64_t size = product().byte_size(Matrix::kB);
  mem::Region& target = bound(Matrix::kB);
  if (!target || target.size < size) {
    ASSIGN_OR_RETURN(target, engine_->allocate_packed(size, domain_));
  }
  packed_ = {source.buffer, source.offset, source.size, source.buffer->caller_syncs(), &product()};
  pack_b({source.data(), product().types.b, product().k, product().n,
          product().b_layout == RKNN_MM_LAYOUT_TP_NORM},
         product().native_b(), target.data());
  RETURN_IF_ERROR(target.sync(mem::SyncDirection::kToDevice));
  packed_.is_synced = true;
  return Status::ok();
}

Status Context::bind(const mem::Region& region, Matrix matrix) {
  RETURN_IF_ERROR(check_size(region.size, matrix));
  if (matrix == Matrix::kB && product().b_layout != RKNN_MM_LAYOUT_NATIVE) {
    return pack(region);
  }
  bound(matrix) = region;
  return Status::ok();
}

// Some programs write B after binding it, and only call rknn_mem_sync.
Status Context::pack_again_if_changed() {
  if (packed_.product == nullptr) {
    return Status::ok();
  }
  const mem::Region source = {packed_.source.lock(), packed_.offset, packed_.size};
  const bool has_source = source && !source.buffer->is_gone();
  const bool has_shape = packed_.product->k == product().k && packed_.product->n == product().n;
  if (has_shape && packed_.is_synced &&
      (!has_source || source.buffer->caller_syncs() == packed_.source_syncs)) {
    return Status::ok();
  }
  return has_source ? bind(source, Matrix::kB)
                    : Status::invalid_argument("B is not packed for this shape; bind it again");
}

Status Context::run() {
  RETURN_IF_ERROR(pack_again_if_changed());
  for (const Matrix matrix : {Matrix::kA, Matrix::kB, Matrix::kC}) {
    const mem::Region& region = bound(matrix);
    if (!region || region.buffer->is_gone()) {
      return Status::invalid_argument("{} is {}; bind it with rknn_matmul_set_io_mem first",
                                      name_of(matrix), region ? "destroyed" : "not bound");
    }
    RETURN_IF_ERROR(check_size(region.size, matrix));
  }
  RETURN_IF_ERROR(quantization_.check(product()));
  return engine_->run({product(), quantization_, bound(Matrix::kA), bound(Matrix::kB),
                       bound(Matrix::kC), packed_.product != nullptr, core_mask_, domain_});
}

}  // namespace outcrop::matmul
