// The functions of rknn_matmul_api.h.
#include "api/guard.h"
#include "api/matmul_engines.h"
#include "api/memories.h"
#include "matmul/pack.h"
#include "rknn_matmul_api.h"

namespace outcrop {
namespace {

using matmul::Matrix;

int create(const char* function, rknn_matmul_ctx* handle, const rknn_matmul_info* info, int count,
           const rknn_matmul_shape* shapes, rknn_matmul_io_attr* attrs) {
  return guarded(function, [&]() -> Status {
    if (handle == nullptr) {
      return Status::error(RKNN_ERR_CTX_INVALID, "`ctx` is NULL; pass the address of a handle");
    }
    *handle = 0;
    RETURN_IF_ERROR(check_given(info, "info"));
    RETURN_IF_ERROR(check_given(attrs, "io_attr"));
    if (shapes == nullptr || count < 1) {
      return Status::invalid_argument("the list of shapes is empty; pass at least one");
    }
    ASSIGN_OR_RETURN(MatmulTarget target, open_matmul_target());
    RETURN_IF_ERROR(check_function(*target.soc, "rknn_matmul_create"));
    ASSIGN_OR_RETURN(std::shared_ptr<matmul::Context> context,
                     matmul::Context::create(*target.soc, std::move(target.engine), *info,
                                             {shapes, shapes + count}));
    for (const matmul::Product& product : context->products()) {
      *attrs++ = {product.attr(Matrix::kA), product.attr(Matrix::kB), product.attr(Matrix::kC)};
    }
    *handle = matmul_contexts().add(std::move(context));
    return Status::ok();
  });
}

// Calls body(context) under its lock, if the handle is live and its SoC has this function.
template <typename Body>
int with_matmul(const char* function, rknn_matmul_ctx handle, Body body) {
  return guarded(function, [&]() -> Status {
    // Shared, so that destroying it on another thread cannot free it under us.
    ASSIGN_OR_RETURN(const auto context, matmul_contexts().find(handle));
    RETURN_IF_ERROR(check_function(context->soc(), function));
    const std::lock_guard lock(context->mutex());
    return body(*context);
  });
}

}  // namespace

RKNN_EXPORT int rknn_matmul_create(rknn_matmul_ctx* ctx, rknn_matmul_info* info,
                                   rknn_matmul_io_attr* io_attr) {
  const rknn_matmul_shape shape =
      info == nullptr ? rknn_matmul_shape{} : rknn_matmul_shape{info->M, info->K, info->N};
  return create(__func__, ctx, info, 1, &shape, io_attr);
}

RKNN_EXPORT int rknn_matmul_create_dynamic_shape(rknn_matmul_ctx* ctx, rknn_matmul_info* info,
                                                 int shape_num, rknn_matmul_shape dynamic_shapes[],
                                                 rknn_matmul_io_attr io_attrs[]) {
  return create(__func__, ctx, info, shape_num, dynamic_shapes, io_attrs);
}

// Its name in the 2.0.0 beta.
RKNN_EXPORT int rknn_matmul_create_dyn_shape(rknn_matmul_ctx* ctx, rknn_matmul_info* info,
                                             int shape_num, rknn_matmul_shape dynamic_shapes[],
                                             rknn_matmul_io_attr io_attrs[]) {
  return create(__func__, ctx, info, shape_num, dynamic_shapes, io_attrs);
}

RKNN_EXPORT int rknn_matmul_set_io_mem(rknn_matmul_ctx ctx, rknn_tensor_mem* mem,
                                       rknn_matmul_tensor_attr* attr) {
  return with_matmul(__func__, ctx, [&](matmul::Context& context) -> Status {
    ASSIGN_OR_RETURN(const MemoryTable::Entry entry, memories().find(mem));
    RETURN_IF_ERROR(check_given(attr, "attr"));
    ASSIGN_OR_RETURN(const Matrix matrix, matmul::matrix_named(attr->name));
    return context.bind(entry.region, matrix);
  });
}

RKNN_EXPORT int rknn_matmul_set_core_mask(rknn_matmul_ctx context, rknn_core_mask core_mask) {
  return with_matmul(__func__, context, [&](matmul::Context& pinned) {
    return pinned.set_core_mask(number_in(core_mask));
  });
}

RKNN_EXPORT int rknn_matmul_set_quant_params(rknn_matmul_ctx context, rknn_quant_params* params) {
  return with_matmul(__func__, context, [&](matmul::Context& scaled) {
    RETURN_IF_ERROR(check_given(params, "params"));
    return scaled.set_quantization(*params);
  });
}

RKNN_EXPORT int rknn_matmul_get_quant_params(rknn_matmul_ctx ctx, rknn_quant_params* params,
                                             float* scale) {
  return with_matmul(__func__, ctx, [&](const matmul::Context& context) {
    RETURN_IF_ERROR(check_given(params, "params"));
    RETURN_IF_ERROR(check_given(scale, "scale"));
    *scale = context.quantization().common_b_scale();
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_matmul_set_dynamic_shape(rknn_matmul_ctx ctx, rknn_matmul_shape* shape) {
  return with_matmul(__func__, ctx, [&](matmul::Context& context) {
    RETURN_IF_ERROR(check_given(shape, "shape"));
    return context.set_shape(*shape);
  });
}

RKNN_EXPORT int rknn_matmul_run(rknn_matmul_ctx ctx) {
  return with_matmul(__func__, ctx, [](matmul::Context& context) { return context.run(); });
}

RKNN_EXPORT int rknn_matmul_destroy(rknn_matmul_ctx ctx) {
  return guarded(__func__, [&] { return matmul_contexts().remove(ctx); });
}

RKNN_EXPORT int rknn_B_normal_layout_to_native_layout(void* B_input, void* B_output, int K, int N,
                                                      rknn_matmul_info* info) {
  return guarded(__func__, [&]() -> Status {
    // The 2.0.0 beta had a tile's size in this place.
    constexpr uintptr_t kFirstAddress = 4096;
    if (reinterpret_cast<uintptr_t>(info) < kFirstAddress) {
      return Status::invalid_argument(
          "`info` is no address; pass the five arguments of 2.1.0 and later");
    }
    if (B_input == nullptr || B_output == nullptr || B_input == B_output || K < 1 || N < 1) {
      return Status::invalid_argument("K is {} and N is {}; pass positive sizes and two buffers", K,
                                      N);
    }
    ASSIGN_OR_RETURN(const SocInfo* soc, find_matmul_soc());
    ASSIGN_OR_RETURN(const matmul::Types types, matmul::Types::find(*soc, number_in(info->type)));
    matmul::pack_b({static_cast<const uint8_t*>(B_input), types.b, K, N},
                   matmul::tile(*find_matmul_rules(*soc), types.tiles, K, N),
                   static_cast<uint8_t*>(B_output));
    return Status::ok();
  });
}

}  // namespace outcrop
