#include "support/zero_copy.h"

#include "support/random.h"

namespace outcrop::test {
namespace {

constexpr Encoding kSteps = {DataType::kInt8, 0.5F, -100};

ModelWriter on_soc(ModelWriter writer, const std::string& soc, const std::string& design) {
  writer.soc = soc;
  writer.npu_design = design;
  return writer;
}

// Where a program finds an element, from the attribute's dims alone.
int64_t position_in(const rknn_tensor_attr& attr, int64_t n, int64_t c, int64_t pixel) {
  const Shape dims(attr.dims, attr.dims + attr.n_dims);
  switch (attr.fmt) {
    case RKNN_TENSOR_NHWC: return (n * dims[1] * dims[2] + pixel) * dims[3] + c;
    case RKNN_TENSOR_NC1HWC2:
      return ((n * dims[1] + c / dims[4]) * dims[2] * dims[3] + pixel) * dims[4] + c % dims[4];
    default: return (n * dims[1] + c) * dims[2] * dims[3] + pixel;
  }
}

}  // namespace

TEST_CASE("an output arrives in each layout and type where its attribute says") {
  const Shape shape =
      GENERATE(Shape{1, 1, 3, 5}, Shape{2, 20, 13, 13}, Shape{1, 37, 1, 1}, Shape{1, 16, 40, 44});
  const rknn_query_cmd query = GENERATE(RKNN_QUERY_OUTPUT_ATTR, RKNN_QUERY_NATIVE_OUTPUT_ATTR,
                                        RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR);
  const DataType type = GENERATE(DataType::kInt8, DataType::kFloat16, DataType::kFloat32);
  CAPTURE(shape, query, type);
  const Client client(identity_model({shape, kSteps}));
  rknn_tensor_attr attr = client.attr(query);
  attr.type = static_cast<rknn_tensor_type>(type);
  const Memory memory(client, attr.n_elems * size_of(type));
  bind(client, memory, attr);
  const std::vector<float> expected = client.run({Random(6).reals(element_count(shape), -10, 100)});

  const int64_t pixels = shape[2] * shape[3];
  std::vector<float> actual;
  for (int64_t i = 0; i < element_count(shape); ++i) {
    const int64_t position =
        position_in(attr, i / pixels / shape[1], i / pixels % shape[1], i % pixels);
    const double value = load_element(type, memory.data(), position);
    actual.push_back(static_cast<float>(is_float(type) ? value : (value - attr.zp) * attr.scale));
  }
  CHECK((actual == expected));
}

TEST_CASE("pictures of any width give the same result in both flows") {
  const int64_t width = GENERATE(1, 15, 16, 94);
  const int64_t channels = GENERATE(1, 3, 4, 5);
  const Encoding stored = GENERATE(kSteps, kFloat16);
  const uint32_t rows_apart = GENERATE(0, 5);
  CAPTURE(width, channels, stored.type, rows_apart);
  ModelWriter writer =
      identity_model({{1, channels, 3, width}, stored}, {1, 2, 3, 4, 5}, {4, 3, 5, 6, 7});
  writer.batch_size = 2;
  std::vector<uint8_t> pixels = Random(7).bytes(6 * width * channels);
  const Client general(writer);
  rknn_input input = input_of(pixels, RKNN_TENSOR_UINT8);
  REQUIRE(rknn_inputs_set(general, 1, &input) == RKNN_SUCC);

  const Client client(writer);
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  attr.type = RKNN_TENSOR_UINT8;
  attr.h_stride = rows_apart;
  const int64_t sample_rows = std::max<int64_t>(rows_apart, 3);
  const Memory memory(client, 2 * sample_rows * attr.w_stride * channels);
  bind(client, memory, attr);
  for (int64_t row = 0; row < 6; ++row) {
    std::memcpy(memory.data() + (row / 3 * sample_rows + row % 3) * attr.w_stride * channels,
                &pixels[row * width * channels], width * channels);
  }
  CHECK(client.run({}) == general.run({}));
}

TEST_CASE("one model's native output is another's pass_through input") {
  const ModelWriter writer = identity_model({{1, 20, 3, 5}, kSteps});
  const Client first(writer);
  const Client second(writer);
  const rknn_tensor_attr output = first.attr(RKNN_QUERY_NATIVE_OUTPUT_ATTR);
  rknn_tensor_attr input = second.attr(RKNN_QUERY_NATIVE_INPUT_ATTR);
  CHECK(Shape(output.dims, output.dims + output.n_dims) == Shape{1, 2, 1, 16, 16});
  const Memory between(first, output.size_with_stride);
  bind(first, between, output);
  check_refusal(RKNN_ERR_FAIL, "pass_through",
                [&] { return rknn_set_io_mem(second, between, &input); });
  input.pass_through = 1;
  bind(second, between, input);
  const std::vector<float> expected = first.run({Random(8).reals(300, 0, 50)});
  CHECK(second.run({}) == expected);
}

TEST_CASE("each run reads the memory that was bound last, unless an input was set since") {
  const Client client(echo_model());
  const Memory first(client, 4);
  const Memory second(client, 8);
  const rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  bind(client, first, attr);
  first.data()[0] = 1;
  CHECK(client.run({}).front() == 1);
  second->offset = 4;
  second.data()[0] = 2;
  bind(client, second, attr);
  CHECK(client.run({}).front() == 2);
  CHECK(client.run({{3, 3, 3, 3}}).front() == 3);
}

TEST_CASE("a binding that does not fit is refused, and the earlier one stays") {
  const Client client(identity_model({{1, 3, 2, 10}, kSteps}));
  const rknn_tensor_attr input = client.attr(RKNN_QUERY_NATIVE_INPUT_ATTR);
  const rknn_tensor_attr output = client.attr(RKNN_QUERY_NATIVE_OUTPUT_ATTR);
  const Memory memory(client, input.size_with_stride);
  const Memory dense(client, input.size);
  bind(client, memory, input);
  const auto check = [&](const std::string& cause, rknn_tensor_mem* bound, rknn_tensor_attr attr,
                         const std::function<void(rknn_tensor_attr&)>& edit) {
    edit(attr);
    check_refusal(RKNN_ERR_FAIL, cause, [&] { return rknn_set_io_mem(client, bound, &attr); });
  };
  check("has 60 bytes, but int8 in that layout needs 96", dense, input, [](auto&) {});
  check("needs 384", memory, input, [](auto& attr) { attr.type = RKNN_TENSOR_FLOAT32; });
  check("w_stride 9", memory, input, [](auto& attr) { attr.w_stride = 9; });
  check("w_stride 1073741824", memory, input, [](auto& attr) { attr.w_stride = 1U << 30; });
  check("named 'xensor1'", memory, input, [](auto& attr) { attr.name[0] = 'x'; });
  check("needs 320", memory, output, [](auto&) {});
  check("type 3", memory, output, [](auto& attr) { attr.type = RKNN_TENSOR_UINT8; });
  check_refusal(RKNN_ERR_PARAM_INVALID, "NULL",
                [&] { return rknn_set_io_mem(client, memory, nullptr); });
  memory.data()[0] = -90;
  CHECK(client.run({}).front() == 5);
}

TEST_CASE("RK3566 pads the channels of an NHWC output, but not as float32") {
  const Client client(on_soc(identity_model({{1, 10, 1, 2}, kSteps}), "rk3566", "RKNPU lite"));
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR);
  CHECK(attr.dims[3] == 16);
  const Memory padded(client, attr.size_with_stride);
  bind(client, padded, attr);
  std::vector<float> values(20);
  values[1] = 7;  // Channel 0 of the second pixel.
  client.run({values});
  CHECK(padded.data()[16] == -86);

