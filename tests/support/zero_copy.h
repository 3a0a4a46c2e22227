// The zero-copy flow, as tests call it.
#pragma once

#include <sys/mman.h>

#include <cstring>

#include "support/client.h"

namespace outcrop::test {

// Owns the result of rknn_create_mem or one of its kin.
class Memory {
 public:
  Memory(rknn_context context, rknn_tensor_mem* memory) : context_(context), memory_(memory) {
    REQUIRE(memory != nullptr);
  }
  Memory(rknn_context context, uint32_t size) : Memory(context, rknn_create_mem(context, size)) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { rknn_destroy_mem(context_, memory_); }

  operator rknn_tensor_mem*() const { return memory_; }
  rknn_tensor_mem* operator->() const { return memory_; }

  template <typename T = int8_t>
  T* data() const {
    return reinterpret_cast<T*>(static_cast<uint8_t*>(memory_->virt_addr) + memory_->offset);
  }

 private:
  rknn_context context_;
  rknn_tensor_mem* memory_;
};

inline void bind(rknn_context context, rknn_tensor_mem* memory, rknn_tensor_attr attr) {
  REQUIRE(rknn_set_io_mem(context, memory, &attr) == RKNN_SUCC);
}

inline void run(rknn_context context) { REQUIRE(rknn_run(context, nullptr) == RKNN_SUCC); }

inline UniqueFd make_memfd(off_t size) {
  UniqueFd fd(memfd_create("test", MFD_CLOEXEC));
  REQUIRE(ftruncate(fd.get(), size) == 0);
  return fd;
}

// Its one output is its one input: four int8.
inline ModelWriter echo_model() { return identity_model({{1, 4}, {DataType::kInt8}}); }

}  // namespace outcrop::test
