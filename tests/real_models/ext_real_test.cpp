// The extension API on files from the vendor's toolkit.
#include "support/corpus_models.h"

namespace outcrop::test {

TEST_CASE("needs 4 to 6: a network with CPU nodes on the simulator", "[.real]") {
  const ext::Model model = corpus_model(kWithCpuNodes);
  rknn_ext_compile_options options = on_devices("simulator");
  options.allows_cpu_fallback = 1;
  const ext::Compilation compilation(model, options);
  std::vector<ext::Placement> on_cpu;
  for (const ext::Placement& node : compilation.placement()) {
    CHECK(node.device == (node.reason.empty() ? "simulator" : "emulator"));
    if (node.device == "emulator") {
      on_cpu.push_back(node);
    }
  }
  REQUIRE(!on_cpu.empty());
  CHECK(on_cpu.size() * 2 < compilation.placement().size());
  CHECK(!model.runs_on("simulator"));
  CHECK(model.runs_on("emulator"));

  const Client by_environment = [&] {
    const ScopedVariable backend("RKNN_BACKEND", "simulator");
    return Client(read_bytes(test_data() / "corpus" / kWithCpuNodes / "model.rknn"));
  }();
  rknn_context original = by_environment;
  rknn_context copy = 0;
  REQUIRE(rknn_dup_context(&original, &copy) == RKNN_SUCC);
  CHECK(run_on_noise(ext::Instance(compilation)) == run_on_noise(ext::Instance(copy)));

  options.allows_cpu_fallback = 0;
  for (const ext::Placement& node : on_cpu) {
    check_throws(RKNN_ERR_FAIL, fmt::format("node '{}' ({})", node.name, node.op),
                 [&] { ext::Compilation(model, options); });
  }
}

TEST_CASE("a dynamic file's schema marks what its sets differ in, and tensors choose one",
          "[.real]") {
  const ext::Model model = corpus_model("dynamic_scrfd_fp16_rk3566");
  CHECK(model.inputs().at(0).shape == ext::Shape{1, 3, RKNN_EXT_FREE, RKNN_EXT_FREE});
  const ext::Instance instance(model);
  ext::bind(instance.input(), ext::Tensor(ext::Value({1, 3, 120, 120})));
  CHECK(run_on_noise(instance) ==
        run_on_noise(ext::Instance(corpus_model("scrfd_500m_120_fp16_rk3566"))));
  ext::bind(instance.input(), ext::Tensor(ext::Value({1, 3, 64, 64})));
  check_throws(RKNN_ERR_FAIL, "[1, 3, 240, 240]; [1, 3, 120, 120]", [&] { instance.run(); });
}

TEST_CASE("a saved compilation of a vendor's file gives its results", "[.real]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/saved";
  const ext::Compilation original(
      corpus_model(GENERATE("lprnet_rk3588", "scrfd_500m_120_fp16_rk3566")));
  original.save(path);
  const ext::Compilation loaded{ext::Model(path)};
  CHECK(loaded.describe().was_stored == 1);
  CHECK(run_on_noise(ext::Instance(loaded)) == run_on_noise(ext::Instance(original)));
}

}  // namespace outcrop::test
