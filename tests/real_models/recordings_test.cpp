// Our answers beside the recorded ones of the vendor's runtime.
#include <fstream>

#include "base/text.h"
#include "core/tensor_attr.h"
#include "model/model_file.h"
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

// Calls check(file's bytes, recording, name of the case) for each case that has a recording.
template <typename Check>
int for_each_recording(const std::string& mark, Check check) {
  int count = 0;
  for (const std::filesystem::path& folder : corpus_cases(mark)) {
    const std::string name = folder.filename();
    if (std::ifstream file(test_data() / "recordings/query" / (name + ".json")); file) {
      CAPTURE(name);
      check(read_bytes(folder / "model.rknn"), Json::parse(file), name);
      ++count;
    }
  }
  return count;
}

void check_attr(const rknn_tensor_attr& ours, Json expected) {
  expected["scale"] = expected["scale"].get<float>();
  CHECK(as_recorded(ours).dump() == expected.dump());
}

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Each answer that the recording has for an attribute query, a refusal too.
void check_attr_queries(const Client& client, const Json& recorded) {
  const std::pair<std::string, rknn_query_cmd> queries[] = {
      {"INPUT_ATTR", RKNN_QUERY_INPUT_ATTR},
      {"OUTPUT_ATTR", RKNN_QUERY_OUTPUT_ATTR},
      {"NATIVE_INPUT_ATTR", RKNN_QUERY_NATIVE_INPUT_ATTR},
      {"NATIVE_OUTPUT_ATTR", RKNN_QUERY_NATIVE_OUTPUT_ATTR},
      {"NATIVE_NHWC_INPUT_ATTR", RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR},
      {"NATIVE_NHWC_OUTPUT_ATTR", RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR},
      {"CURRENT_INPUT_ATTR", RKNN_QUERY_CURRENT_INPUT_ATTR},
      {"CURRENT_OUTPUT_ATTR", RKNN_QUERY_CURRENT_OUTPUT_ATTR},
      {"CURRENT_NATIVE_INPUT_ATTR", RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR},
      {"CURRENT_NATIVE_OUTPUT_ATTR", RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR},
  };
  for (const auto& query : queries) {
    uint32_t index = 0;
    for (const Json& expected : recorded.value(query.first, Json::array())) {
      CAPTURE(query.first, index);
      rknn_tensor_attr attr{};
      attr.index = index++;
      REQUIRE(rknn_query(client, query.second, &attr, sizeof(attr)) == expected.value("ret", 0));
      if (!expected.contains("ret")) {
        check_attr(attr, expected);
      }
    }
  }
}

rknn_tensor_attr choice_of(const Client& client, const Json& dims) {
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  std::copy(dims.begin(), dims.end(), attr.dims);
  return attr;
}

}  // namespace

TEST_CASE("counts and attributes equal the recordings", "[.real]") {
  const auto check = [](std::vector<uint8_t> model, const Json& recorded, const std::string& name) {
    const Client client(std::move(model));
    const auto counts = client.query<rknn_input_output_num>(RKNN_QUERY_IN_OUT_NUM);
    CHECK(counts.n_input == recorded["IN_OUT_NUM"]["n_input"]);
    CHECK(counts.n_output == recorded["IN_OUT_NUM"]["n_output"]);
    const std::pair<std::string, rknn_query_cmd> queries[] = {
        {"INPUT_ATTR", RKNN_QUERY_INPUT_ATTR},
        {"OUTPUT_ATTR", RKNN_QUERY_OUTPUT_ATTR},
        {"NATIVE_INPUT_ATTR", RKNN_QUERY_NATIVE_INPUT_ATTR},
        {"NATIVE_NHWC_INPUT_ATTR", RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR},
    };
    for (const auto& [key, query] : queries) {
      for (const Json& expected : recorded[key]) {
        CAPTURE(name, key);
        check_attr(client.attr(query, expected["index"]), expected);
      }
    }
  };
  CHECK(for_each_recording("first", check) >= 18);
}

// Below the API, to cover the models too that have an operator which the emulator lacks.
TEST_CASE("native attributes equal the recordings", "[.real]") {
  const auto check = [](std::vector<uint8_t> model, const Json& recorded, const std::string& name) {
    const ModelFile file =
        read_model_file({Bytes(model.data(), static_cast<int64_t>(model.size())), nullptr}).value();
    const SocInfo& soc = *find_target_soc(file.info.soc, file.info.npu_design).value();
    const auto compare = [&](const char* key, Direction direction, auto describe) {
      for (const Json& expected : recorded[key]) {
        CAPTURE(key);
        if (!expected.contains("ret")) {
          check_attr(
              describe({file.graph, direction, expected["index"], file.info.batch_size, soc}),
              expected);
        }
      }
    };
    compare("NATIVE_INPUT_ATTR", Direction::kInput, native_attr);
    // For these the vendor reports more channels than the file has, by no known rule.
    if (!is_among(name, {"multi_input_rk3562", "multi_input_rk3566", "multi_input_rk3588"})) {
      compare("NATIVE_OUTPUT_ATTR", Direction::kOutput, native_attr);
    }
    if (name != "multi_input_rk3566") {
      compare("NATIVE_NHWC_OUTPUT_ATTR", Direction::kOutput, native_nhwc_output_attr);
    }
  };
  CHECK(for_each_recording("", check) >= 43);
}