  attr.type = RKNN_TENSOR_FLOAT32;
  const Memory dense(client, 20 * sizeof(float));
  bind(client, dense, attr);
  run(client);
  CHECK(dense.data<float>()[10] == 7);
}

TEST_CASE("RV1106 answers natively, shows its model, and has no float32 output") {
  const ModelWriter writer = on_soc(identity_model({{1, 20, 2, 2}, kSteps}), "rv1106", "RKNPU t3");
  const Client client(writer);
  CHECK(client.attr(RKNN_QUERY_INPUT_ATTR).fmt == RKNN_TENSOR_NC1HWC2);
  const auto model = client.query<rknn_tensor_mem>(RKNN_QUERY_DEVICE_MEM_INFO);
  const auto* bytes = static_cast<const uint8_t*>(model.virt_addr);
  CHECK((std::vector(bytes, bytes + model.size) == writer.finish()));
  CHECK(model.fd >= 0);

  rknn_tensor_attr attr = client.attr(RKNN_QUERY_OUTPUT_ATTR);
  attr.type = RKNN_TENSOR_FLOAT32;
  const Memory memory(client, 1000);
  check_refusal(RKNN_ERR_FAIL, "on RV1106", [&] { return rknn_set_io_mem(client, memory, &attr); });
  check_refusal(RKNN_ERR_CTX_INVALID, "no live context",
                [&] { return rknn_mem_sync(0, memory, RKNN_MEMORY_SYNC_TO_DEVICE); });
}

}  // namespace outcrop::test
