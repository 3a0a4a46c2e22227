#include <future>

#include "api/target.h"
#include "rknn_custom_op.h"
#include "support/client.h"

namespace outcrop::test {
namespace {

ModelWriter model_for(const std::string& soc, const std::string& npu_design) {
  ModelWriter writer = identity_model({{1}});
  writer.soc = soc;
  writer.npu_design = npu_design;
  return writer;
}

}  // namespace

TEST_CASE("a model loads from a path, also from inside a larger file") {
  const std::vector<uint8_t> model = identity_model({{1}}).finish();
  rknn_init_extend extend{};
  extend.real_model_offset = GENERATE(0, 1001);
  extend.real_model_size = GENERATE_COPY(size_t{0}, model.size());
  std::vector<uint8_t> bytes(extend.real_model_offset + model.size() + 100);
  std::copy(model.begin(), model.end(), bytes.begin() + extend.real_model_offset);
  TemporaryFile file(bytes);
  rknn_context context = 0;
  REQUIRE(rknn_init(&context, file.path(), 0, 0, &extend) == RKNN_SUCC);
  CHECK(rknn_run(context, nullptr) == RKNN_SUCC);
  CHECK(rknn_destroy(context) == RKNN_SUCC);

  extend.real_model_size = bytes.size() + 1;
  check_refusal(RKNN_ERR_MODEL_INVALID, "bytes at offset",
                [&] { return rknn_init(&context, file.path(), 0, 0, &extend); });
}

TEST_CASE("rknn_init refuses what is no model") {
  rknn_context context = 0;
  const auto check_path = [&](const std::string& cause, std::string path) {
    check_refusal(RKNN_ERR_MODEL_INVALID, cause,
                  [&] { return rknn_init(&context, path.data(), 0, 0, nullptr); });
  };
  check_path("No such file", "no/such/model.rknn");
  check_path("no regular file", ".");
  check_path("its 0 bytes", TemporaryFile({}).path());
  check_refusal(RKNN_ERR_MODEL_INVALID, "NULL",
                [&] { return rknn_init(&context, nullptr, 9, 0, nullptr); });
  check_refusal(RKNN_ERR_CTX_INVALID, "NULL",
                [&] { return rknn_init(nullptr, &context, 1, 0, nullptr); });
}

TEST_CASE("a stale or invented handle is refused by every function") {
  const rknn_context stale = Client(identity_model({{1}}));
  const Client successor(identity_model({{1}}));
  rknn_context handle = GENERATE_COPY(as<rknn_context>{}, 0, 0x1234, stale);
  rknn_input_output_num counts{};
  const std::function<int()> calls[] = {
      [&] { return rknn_query(handle, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts)); },
      [&] { return rknn_inputs_set(handle, 0, nullptr); },
      [&] { return rknn_run(handle, nullptr); },
      [&] { return rknn_wait(handle, nullptr); },
      [&] { return rknn_outputs_get(handle, 0, nullptr, nullptr); },
      [&] { return rknn_outputs_release(handle, 0, nullptr); },
      [&] { return rknn_set_core_mask(handle, RKNN_NPU_CORE_0); },
      [&] { return rknn_set_batch_core_num(handle, 1); },
      [&] { return rknn_set_io_mem(handle, nullptr, nullptr); },
      [&] { return rknn_dup_context(&handle, &handle); },
      [&] { return rknn_destroy(handle); },
  };
  for (const auto& call : calls) {
    check_refusal(RKNN_ERR_CTX_INVALID, "no live context", call);
  }
}

TEST_CASE("duplicates run at the same time, and outlive their original") {
  rknn_context duplicates[3] = {};
  {
    const Client original(identity_model({{1, 4, 100, 100}}));
    rknn_context handle = original;
    for (rknn_context& duplicate : duplicates) {
      REQUIRE(rknn_dup_context(&handle, &duplicate) == RKNN_SUCC);
    }
  }
  const auto sees_own_data = [](rknn_context context, float tag) {
    const std::vector<float> expected(40000, tag);
    std::vector<float> data = expected;
    rknn_input input = input_of(data, RKNN_TENSOR_FLOAT32);
    rknn_output output = {1, 1, 0, data.data(), input.size};
    int faults = 0;
    for (int round = 0; round < 30; ++round) {
      faults |= rknn_inputs_set(context, 1, &input);
      faults |= rknn_run(context, nullptr);
      faults |= rknn_outputs_get(context, 1, &output, nullptr);
    }
    return rknn_destroy(context) == RKNN_SUCC && faults == 0 && data == expected;
  };
  std::vector<std::future<bool>> threads;
  for (const rknn_context duplicate : duplicates) {
    threads.push_back(std::async(std::launch::async, sees_own_data, duplicate,
                                 static_cast<float>(threads.size())));
  }
  for (std::future<bool>& thread : threads) {
    CHECK(thread.get());
  }
}

TEST_CASE("the emulator refuses the calls that the SoC lacks") {
  const Client single_core(model_for("rk3566", "RKNPU lite"));
  check_refusal(RKNN_ERR_TARGET_PLATFORM_UNMATCH, "RK3566: its NPU has one core",
                [&] { return rknn_set_core_mask(single_core, RKNN_NPU_CORE_AUTO); });
  CHECK(single_core.run({{3}}) == std::vector<float>{3});

  const Client small(model_for("rv1106", "RKNPU t3"));
  check_refusal(RKNN_ERR_FAIL, "rknn_set_io_mem",
                [&] { return rknn_inputs_set(small, 0, nullptr); });

  const Client large(model_for("rk3588", "RKNPU v2"));
  CHECK(rknn_set_core_mask(large, RKNN_NPU_CORE_0_1_2) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "4 cores", [&] { return rknn_set_batch_core_num(large, 4); });
}

TEST_CASE("a mistyped variable is refused, not ignored") {
  const std::string name =
      GENERATE("RKNN_BACKEND", "RKNN_SOC", "RKNN_THREADS", "RKNN_ISA", "RKNN_CHECK");
  const ScopedVariable variable(name, "0x");
  check_init_refusal(RKNN_ERR_PARAM_INVALID, name + " is '0x'", identity_model({{1}}).finish());
}

TEST_CASE("RKNN_SOC must take the model") {
  const ScopedVariable soc("RKNN_SOC", "rk3568");
  CHECK(Client(model_for("rk3566", "RKNPU lite")).run({{1}}) == std::vector<float>{1});
  check_init_refusal(RKNN_ERR_TARGET_PLATFORM_UNMATCH, "for RK3588, but RKNN_SOC is RK3568",
                     identity_model({{1}}).finish());
}

TEST_CASE("a board never falls back to the CPU without a word") {
  ModelInfo model;
  model.soc = "rk3588";
  model.npu_design = "RKNPU v2";
  Host host;
  CHECK(choose_target(host, model).value().backend == BackendKind::kEmulator);
  host.machine.soc = find_soc("rk3588");
  CHECK(choose_target(host, model).value().backend == BackendKind::kNpu);
  host.backend = "Emulator";
  CHECK(choose_target(host, model).value().backend == BackendKind::kEmulator);
  host.backend = "";
  host.machine.soc = find_soc("rk3566");
  CHECK(choose_target(host, model).status().code() == RKNN_ERR_TARGET_PLATFORM_UNMATCH);

  model.toolkit = kEmulatorOnlyToolkit;
  LogCapture log;
  CHECK(choose_target(host, model).value().soc->name == "RK3588");
  CHECK(log.take_lines().size() == 1);
}

}  // namespace outcrop::test