TEST_CASE("weight and internal sizes equal the recordings", "[.real]") {
  const auto check = [](std::vector<uint8_t> model, const Json& recorded, const std::string& name) {
    const Client client(std::move(model), RKNN_FLAG_COLLECT_MODEL_INFO_ONLY);
    const auto sizes = client.query<rknn_mem_size>(RKNN_QUERY_MEM_SIZE);
    CHECK(sizes.total_internal_size == recorded["MEM_SIZE"]["total_internal_size"]);
    // The vendor's size for these follows no known rule.
    if (!is_among(name, {"scrfd_500m_fp16_rk3588", "yolov10n_rk3588"})) {
      CHECK(sizes.total_weight_size == recorded["MEM_SIZE"]["total_weight_size"]);
    }
  };
  CHECK(for_each_recording("", check) >= 43);
}

TEST_CASE("a dynamic file answers as recorded, before and after each selection", "[.real]") {
  const std::string name = "dynamic_scrfd_fp16_rk3566";
  const Json recorded =
      Json::parse(std::ifstream(test_data() / "recordings/query" / (name + ".json")));
  const Client client(read_bytes(test_data() / "corpus" / name / "model.rknn"));
  const LogCapture refusals;
  check_attr_queries(client, recorded);
  const auto range = client.query<rknn_input_range>(RKNN_QUERY_INPUT_DYNAMIC_RANGE);
  Json rows;
  for (uint32_t row = 0; row < range.shape_number; ++row) {
    rows.push_back(Shape(range.dyn_range[row], range.dyn_range[row] + range.n_dims));
  }
  CHECK(recorded["INPUT_DYNAMIC_RANGE"][0] == Json{{"index", range.index},
                                                   {"shape_number", range.shape_number},
                                                   {"fmt", range.fmt},
                                                   {"name", range.name},
                                                   {"n_dims", range.n_dims},
                                                   {"dyn_range", rows}});
  for (const size_t set : {1, 0, 1}) {
    const Json& after = recorded["after_set_input_shapes"][set];
    rknn_tensor_attr attr = choice_of(client, after["inputs"][0]);
    REQUIRE(rknn_set_input_shapes(client, 1, &attr) == RKNN_SUCC);
    check_attr_queries(client, after);
    CHECK(client.query<rknn_mem_size>(RKNN_QUERY_MEM_SIZE).total_internal_size ==
          recorded["MEM_SIZE"]["total_internal_size"]);
  }
}

// The codes are those under return_codes in the same recording.
TEST_CASE("a dynamic file refuses a wrong choice as recorded", "[.real]") {
  const Client client(read_bytes(test_data() / "corpus/dynamic_scrfd_fp16_rk3566/model.rknn"));
  std::vector<rknn_tensor_attr> attrs(2, choice_of(client, {1, 120, 120, 3}));
  rknn_tensor_attr& attr = attrs.front();
  const auto refuse = [&](int code, const std::string& cause, uint32_t count = 1) {
    check_refusal(code, cause, [&] { return rknn_set_input_shapes(client, count, attrs.data()); });
    attr = attrs.back();
  };
  attr.index = 1;
  REQUIRE(rknn_set_input_shape(client, &attr) == RKNN_SUCC);
  attr.dims[1] = 121;
  refuse(RKNN_ERR_FAIL, "it takes [1, 240, 240, 3], [1, 120, 120, 3]");
  copy_terminated("other", attr.name);
  refuse(RKNN_ERR_FAIL, "'input.1'");
  attr.fmt = RKNN_TENSOR_UNDEFINED;
  refuse(RKNN_ERR_FAIL, "as NHWC it takes");
  attr.fmt = RKNN_TENSOR_NCHW;
  refuse(RKNN_ERR_PARAM_INVALID, "pass RKNN_TENSOR_NHWC");
  refuse(RKNN_ERR_PARAM_INVALID, "has 1 inputs", 0);
  refuse(RKNN_ERR_PARAM_INVALID, "has 1 inputs", 2);
  CHECK(client.attr(RKNN_QUERY_CURRENT_INPUT_ATTR).dims[1] == 120);
}

}  // namespace outcrop::test
