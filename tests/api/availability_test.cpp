// The vendor's two tables of what each SoC has, cell by cell.
#include <functional>

#include "rknn_matmul_api.h"
#include "support/custom_ops.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

// The columns of the tables.
enum Column : unsigned { kOneCore = 1, kCores = 2, kRv110x = 4, kRk2118 = 8 };
constexpr unsigned kLarge = kOneCore | kCores;
constexpr unsigned kEvery = kLarge | kRv110x | kRk2118;

constexpr std::pair<const char*, Column> kTableSocs[] = {
    {"RV1126B", kOneCore}, {"RK3562", kOneCore}, {"RK3566", kOneCore}, {"RK3568", kOneCore},
    {"RK3576", kCores},    {"RK3588", kCores},   {"RV1103", kRv110x},  {"RV1106", kRv110x},
    {"RV1103B", kRv110x},  {"RV1106B", kRv110x}, {"RK2118", kRk2118},
};

int attribute_result = RKNN_ERR_FAIL;

int read_own_name(rknn_custom_op_context& context, OpTensor& /*input*/, OpTensor& /*output*/) {
  rknn_custom_op_attr name;
  rknn_custom_op_get_op_attr(&context, "name", &name);
  attribute_result = name.n_elems > 0 ? RKNN_SUCC : RKNN_ERR_FAIL;
  return 0;
}

std::vector<uint8_t> model_with_free_axis() {
  Network network;
  network.output(network.node("Relu", {network.input({1, 3, -1, 8})}));
  return network.finish();
}

// All that the calls work on, for the SoC that RKNN_SOC names.
struct Subjects {
  static constexpr int kSide = 64;
  static constexpr uint32_t kRoom = 1 << 16;

  explicit Subjects(const char* soc) : plain(relu_for(soc), RKNN_FLAG_MEM_ALLOC_OUTSIDE) {
    info.M = 1;
    info.K = info.N = kSide;
    info.type = RKNN_INT8_MM_INT8_TO_INT32;
    info.B_quant_type = RKNN_QUANT_TYPE_PER_CHANNEL_SYM;
  }

  static ModelWriter relu_for(const char* soc) {
    ModelWriter writer = chain_of({"Relu"}, {{1, 3, 2, 2}});
    writer.soc = soc;
    writer.npu_design.clear();
    return writer;
  }

  int made(rknn_tensor_mem* memory) const {
    return memory == nullptr ? RKNN_ERR_FAIL : rknn_destroy_mem(plain, memory);
  }
  int select() const {
    rknn_tensor_attr attr = dynamic.attr(RKNN_QUERY_INPUT_ATTR);
    attr.n_dims = 4;
    attr.fmt = RKNN_TENSOR_NHWC;
    std::copy_n(std::array<uint32_t, 4>{1, 2, 8, 3}.begin(), 4, attr.dims);
    return rknn_set_input_shapes(dynamic, 1, &attr);
  }
  int bind_matrices() {
    int code = RKNN_SUCC;
    for (rknn_matmul_tensor_attr* attr : {&io.A, &io.B, &io.C}) {
      code |= rknn_matmul_set_io_mem(matmul, attr == &io.C ? other : memory, attr);
    }
    return code;
  }

  Client plain;
  Client dynamic{model_with_free_axis()};
  Memory memory{plain, kRoom};
  Memory other{plain, kRoom};
  UniqueFd fd = make_memfd(kRoom);
  std::vector<uint8_t> bytes = std::vector<uint8_t>(kRoom);
  rknn_output output{};
  rknn_matmul_info info{};
  rknn_matmul_ctx matmul = 0;
  rknn_matmul_io_attr io{};
  rknn_matmul_shape shape = {1, kSide, kSide};
  Values scales = Values(kSide, 1);
  rknn_quant_params params = {"B", scales.data(), kSide, nullptr, 0};
};

struct Cell {
  const char* function;
  unsigned columns;
  std::function<int(Subjects&)> call;
};

