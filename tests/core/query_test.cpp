#include <cstring>

#include "support/client.h"

namespace outcrop::test {

TEST_CASE("attributes describe an input as NHWC and an output as NCHW") {
  const Client client(identity_model({{1, 3, 24, 94}, {DataType::kInt8, 0.5F, -3}}));
  const rknn_tensor_attr input = client.attr(RKNN_QUERY_INPUT_ATTR);
  CHECK(Shape(input.dims, input.dims + 5) == Shape{1, 24, 94, 3, 0});
  CHECK(std::string(input.name) == "tensor1");
  CHECK(input.fmt == RKNN_TENSOR_NHWC);
  CHECK(input.type == RKNN_TENSOR_INT8);
  CHECK(input.scale == 0.5F);
  CHECK(input.zp == -3);
  CHECK(input.size == 6768);
  CHECK(input.w_stride == 96);
  CHECK(input.size_with_stride == 6912);
  const rknn_tensor_attr output = client.attr(RKNN_QUERY_OUTPUT_ATTR);
  CHECK(Shape(output.dims, output.dims + output.n_dims) == Shape{1, 3, 24, 94});
  CHECK(output.fmt == RKNN_TENSOR_NCHW);
}

TEST_CASE("long texts are cut to their fields") {
  ModelWriter writer = identity_model({{1}});
  writer.tensors[1].name = std::string(300, 'n');
  writer.custom_string = std::string(2000, 'c');
  const Client client(writer);
  CHECK(std::string(client.attr(RKNN_QUERY_INPUT_ATTR).name) == std::string(255, 'n'));
  CHECK(std::string(client.query<rknn_custom_string>(RKNN_QUERY_CUSTOM_STRING).string) ==
        std::string(1023, 'c'));
}

TEST_CASE("the attribute struct of 1.2.0 is filled without its missing field") {
  const Client client(identity_model({{7}}));
  rknn_tensor_attr attr{};
  attr.h_stride = 99;
  REQUIRE(rknn_query(client, RKNN_QUERY_INPUT_ATTR, &attr, 372) == RKNN_SUCC);
  CHECK(attr.n_elems == 7);
  CHECK(attr.h_stride == 99);
}

TEST_CASE("both versions start with three numbers") {
  const auto version =
      Client(identity_model({{1}})).query<rknn_sdk_version>(RKNN_QUERY_SDK_VERSION);
  CHECK_THAT(version.api_version, Catch::StartsWith("2.5.0 ("));
  CHECK_THAT(version.drv_version, Catch::StartsWith("0.0.0 ("));
}

TEST_CASE("the layer report needs its flag and a run") {
  const uint32_t flags = GENERATE(0, RKNN_FLAG_COLLECT_PERF_MASK);
  ModelWriter writer = identity_model({{1, 5}});
  writer.nodes[0].name = "two words";
  const Client client(writer, flags);
  CHECK(client.query<rknn_perf_detail>(RKNN_QUERY_PERF_DETAIL).data_len == 0);
  client.run({});
  CHECK(client.query<rknn_perf_run>(RKNN_QUERY_PERF_RUN).run_duration > 0);
  const auto detail = client.query<rknn_perf_detail>(RKNN_QUERY_PERF_DETAIL);
  REQUIRE(std::strlen(detail.perf_data) == detail.data_len);
  if (flags == 0) {
    CHECK(detail.data_len == 0);
  } else {
    CHECK_THAT(
        detail.perf_data,
        Catch::Matches(R"([^]*\n1 +exDataConvert +FLOAT16 +CPU +\(1,5\) .* two_words\n[^]*)"));
  }
}

TEST_CASE("a bad query gets the vendor's code") {
  const Client client(identity_model({{1}}));
  rknn_tensor_attr attr{};
  const auto check = [&](int code, const std::string& cause, int query, void* info, uint32_t size) {
    check_refusal(code, cause, [&] {
      return rknn_query(client, static_cast<rknn_query_cmd>(query), info, size);
    });
  };
  check(RKNN_ERR_PARAM_INVALID, "NULL", RKNN_QUERY_IN_OUT_NUM, nullptr, 8);
  check(RKNN_ERR_PARAM_INVALID, "has 8 bytes", RKNN_QUERY_IN_OUT_NUM, &attr, 7);
  check(RKNN_ERR_PARAM_INVALID, "has 376 bytes", RKNN_QUERY_INPUT_ATTR, &attr, 375);
  check(RKNN_ERR_PARAM_INVALID, "18 is no", RKNN_QUERY_CMD_MAX, &attr, sizeof(attr));
  check(RKNN_ERR_FAIL, "not available on RK3588", RKNN_QUERY_DEVICE_MEM_INFO, &attr, sizeof(attr));
  attr.index = 1;
  check(RKNN_ERR_PARAM_INVALID, "`index` is 1", RKNN_QUERY_OUTPUT_ATTR, &attr, sizeof(attr));
}

TEST_CASE("probing a static model for shapes fails quietly") {
  const Client client(identity_model({{1}}));
  rknn_tensor_attr attr{};
  LogCapture log;
  CHECK(rknn_query(client, RKNN_QUERY_INPUT_DYNAMIC_RANGE, &attr, sizeof(attr)) == -6);
  CHECK(rknn_query(client, RKNN_QUERY_CURRENT_INPUT_ATTR, &attr, sizeof(attr)) == -6);
  CHECK(rknn_query(client, RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR, &attr, sizeof(attr)) == -7);
  CHECK(log.take_lines().empty());
}

}  // namespace outcrop::test
