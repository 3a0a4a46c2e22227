#include "text/network/matmul.h"

#include <strings.h>

#include <cstdlib>

#include "rknn_ext.h"
#include "text/base/error.h"

namespace outcrop::text {

uint32_t npu_cores() {
  const char* backend = std::getenv("RKNN_BACKEND");
  if (backend != nullptr && *backend != '\0' && ::strcasecmp(backend, "auto") != 0 &&
      ::strcasecmp(backend, "npu") != 0) {
    return 0;
  }
  rknn_ext_device_filter filter{};
  filter.struct_size = sizeof(filter);
  filter.type = RKNN_EXT_DEVICE_NPU;
  rknn_ext_device_info best{};
  best.struct_size = sizeof(best);
  const bool is_real = rknn_ext_get_device(&filter, 0, &best) == RKNN_SUCC &&
                       (best.abilities & RKNN_EXT_CAN_ONLY_MIMIC) == 0;
  return is_real ? best.cores : 0;
}

Matmul::Matmul(const ProductShape& shape) : attrs_(shape.most_rows) {
  const auto k = static_cast<int32_t>(shape.k);
  const auto n = static_cast<int32_t>(shape.n);
  for (size_t rows = 1; rows <= shape.most_rows; ++rows) {
    shapes_.push_back({static_cast<int32_t>(rows), k, n});
  }
  rknn_matmul_info info{};
  info.M = shapes_.back().M;
  info.K = k;
  info.N = n;
  info.type = shape.precision == Precision::kInt8 ? RKNN_INT8_MM_INT8_TO_INT32
                                                  : RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32;
  info.B_layout = RKNN_MM_LAYOUT_NATIVE;
  info.AC_layout = RKNN_MM_LAYOUT_NORM;
  check(rknn_matmul_create_dynamic_shape(&handle_, &info, static_cast<int>(shapes_.size()),
                                         shapes_.data(), attrs_.data()),
        "rknn_matmul_create_dynamic_shape");
}

Tile Matmul::tile() const {
  const rknn_matmul_tensor_attr& b = attrs_.front().B;
  return {b.dims[2], b.dims[3]};
}

void Matmul::bind(size_t rows, const rknn_tensor_mem& a, const rknn_tensor_mem& b,
                  const rknn_tensor_mem& c) {
  check(rknn_matmul_set_dynamic_shape(handle_, &shapes_.at(rows - 1)),
        "rknn_matmul_set_dynamic_shape");
  rknn_matmul_io_attr& attr = attrs_[rows - 1];
  bind(a, attr.A);
  bind(b, attr.B);
  bind(c, attr.C);
}

void Matmul::run() const { check(rknn_matmul_run(handle_), "rknn_matmul_run"); }

void Matmul::bind(rknn_tensor_mem memory, rknn_matmul_tensor_attr& attr) const {
  check(rknn_matmul_set_io_mem(handle_, &memory, &attr), "rknn_matmul_set_io_mem");
}

DeviceBuffer::DeviceBuffer(size_t size, rknn_mem_alloc_flags flags)
    : allocator_({Precision::kInt8, 1, kTileMultiple, kTileMultiple}),
      memory_(rknn_create_mem2(allocator_.handle(), size, flags)) {
  if (memory_ == nullptr) {
    throw Error(RKNN_ERR_MALLOC_FAIL,
                concatenate("the runtime could not allocate ", size, " bytes, and logged why"));
  }
}

void DeviceBuffer::flush() const {
  check(rknn_mem_sync(allocator_.handle(), memory_, RKNN_MEMORY_SYNC_TO_DEVICE), "rknn_mem_sync");
}

}  // namespace outcrop::text
