// Our answers beside the recorded ones of the vendor's runtime.
#include <fstream>

#include "support/client.h"

namespace outcrop::test {
namespace {

using Json = nlohmann::json;

Json as_recorded(const rknn_tensor_attr& attr) {
  return {{"index", attr.index},
          {"n_dims", attr.n_dims},
          {"dims", Shape(attr.dims, attr.dims + attr.n_dims)},
          {"name", attr.name},
          {"n_elems", attr.n_elems},
          {"size", attr.size},
          {"fmt", attr.fmt},
          {"type", attr.type},
          {"qnt_type", attr.qnt_type},
          {"fl", attr.fl},
          {"zp", attr.zp},
          {"scale", attr.scale},
          {"w_stride", attr.w_stride},
          {"size_with_stride", attr.size_with_stride},
          {"pass_through", attr.pass_through},
          {"h_stride", attr.h_stride}};
}

void check_attrs(const Client& client, rknn_query_cmd query, const Json& recorded) {
  for (Json expected : recorded) {
    expected["scale"] = expected["scale"].get<float>();
    CHECK(as_recorded(client.attr(query, expected["index"])).dump() == expected.dump());
  }
}

}  // namespace

TEST_CASE("counts and attributes equal the recordings", "[.real]") {
  int compared = 0;
  for (const std::filesystem::path& folder : corpus_cases("first")) {
    std::ifstream file(test_data() / "recordings/query" / (folder.filename().string() + ".json"));
    if (!file) {
      continue;
    }
    CAPTURE(folder.filename());
    const Json recorded = Json::parse(file);
    const Client client(read_bytes(folder / "model.rknn"));
    const auto counts = client.query<rknn_input_output_num>(RKNN_QUERY_IN_OUT_NUM);
    CHECK(counts.n_input == recorded["IN_OUT_NUM"]["n_input"]);
    CHECK(counts.n_output == recorded["IN_OUT_NUM"]["n_output"]);
    check_attrs(client, RKNN_QUERY_INPUT_ATTR, recorded["INPUT_ATTR"]);
    check_attrs(client, RKNN_QUERY_OUTPUT_ATTR, recorded["OUTPUT_ATTR"]);
    ++compared;
  }
  CHECK(compared >= 18);
}

}  // namespace outcrop::test