// In an order in which each call has what it needs.
// clang-format off
const Cell kFunctionRows[] = {
    {"rknn_init", kEvery, [](Subjects& s) { return s.plain == 0 ? RKNN_ERR_FAIL : RKNN_SUCC; }},
    {"rknn_set_core_mask", kCores, [](Subjects& s) { return rknn_set_core_mask(s.plain, RKNN_NPU_CORE_1); }},
    {"rknn_set_batch_core_num", kCores, [](Subjects& s) { return rknn_set_batch_core_num(s.plain, 2); }},
    {"rknn_dup_context", kLarge, [](Subjects& s) {
       rknn_context original = s.plain;
       rknn_context copy = 0;
       return rknn_dup_context(&original, &copy) != RKNN_SUCC ? RKNN_ERR_FAIL : rknn_destroy(copy);
     }},
    {"rknn_query", kEvery, [](Subjects& s) { return rknn_query(s.plain, RKNN_QUERY_IN_OUT_NUM, s.bytes.data(), Subjects::kRoom); }},
    {"rknn_create_mem", kEvery, [](Subjects& s) { return s.made(rknn_create_mem(s.plain, 1)); }},
    {"rknn_create_mem2", kEvery, [](Subjects& s) { return s.made(rknn_create_mem2(s.plain, 1, 0)); }},
    {"rknn_create_mem_from_fd", kLarge | kRv110x, [](Subjects& s) { return s.made(rknn_create_mem_from_fd(s.plain, s.fd.get(), nullptr, 1, 0)); }},
    {"rknn_create_mem_from_phys", kEvery, [](Subjects& s) { return s.made(rknn_create_mem_from_phys(s.plain, 0, s.bytes.data(), 1)); }},
    {"rknn_create_mem_from_mb_blk", 0, [](Subjects& s) { return s.made(rknn_create_mem_from_mb_blk(s.plain, s.bytes.data(), 0)); }},
    {"rknn_destroy_mem", kEvery, [](Subjects& s) { return rknn_destroy_mem(s.plain, rknn_create_mem(s.plain, 1)); }},
    {"rknn_mem_sync", kEvery, [](Subjects& s) { return rknn_mem_sync(s.plain, s.memory, RKNN_MEMORY_SYNC_TO_DEVICE); }},
    {"rknn_set_weight_mem", kEvery, [](Subjects& s) { return rknn_set_weight_mem(s.plain, s.other); }},
    {"rknn_set_internal_mem", kEvery, [](Subjects& s) { return rknn_set_internal_mem(s.plain, s.other); }},
    {"rknn_set_io_mem", kEvery, [](Subjects& s) {
       rknn_tensor_attr attr = s.plain.attr(RKNN_QUERY_NATIVE_INPUT_ATTR);
       return rknn_set_io_mem(s.plain, s.memory, &attr);
     }},
    {"rknn_inputs_set", kLarge, [](Subjects& s) {
       rknn_input input = input_of(s.bytes, RKNN_TENSOR_UINT8);
       return rknn_inputs_set(s.plain, 1, &input);
     }},
    {"rknn_run", kEvery, [](Subjects& s) { return rknn_run(s.plain, nullptr); }},
    // The vendor's table has it nowhere.
    {"rknn_wait", kEvery, [](Subjects& s) {
       rknn_run_extend extend = {0, 1, 0, -1};
       return rknn_run(s.plain, &extend) | rknn_wait(s.plain, &extend);
     }},
    {"rknn_outputs_get", kLarge, [](Subjects& s) { return rknn_outputs_get(s.plain, 1, &s.output, nullptr); }},
    {"rknn_outputs_release", kLarge, [](Subjects& s) { return rknn_outputs_release(s.plain, 1, &s.output); }},
    {"rknn_set_input_shapes", kLarge, [](Subjects& s) { return s.select(); }},
    {"rknn_register_custom_ops", kLarge, [](Subjects& s) {
       attribute_result = RKNN_ERR_FAIL;
       rknn_custom_op op = cpu_op("Relu");
       op.init = as_callback<read_own_name>;
       return rknn_register_custom_ops(s.plain, &op, 1);
     }},
    {"rknn_custom_op_get_op_attr", kLarge, [](Subjects& /*s*/) { return attribute_result; }},
    {"rknn_matmul_create", kLarge, [](Subjects& s) { return rknn_matmul_create(&s.matmul, &s.info, &s.io); }},
    {"rknn_matmul_destroy", kLarge, [](Subjects& s) { return rknn_matmul_destroy(s.matmul); }},
    {"rknn_matmul_create_dynamic_shape", kLarge, [](Subjects& s) { return rknn_matmul_create_dynamic_shape(&s.matmul, &s.info, 1, &s.shape, &s.io); }},
    {"rknn_matmul_set_dynamic_shape", kLarge, [](Subjects& s) { return rknn_matmul_set_dynamic_shape(s.matmul, &s.shape); }},
    {"rknn_matmul_set_core_mask", kCores, [](Subjects& s) { return rknn_matmul_set_core_mask(s.matmul, RKNN_NPU_CORE_1); }},
    {"rknn_matmul_set_quant_params", kLarge, [](Subjects& s) { return rknn_matmul_set_quant_params(s.matmul, &s.params); }},
    {"rknn_matmul_get_quant_params", kLarge, [](Subjects& s) { return rknn_matmul_get_quant_params(s.matmul, &s.params, s.scales.data()); }},
    {"rknn_matmul_set_io_mem", kLarge, [](Subjects& s) { return s.bind_matrices(); }},
    {"rknn_matmul_run", kLarge, [](Subjects& s) { return rknn_matmul_run(s.matmul) | rknn_matmul_destroy(s.matmul); }},
    {"rknn_B_normal_layout_to_native_layout", kLarge, [](Subjects& s) { return rknn_B_normal_layout_to_native_layout(s.bytes.data(), s.other.data(), s.info.K, s.info.N, &s.info); }},
    {"rknn_destroy", kEvery, [](Subjects& s) { return rknn_destroy(s.dynamic); }},
};

