#include <catch2/catch.hpp>

#include "base/file.h"
#include "kernels/dispatch.h"
#include "model/model_file.h"
#include "support/emulation.h"
#include "support/random.h"
#include "support/surroundings.h"

namespace outcrop::test {

TEST_CASE("real networks give the same bits from all kernels and thread counts", "[.real]") {
  const std::string name = GENERATE("lprnet_rk3588", "retinaface_320_rk3576",
                                    "scrfd_500m_120_fp16_rk3566", "yolox_armour_int8_rk3588");
  const std::filesystem::path path = test_data() / "corpus" / name / "model.rknn";
  const ModelFile file = read_model_file(read_file(path).value()).value();
  const std::vector<float> input =
      Random(5).reals(file.graph.tensors[file.graph.inputs[0].tensor].count(), 0, 255);
  const std::vector<uint8_t> model = read_bytes(path);
  const auto expected = emulate(model, {input});
  for (const kernels::Kernels* kernels : kernels::kernels_for_this_cpu()) {
    CAPTURE(name, kernels->name);
    CHECK((emulate(model, {input}, {kernels, 3}) == expected));
  }
}

}  // namespace outcrop::test
