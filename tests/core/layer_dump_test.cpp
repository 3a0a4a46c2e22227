#include "support/custom_ops.h"

namespace outcrop::test {

TEST_CASE("log level 5 dumps each layer, under a name that stays in the folder") {
  const bool keeps_types = GENERATE(false, true);
  const TemporaryFolder folder;
  const LogCapture log;
  const ScopedVariable level("RKNN_LOG_LEVEL", "5");
  const ScopedVariable place("RKNN_DUMP_DIR", folder.path());
  const ScopedVariable quantized("RKNN_DUMP_QUANT", keeps_types ? "1" : "0");
  ModelWriter writer = chain_of({"Neg", "Relu"}, {{1, 2, 1, 2}, {DataType::kInt8, 0.5F, 0}});
  writer.tensors[1].name = "x";
  writer.tensors[2].name = "../negated";
  writer.tensors[3].name = "y";
  CHECK(Client(writer).run({{1, -2, 3, -4}}) == Values{0, 2, 0, 4});

  const std::vector<std::filesystem::path> files = folder.files();
  REQUIRE(files.size() == 3);
  CHECK(files[0].filename() == "000_InputOperator_x.npy");
  CHECK(files[1].filename() == "001_Neg_.._negated.npy");
  const std::vector<uint8_t> bytes = read_bytes(files[1]);
  const DataType type = keeps_types ? DataType::kInt8 : DataType::kFloat32;
  CHECK_THAT(std::string(bytes.begin(), bytes.end()),
             Catch::Contains(keeps_types ? "|i1" : "<f4") && Catch::Contains("(1,2,1,2,)"));
  CHECK(load_element(type, &*(bytes.end() - 4 * size_of(type)), 1) == (keeps_types ? 4 : 2));
}

}  // namespace outcrop::test
