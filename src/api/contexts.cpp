#include "api/contexts.h"

#include <atomic>

namespace outcrop {

rknn_context next_handle() {
  // Far from the small numbers that an uninitialised variable tends to hold.
  constexpr rknn_context kFirstHandle = 0x524B0001;
  static std::atomic<rknn_context> next = kFirstHandle;
  return next++;
}

// Neither is ever destroyed: programs destroy contexts from their own static destructors.
ContextTable<Context>& contexts() {
  static auto& table = *new ContextTable<Context>("rknn_init");
  return table;
}

ContextTable<matmul::Context>& matmul_contexts() {
  static auto& table = *new ContextTable<matmul::Context>("rknn_matmul_create");
  return table;
}

}  // namespace outcrop
