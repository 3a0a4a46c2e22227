// Owners for the contexts and the memory of the matmul API.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/model.h"
#include "rknn_matmul_api.h"

namespace example {

// K and N are padded to a multiple of this, which every SoC takes for float16 and int8.
constexpr size_t kTileMultiple = 32;

// A context for one K and N, and several values of M. B is native; A and C are row-major.
class Matmul {
 public:
  // `batches` lists the values of M, in rising order.
  Matmul(rknn_matmul_type type, const std::vector<size_t>& batches, size_t k, size_t n);
  Matmul(const Matmul&) = delete;
  Matmul& operator=(const Matmul&) = delete;
  ~Matmul() { rknn_matmul_destroy(handle_); }

  rknn_matmul_ctx handle() const { return handle_; }
  const rknn_matmul_io_attr& largest() const { return attrs_.back(); }

  // Tiles a row-major [K, N] matrix into `b`.
  void pack(void* row_major, rknn_tensor_mem b);

  // Computes at least the first `rows` rows of C, with the smallest M that has as many. B and C
  // must be the same memory in every call.
  void run(size_t rows, const rknn_tensor_mem& a, const rknn_tensor_mem& b,
           const rknn_tensor_mem& c);

 private:
  void bind(rknn_tensor_mem memory, rknn_matmul_tensor_attr& attr) const;

  rknn_matmul_info info_{};
  std::vector<rknn_matmul_shape> shapes_;
  std::vector<rknn_matmul_io_attr> attrs_;
  const rknn_matmul_shape* selected_ = nullptr;
  rknn_matmul_ctx handle_ = 0;
};

inline void* data_of(const rknn_tensor_mem& memory) {
  return static_cast<char*>(memory.virt_addr) + memory.offset;
}

// What a model's products share. Each buffer costs a descriptor, so there are few: the weights lie
// at offsets of large ones, and products of equal size take turns with one A and one C.
class MatmulDevice {
 public:
  // `weight_bytes` is the sum of all that take_weights will be asked for.
  explicit MatmulDevice(uint64_t weight_bytes);

  // Both results stay valid for as long as the device.
  rknn_tensor_mem take_weights(uint32_t size);
  rknn_tensor_mem scratch(const rknn_matmul_tensor_attr& attr);

  // Spreads a product over the SoC's cores, if it has several.
  void use_all_cores(const Matmul& matmul);

 private:
  Memory allocate(uint32_t size) const;

  Matmul allocator_;  // Memory comes from a context, and must go before it.
  std::vector<Memory> weights_;
  std::map<std::pair<std::string, uint32_t>, Memory> scratch_;
  uint64_t weight_bytes_to_come_;
  uint32_t used_of_last_ = 0;
  bool takes_core_masks_ = true;
};

}  // namespace example
