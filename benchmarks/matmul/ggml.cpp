// ggml, from a package that has its tuned builds but not its headers.
#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "contestant.h"

namespace outcrop::bench {
namespace {

// The numbers of ggml's types.
constexpr int kF32 = 0;
constexpr int kF16 = 1;
constexpr int kQ4 = 2;
constexpr int kQ8 = 8;

struct ContextOptions {
  size_t size;
  void* buffer;
  bool allocates_no_data;
};

template <typename Result, typename... Arguments>
Result call(void* library, const char* name, Arguments... arguments) {
  void* function = ::dlsym(library, name);
  require(function != nullptr, name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// Each build says how well it suits this CPU.
void* best_build() {
  const std::filesystem::path folder = OUTCROP_GGML_FOLDER;
  require(::dlopen((folder / "libggml-base.so").c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr,
          "loading ggml");
  void* best = nullptr;
  int best_score = 0;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const bool is_build = file.path().filename().string().rfind("libggml-cpu-", 0) == 0;
    void* build = is_build ? ::dlopen(file.path().c_str(), RTLD_NOW) : nullptr;
    const int score = build == nullptr ? 0 : call<int>(build, "ggml_backend_score");
    best = score > best_score ? build : best;
    best_score = std::max(score, best_score);
  }
  require(best != nullptr, "finding a build of ggml");
  return best;
}

// Without a pool it would start threads for each product.
void* start_threads(void* ggml, int count) {
  constexpr size_t kRoomForOptions = 4096;
  std::vector<uint64_t> options(kRoomForOptions);
  call<void>(ggml, "ggml_threadpool_params_init", options.data(), count);
  return call<void*>(ggml, "ggml_threadpool_new", options.data());
}

}  // namespace

Contestant with_ggml(const Problem& problem) {
  constexpr size_t kOverhead = size_t{16} << 20;
  static void* const ggml = best_build();
  const int64_t m = problem.m;
  const int64_t k = problem.k;
  const int64_t n = problem.n;
  const int type = problem.type == Type::kFloat16 ? kF16 : problem.type == Type::kInt8 ? kQ8 : kQ4;
  const std::shared_ptr<void> backend(call<void*>(ggml, "ggml_backend_cpu_init"), [](void* each) {
    call<void>(ggml, "ggml_backend_free", each);
  });
  call<void>(ggml, "ggml_backend_cpu_set_n_threads", backend.get(), problem.threads);
  static void* const threads = start_threads(ggml, problem.threads);
  call<void>(ggml, "ggml_backend_cpu_set_threadpool", backend.get(), threads);
  const size_t size = k * n * sizeof(uint16_t) + m * (k + n) * sizeof(float) + kOverhead;
  const std::shared_ptr<void> context(
      call<void*>(ggml, "ggml_init", ContextOptions{size, nullptr, false}),
      [](void* each) { call<void>(ggml, "ggml_free", each); });
  void* weights = call<void*>(ggml, "ggml_new_tensor_2d", context.get(), type, k, n);
  void* input = call<void*>(ggml, "ggml_new_tensor_2d", context.get(), kF32, k, m);
  const std::vector<float> ones(k * n, 1);
  call<size_t>(ggml, "ggml_quantize_chunk", type, ones.data(),
               call<void*>(ggml, "ggml_get_data", weights), int64_t{0}, n, k, nullptr);
  std::fill_n(call<float*>(ggml, "ggml_get_data", input), k * m, 1.0F);
  void* graph = call<void*>(ggml, "ggml_new_graph", context.get());
  call<void>(ggml, "ggml_build_forward_expand", graph,
             call<void*>(ggml, "ggml_mul_mat", context.get(), weights, input));
  const auto run = [backend, context, graph] {
    require(call<int>(ggml, "ggml_backend_graph_compute", backend.get(), graph) == 0, "ggml");
  };
  return {"ggml", run, [] { call<void>(ggml, "ggml_threadpool_pause", threads); }};
}

}  // namespace outcrop::bench
