#include "llm/matmul.h"

#include <algorithm>
#include <stdexcept>

namespace example {

Matmul::Matmul(rknn_matmul_type type, const std::vector<size_t>& batches, size_t k, size_t n)
    : attrs_(batches.size()) {
  for (const size_t m : batches) {
    shapes_.push_back({static_cast<int32_t>(m), static_cast<int32_t>(k), static_cast<int32_t>(n)});
  }
  info_.M = shapes_.back().M;
  info_.K = shapes_.back().K;
  info_.N = shapes_.back().N;
  info_.type = type;
  info_.B_layout = RKNN_MM_LAYOUT_NATIVE;
  info_.AC_layout = RKNN_MM_LAYOUT_NORM;
  check(rknn_matmul_create_dynamic_shape(&handle_, &info_, static_cast<int>(shapes_.size()),
                                         shapes_.data(), attrs_.data()),
        "rknn_matmul_create_dynamic_shape");
}

void Matmul::pack(void* row_major, rknn_tensor_mem b) {
  check(rknn_B_normal_layout_to_native_layout(row_major, data_of(b), info_.K, info_.N, &info_),
        "rknn_B_normal_layout_to_native_layout");
  check(rknn_mem_sync(handle_, &b, RKNN_MEMORY_SYNC_TO_DEVICE), "rknn_mem_sync");
}

void Matmul::run(size_t rows, const rknn_tensor_mem& a, const rknn_tensor_mem& b,
                 const rknn_tensor_mem& c) {
  size_t index = 0;
  while (static_cast<size_t>(shapes_.at(index).M) < rows) {
    ++index;
  }
  rknn_matmul_io_attr& attr = attrs_[index];
  if (selected_ != &shapes_[index]) {
    check(rknn_matmul_set_dynamic_shape(handle_, &shapes_[index]), "rknn_matmul_set_dynamic_shape");
    bind(b, attr.B);
    bind(c, attr.C);
    selected_ = &shapes_[index];
  }
  bind(a, attr.A);  // A row-major matrix is to be bound again whenever it has changed.
  check(rknn_matmul_run(handle_), "rknn_matmul_run");
}

void Matmul::bind(rknn_tensor_mem memory, rknn_matmul_tensor_attr& attr) const {
  check(rknn_matmul_set_io_mem(handle_, &memory, &attr), "rknn_matmul_set_io_mem");
}

MatmulDevice::MatmulDevice(uint64_t weight_bytes)
    : allocator_(RKNN_INT8_MM_INT8_TO_INT32, {1}, kTileMultiple, kTileMultiple),
      weight_bytes_to_come_(weight_bytes) {}

rknn_tensor_mem MatmulDevice::take_weights(uint32_t size) {
  constexpr uint64_t kUsualBufferBytes = 512U << 20;
  if (weights_.empty() || size > weights_.back()->size - used_of_last_) {
    const auto wanted = static_cast<uint32_t>(std::min(weight_bytes_to_come_, kUsualBufferBytes));
    weights_.push_back(allocate(std::max(size, wanted)));
    used_of_last_ = 0;
  }
  // Sizes are multiples of a tile, so every offset is aligned.
  rknn_tensor_mem part = *weights_.back();
  part.offset += static_cast<int32_t>(used_of_last_);
  part.size = size;
  used_of_last_ += size;
  weight_bytes_to_come_ -= std::min<uint64_t>(size, weight_bytes_to_come_);
  return part;
}

rknn_tensor_mem MatmulDevice::scratch(const rknn_matmul_tensor_attr& attr) {
  Memory& memory = scratch_[{attr.name, attr.size}];
  if (!memory) {
    memory = allocate(attr.size);
  }
  return *memory;
}

void MatmulDevice::use_all_cores(const Matmul& matmul) {
  // No query gives the number of cores. A one-core SoC logs each refusal, so ask it only once.
  if (takes_core_masks_) {
    takes_core_masks_ = rknn_matmul_set_core_mask(matmul.handle(), RKNN_NPU_CORE_ALL) == RKNN_SUCC;
  }
}

Memory MatmulDevice::allocate(uint32_t size) const {
  Memory memory(rknn_create_mem(allocator_.handle(), size), {allocator_.handle()});
  if (!memory) {
    throw std::runtime_error("the runtime could not allocate " + std::to_string(size) + " bytes");
  }
  return memory;
}

}  // namespace example
