// The matmul API's calls and refusals. properties.cpp checks its numbers.
#include <sys/mman.h>

#include <numeric>

#include "base/bytes.h"
#include "rknn_matmul_api.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

rknn_matmul_info int8_info(int m, int k, int n, int16_t b_layout = RKNN_MM_LAYOUT_NORM) {
  rknn_matmul_info info{};
  std::tie(info.M, info.K, info.N) = std::tuple(m, k, n);
  info.type = RKNN_INT8_MM_INT8_TO_INT32;
  info.B_layout = b_layout;
  return info;
}

struct Handle {
  explicit Handle(rknn_matmul_info info) {
    REQUIRE(rknn_matmul_create(&value, &info, &attrs) == 0);
  }
  Handle(rknn_matmul_info info, std::vector<rknn_matmul_shape> shapes) : all_attrs(shapes.size()) {
    REQUIRE(rknn_matmul_create_dynamic_shape(&value, &info, shapes.size(), shapes.data(),
                                             all_attrs.data()) == 0);
    attrs = all_attrs.back();
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { rknn_matmul_destroy(value); }

  rknn_matmul_ctx value = 0;
  rknn_matmul_io_attr attrs{};
  std::vector<rknn_matmul_io_attr> all_attrs;
};

// A is all 1 and B all 2.
struct Matrices {
  explicit Matrices(Handle& handle)
      : handle(handle),
        a(handle.value, handle.attrs.A.size),
        b(handle.value, handle.attrs.B.size),
        c(handle.value, handle.attrs.C.size) {
    std::memset(a.data(), 1, a->size);
    std::memset(b.data(), 2, b->size);
  }

  void bind() {
    REQUIRE(rknn_matmul_set_io_mem(handle.value, a, &handle.attrs.A) == 0);
    REQUIRE(rknn_matmul_set_io_mem(handle.value, b, &handle.attrs.B) == 0);
    REQUIRE(rknn_matmul_set_io_mem(handle.value, c, &handle.attrs.C) == 0);
  }

  int32_t run(size_t index = 0) const {
    REQUIRE(rknn_matmul_run(handle.value) == 0);
    return c.data<int32_t>()[index];
  }

  Handle& handle;
  Memory a;
  Memory b;
  Memory c;
};

void check_create_refusal(int code, const std::string& cause, rknn_matmul_info info) {
  rknn_matmul_ctx handle = 1;
  rknn_matmul_io_attr attrs{};
  check_refusal(code, cause, [&] { return rknn_matmul_create(&handle, &info, &attrs); });
  CHECK(handle == 0);
}

}  // namespace

TEST_CASE("a refused shape comes with the nearest one") {
  const int invalid = RKNN_ERR_PARAM_INVALID;
  check_create_refusal(invalid, "nearest shape is M=4, K=64, N=64", int8_info(4, 48, 33));
  check_create_refusal(invalid, "nearest shape is M=1, K=32, N=32", int8_info(-1, 0, 0));
  check_create_refusal(invalid, "4 GiB", int8_info(INT32_MAX, 1 << 30, 1 << 30));
  const ScopedVariable soc("RKNN_SOC", "rk3566");
  check_create_refusal(invalid, "M=4, K=10240, N=16", int8_info(4, 20000, 8));
  check_create_refusal(invalid, "TP_NORM", int8_info(4, 32, 16, RKNN_MM_LAYOUT_TP_NORM));
  rknn_matmul_info info = int8_info(4, 32, 16);
  info.type = RKNN_INT4_MM_INT4_TO_INT16;
  check_create_refusal(invalid, "it has 1, 2", info);
  const ScopedVariable small("RKNN_SOC", "rv1106");
  check_create_refusal(RKNN_ERR_FAIL, "RV1106", int8_info(4, 32, 32));
}

TEST_CASE("what no commands are known for is refused on the NPU") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  const ScopedVariable soc("RKNN_SOC", "rk3576");
  rknn_matmul_info info = int8_info(1, 32, 32);
  info.type = RKNN_FLOAT16_MM_INT4_TO_FLOAT32;
  check_create_refusal(RKNN_ERR_PARAM_INVALID, "different types", info);
}

TEST_CASE("a run needs all its matrices, and each its size") {
  Handle handle(int8_info(2, 32, 32));
  Matrices matrices(handle);
  check_refusal(RKNN_ERR_PARAM_INVALID, "A is not bound",
                [&] { return rknn_matmul_run(handle.value); });
  check_refusal(RKNN_ERR_PARAM_INVALID, "needs 1024",
                [&] { return rknn_matmul_set_io_mem(handle.value, matrices.a, &handle.attrs.B); });
  rknn_matmul_tensor_attr unknown = {"D", 0, {}, 0, RKNN_TENSOR_INT8};
  check_refusal(RKNN_ERR_PARAM_INVALID, "'D'",
                [&] { return rknn_matmul_set_io_mem(handle.value, matrices.a, &unknown); });
  check_refusal(RKNN_ERR_CTX_INVALID, "rknn_init", [&] { return rknn_run(handle.value, nullptr); });
  check_refusal(RKNN_ERR_CTX_INVALID, "rknn_matmul_create", [] { return rknn_matmul_run(0); });
  matrices.bind();
  CHECK(matrices.run() == 64);
}

