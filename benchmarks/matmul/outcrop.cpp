#include <cstring>
#include <memory>

#include "contestant.h"
#include "rknn_matmul_api.h"

namespace outcrop::bench {
namespace {

class Product {
 public:
  Product(const Problem& problem, int copies) {
    rknn_matmul_info info{};
    info.M = problem.m;
    info.K = problem.k;
    info.N = problem.n;
    info.type = problem.type == Type::kFloat16 ? RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32
                : problem.type == Type::kInt8  ? RKNN_INT8_MM_INT8_TO_INT32
                                               : RKNN_INT4_MM_INT4_TO_INT16;
    info.B_layout = RKNN_MM_LAYOUT_NATIVE;
    require(rknn_matmul_create(&context_, &info, &attrs_) == RKNN_SUCC, "rknn_matmul_create");
    rknn_matmul_set_io_mem(context_, allocate(attrs_.A), &attrs_.A);
    rknn_matmul_set_io_mem(context_, allocate(attrs_.C), &attrs_.C);
    for (int copy = 0; copy < copies; ++copy) {
      weights_.push_back(allocate(attrs_.B));
    }
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() {
    for (rknn_tensor_mem* memory : memories_) {
      rknn_destroy_mem(context_, memory);
    }
    rknn_matmul_destroy(context_);
  }

  void run() {
    rknn_matmul_set_io_mem(context_, weights_[runs_++ % weights_.size()], &attrs_.B);
    require(rknn_matmul_run(context_) == RKNN_SUCC, "rknn_matmul_run");
  }

 private:
  rknn_tensor_mem* allocate(const rknn_matmul_tensor_attr& attr) {
    constexpr int kOrdinaryInEveryType = 0x21;
    rknn_tensor_mem* memory = memories_.emplace_back(rknn_create_mem(context_, attr.size));
    require(memory != nullptr, "rknn_create_mem");
    std::memset(memory->virt_addr, kOrdinaryInEveryType, attr.size);
    return memory;
  }

  rknn_matmul_ctx context_ = 0;
  rknn_matmul_io_attr attrs_{};
  std::vector<rknn_tensor_mem*> memories_;
  std::vector<rknn_tensor_mem*> weights_;
  size_t runs_ = 0;
};

}  // namespace

Contestant with_outcrop(const Problem& problem, int copies) {
  return {"Outcrop", [product = std::make_shared<Product>(problem, copies)] { product->run(); }};
}

}  // namespace outcrop::bench