constexpr std::pair<rknn_query_cmd, unsigned> kQueryRows[] = {
    {RKNN_QUERY_IN_OUT_NUM, kEvery},                  {RKNN_QUERY_INPUT_ATTR, kEvery},
    {RKNN_QUERY_OUTPUT_ATTR, kEvery},                 {RKNN_QUERY_PERF_DETAIL, kLarge},
    {RKNN_QUERY_PERF_RUN, kLarge},                    {RKNN_QUERY_SDK_VERSION, kEvery},
    {RKNN_QUERY_MEM_SIZE, kEvery},                    {RKNN_QUERY_CUSTOM_STRING, kEvery},
    {RKNN_QUERY_NATIVE_INPUT_ATTR, kEvery},           {RKNN_QUERY_NATIVE_OUTPUT_ATTR, kEvery},
    {RKNN_QUERY_NATIVE_NC1HWC2_INPUT_ATTR, kEvery},   {RKNN_QUERY_NATIVE_NC1HWC2_OUTPUT_ATTR, kEvery},
    {RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR, kEvery},      {RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR, kEvery},
    {RKNN_QUERY_INPUT_DYNAMIC_RANGE, kLarge},         {RKNN_QUERY_DEVICE_MEM_INFO, kRv110x | kRk2118},
    {RKNN_QUERY_CURRENT_INPUT_ATTR, kLarge},          {RKNN_QUERY_CURRENT_OUTPUT_ATTR, kLarge},
    {RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR, kLarge},   {RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR, kLarge},
};
// clang-format on

static_assert(std::size(kTableSocs) == 11 && std::size(kFunctionRows) == 34 &&
              std::size(kQueryRows) == 20);

}  // namespace

TEST_CASE("each function works or is refused as the table says") {
  const auto [soc, column] = GENERATE(from_range(std::begin(kTableSocs), std::end(kTableSocs)));
  const ScopedVariable named("RKNN_SOC", soc);
  LogCapture log;
  Subjects subjects(soc);
  for (const Cell& cell : kFunctionRows) {
    const int code = cell.call(subjects);
    const std::vector<std::string> lines = log.take_lines();
    CAPTURE(cell.function, code, lines);
    CHECK((code == RKNN_SUCC) == ((cell.columns & column) != 0));
    CHECK((code != RKNN_SUCC || lines.empty()));
  }
}

TEST_CASE("each query is answered or refused as the table says") {
  const auto [soc, column] = GENERATE(from_range(std::begin(kTableSocs), std::end(kTableSocs)));
  const ScopedVariable named("RKNN_SOC", soc);
  const LogCapture refusals;
  const Subjects subjects(soc);
  subjects.select();
  for (const auto& row : kQueryRows) {
    CAPTURE(row.first);
    std::vector<uint64_t> answer(sizeof(rknn_input_range));
    CHECK(rknn_query(subjects.dynamic, row.first, answer.data(), sizeof(rknn_input_range)) ==
          ((row.second & column) != 0 ? RKNN_SUCC : RKNN_ERR_FAIL));
  }
}

TEST_CASE("a context with any one flag that needs no more calls gives the same result") {
  const uint32_t flag =
      GENERATE(RKNN_FLAG_PRIOR_MEDIUM, RKNN_FLAG_PRIOR_LOW, RKNN_FLAG_ASYNC_MASK,
               RKNN_FLAG_COLLECT_PERF_MASK, RKNN_FLAG_FENCE_IN_OUTSIDE, RKNN_FLAG_FENCE_OUT_OUTSIDE,
               RKNN_FLAG_ENABLE_SRAM, RKNN_FLAG_ENABLE_SRAM | RKNN_FLAG_SHARE_SRAM,
               RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY, RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE,
               RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE, 1 << 30);
  CAPTURE(flag);
  CHECK(Client(chain_of({"Relu"}), flag).run({{-1, 2}}) == Values{0, 2});
}

}  // namespace outcrop::test