TEST_CASE("a native B is read at each run, and any other after a sync") {
  const ScopedVariable backend("RKNN_BACKEND", GENERATE("emulator", "simulator"));
  const int16_t layout = GENERATE(RKNN_MM_LAYOUT_NORM, RKNN_MM_LAYOUT_NATIVE);
  Handle handle(int8_info(2, 32, 32, layout));
  Matrices matrices(handle);
  matrices.bind();
  std::memset(matrices.a.data(), 3, matrices.a->size);
  std::memset(matrices.b.data(), 5, matrices.b->size);
  CHECK(matrices.run() == 32 * 3 * (layout == RKNN_MM_LAYOUT_NATIVE ? 5 : 2));
  REQUIRE(rknn_mem_sync(handle.value, matrices.b, RKNN_MEMORY_SYNC_TO_DEVICE) == 0);
  CHECK(matrices.run() == 32 * 3 * 5);
}

TEST_CASE("M, K and N may all change between listed shapes") {
  std::vector<rknn_matmul_shape> shapes = {{1, 32, 32}, {9, 32, 32}, {20, 96, 64}};
  Handle handle(int8_info(0, 0, 0), shapes);
  CHECK(handle.all_attrs[1].C.size == 9 * 32 * 4);
  Matrices matrices(handle);
  matrices.bind();
  for (rknn_matmul_shape shape : {shapes[2], shapes[0], shapes[1]}) {
    REQUIRE(rknn_matmul_set_dynamic_shape(handle.value, &shape) == 0);
    CHECK(matrices.run(shape.M * shape.N - 1) == 2 * shape.K);
  }
  rknn_matmul_shape other = {2, 32, 32};
  check_refusal(RKNN_ERR_PARAM_INVALID, "1x32x32 9x32x32 20x96x64",
                [&] { return rknn_matmul_set_dynamic_shape(handle.value, &other); });
}

TEST_CASE("scales per channel are brought to the largest") {
  rknn_matmul_info info = int8_info(1, 32, 32);
  info.B_quant_type = RKNN_QUANT_TYPE_PER_CHANNEL_SYM;
  Handle handle(info);
  std::vector<float> scales(32);
  std::iota(scales.begin(), scales.end(), 1.0F);
  rknn_quant_params params = {"B", scales.data(), 31, nullptr, 0};
  check_refusal(RKNN_ERR_PARAM_INVALID, "needs 32 scales",
                [&] { return rknn_matmul_set_quant_params(handle.value, &params); });
  params.scale_len = 32;
  REQUIRE(rknn_matmul_set_quant_params(handle.value, &params) == 0);
  float common = 0;
  REQUIRE(rknn_matmul_get_quant_params(handle.value, &params, &common) == 0);
  CHECK(common == 32);
  Matrices matrices(handle);
  matrices.bind();
  CHECK(matrices.run(7) == 64 * 8 / 32);
}

TEST_CASE("the struct of 24 bytes works, whatever follows it") {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* pages = static_cast<uint8_t*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, 0xAB, page);
  REQUIRE(mprotect(pages + page, page, PROT_NONE) == 0);
  const int32_t old_info[] = {4, 64, 32, RKNN_TENSOR_INT8, 1, 1};
  for (uint8_t* place : {pages, pages + page - sizeof(old_info)}) {
    std::memcpy(place, old_info, sizeof(old_info));
    rknn_matmul_ctx handle = 0;
    rknn_matmul_io_attr attrs{};
    CHECK(rknn_matmul_create(&handle, reinterpret_cast<rknn_matmul_info*>(place), &attrs) == 0);
    CHECK((attrs.A.n_dims == 3 && attrs.B.n_dims == 4));
    rknn_matmul_destroy(handle);
  }
  CHECK(pages[sizeof(old_info)] == 0xAB);
  munmap(pages, 2 * page);
}

TEST_CASE("the packer pads, and refuses the beta's arguments") {
  std::vector<int8_t> normal(33 * 3, 1);
  std::vector<int8_t> native(64 * 32, 9);
  rknn_matmul_info info = int8_info(1, 33, 3);
  REQUIRE(rknn_B_normal_layout_to_native_layout(normal.data(), native.data(), 33, 3, &info) == 0);
  CHECK(std::accumulate(native.begin(), native.end(), 0) == 33 * 3);
  CHECK(native[32 * 32 + 2 * 32] == 1);
  check_refusal(RKNN_ERR_PARAM_INVALID, "five arguments", [&] {
    return rknn_B_normal_layout_to_native_layout(normal.data(), native.data(), 32, 32,
                                                 bit_cast<rknn_matmul_info*>(uintptr_t{32}));
  });
}

}  // namespace outcrop::test
