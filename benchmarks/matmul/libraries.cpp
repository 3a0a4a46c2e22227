// oneDNN and OpenBLAS. Both take their threads from the environment.
#include <cblas.h>

#include <cstring>
#include <memory>
#include <oneapi/dnnl/dnnl.hpp>

#include "contestant.h"

namespace outcrop::bench {

// Unsigned input is its fastest form of int8.
Contestant with_onednn(const Problem& problem) {
  using Memory = dnnl::memory;
  using Data = Memory::data_type;
  using Tag = Memory::format_tag;
  constexpr int kOrdinaryInEveryType = 0x31;
  const bool is_float = problem.type == Type::kFloat16;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::matmul::primitive_desc plan(
      engine, Memory::desc({problem.m, problem.k}, is_float ? Data::f32 : Data::u8, Tag::ab),
      Memory::desc({problem.k, problem.n}, is_float ? Data::f32 : Data::s8, Tag::any),
      Memory::desc({problem.m, problem.n}, is_float ? Data::f32 : Data::s32, Tag::ab));
  const std::unordered_map<int, Memory> operands = {
      {DNNL_ARG_SRC, Memory(plan.src_desc(), engine)},
      {DNNL_ARG_WEIGHTS, Memory(plan.weights_desc(), engine)},
      {DNNL_ARG_DST, Memory(plan.dst_desc(), engine)}};
  for (const auto& [role, memory] : operands) {
    std::memset(memory.get_data_handle(), kOrdinaryInEveryType, memory.get_desc().get_size());
  }
  return {"oneDNN", [engine, operands, product = dnnl::matmul(plan),
                     stream = dnnl::stream(engine)]() mutable {
            product.execute(stream, operands);
            stream.wait();
          }};
}

Contestant with_openblas(const Problem& problem) {
  const auto [type, m, k, n, threads] = problem;
  const auto matrix = [](int rows, int columns) {
    return std::make_shared<std::vector<float>>(static_cast<size_t>(rows) * columns, 1.0F);
  };
  return {"OpenBLAS", [problem, a = matrix(m, k), b = matrix(n, k), c = matrix(m, n)] {
            const int k = problem.k;
            if (problem.m == 1) {
              cblas_sgemv(CblasRowMajor, CblasNoTrans, problem.n, k, 1, b->data(), k, a->data(), 1,
                          0, c->data(), 1);
              return;
            }
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, problem.m, problem.n, k, 1,
                        a->data(), k, b->data(), k, 0, c->data(), problem.n);
          }};
}

}  // namespace outcrop::bench
