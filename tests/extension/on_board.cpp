// The extension API on a board. These run with the virtual NPU preloaded.
#include "support/corpus_models.h"

namespace outcrop::test {

TEST_CASE("needs 1, 2 and 4: on a board the NPU comes first, and the CPU takes the rest",
          "[.board]") {
  const rknn_ext_device_info best =
      ext::devices({sizeof(rknn_ext_device_filter), RKNN_EXT_DEVICE_NPU, 0, {}}).at(0);
  CHECK(fmt::format("{} {} {}", best.name, best.version, best.cores) == "npu 0.9.8 3");
  const ext::Model model = corpus_model(kWithCpuNodes);
  const ext::Compilation compilation(model);
  CHECK(std::string(compilation.describe().devices) == "npu,emulator");
  CHECK(compilation.placement().front().device == "npu");

  rknn_ext_compile_options options = on_devices("simulator,emulator");
  const Values expected = run_on_noise(ext::Instance(ext::Compilation(model, options)));
  options.devices = nullptr;
  for (const auto preference :
       {RKNN_EXT_PREFER_LATENCY, RKNN_EXT_PREFER_THROUGHPUT, RKNN_EXT_PREFER_LOW_POWER}) {
    options.preference = preference;
    CHECK(run_on_noise(ext::Instance(ext::Compilation(model, options))) == expected);
  }
  CHECK(ext::Pool(ext::Instance(compilation).get()).size() == 3);
}

TEST_CASE("needs 27 and 30: the NPU works in tensors made for their roles, and in a link",
          "[.board]") {
  const ext::Model model = corpus_model("multi_input_rk3588");
  const auto through = [&](const char* devices) {
    const ext::Instance network(ext::Compilation(model, on_devices(devices)));
    const ext::Instance negation(
        ext::Compilation(one_node("Neg", network.output().describe()), on_devices("emulator")));
    const ext::Pipeline pipeline({network, negation}, {{network.output(), negation.input()}});
    Random random(1);
    for (uint32_t index = 0; index < model.describe().n_inputs; ++index) {
      const ext::Tensor picture = ext::bind_new(network.input(index), RKNN_TENSOR_UINT8);
      picture.write(random.reals(element_count(picture.describe().shape), 0, UINT8_MAX));
    }
    const ext::Tensor result = ext::bind_new(negation.output());
    pipeline.run();
    return std::pair(result.read(), network.timing().copied_bytes);
  };
  const auto [values, copied] = through("npu");
  CHECK(copied == 0);
  CHECK(values == through("simulator").first);
}

}  // namespace outcrop::test
