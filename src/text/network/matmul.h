// Owners for the contexts and the memory of the matmul API.
#pragma once

#include <cstddef>
#include <tuple>
#include <vector>

#include "rknn_matmul_api.h"

namespace outcrop::text {

// K and N are padded to a multiple of this, which every SoC takes for float16 and int8.
constexpr size_t kTileMultiple = 32;

// The two types of product that every SoC with matmul has: float16 to float32, and int8 to int32.
enum class Precision { kFloat16, kInt8 };

struct ProductShape {
  Precision precision;
  size_t most_rows;
  size_t k;
  size_t n;

  size_t value_bytes() const { return precision == Precision::kInt8 ? 1 : sizeof(uint16_t); }
  size_t a_bytes() const { return most_rows * k * value_bytes(); }
  size_t b_bytes() const { return k * n * value_bytes(); }
  size_t c_bytes() const { return most_rows * n * sizeof(float); }

  bool operator<(const ProductShape& other) const {
    return std::tie(precision, most_rows, k, n) <
           std::tie(other.precision, other.most_rows, other.k, other.n);
  }
};

// A native B is [N / columns, K / depth, columns, depth].
struct Tile {
  size_t columns = 0;
  size_t depth = 0;
};

// The cores of the NPU on which products run, or 0 if they run on the CPU.
uint32_t npu_cores();

// A context for one K and N, and each M up to the most. B is native; A and C are row-major.
class Matmul {
 public:
  explicit Matmul(const ProductShape& shape);
  Matmul(const Matmul&) = delete;
  Matmul& operator=(const Matmul&) = delete;
  ~Matmul() { rknn_matmul_destroy(handle_); }

  rknn_matmul_ctx handle() const { return handle_; }
  Tile tile() const;

  void bind(size_t rows, const rknn_tensor_mem& a, const rknn_tensor_mem& b,
            const rknn_tensor_mem& c);
  void run() const;

 private:
  void bind(rknn_tensor_mem memory, rknn_matmul_tensor_attr& attr) const;

  std::vector<rknn_matmul_shape> shapes_;
  std::vector<rknn_matmul_io_attr> attrs_;
  rknn_matmul_ctx handle_ = 0;
};

// Memory that any product may use.
class DeviceBuffer {
 public:
  DeviceBuffer(size_t size, rknn_mem_alloc_flags flags);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { rknn_destroy_mem(allocator_.handle(), memory_); }

  const rknn_tensor_mem& memory() const { return *memory_; }

  // After the CPU has written it.
  void flush() const;

 private:
  Matmul allocator_;  // Memory comes from a context, and must go before it.
  rknn_tensor_mem* memory_;
};

template <typename T>
T* data_of(const rknn_tensor_mem& memory) {
  return reinterpret_cast<T*>(static_cast<char*>(memory.virt_addr) + memory.offset);
}

}  // namespace outcrop::text
