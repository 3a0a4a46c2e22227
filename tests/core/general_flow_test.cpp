#include <numeric>

#include "support/client.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;

constexpr Encoding kSteps = {DataType::kInt8, 0.25F, -10};

Floats result_of(const Client& client, rknn_input input) {
  REQUIRE(rknn_inputs_set(client, 1, &input) == RKNN_SUCC);
  REQUIRE(rknn_run(client, nullptr) == RKNN_SUCC);
  return client.get();
}

// Its outputs are its two inputs, swapped.
ModelWriter swapping_model() {
  ModelWriter writer;
  const int first = writer.input({{1, 2}, kSteps});
  const int second = writer.input({{1, 3}});
  writer.output(writer.node("exDataConvert", {second}, {{{1, 3}}}));
  writer.output(writer.node("exDataConvert", {first}, {{{1, 2}, kSteps}}));
  return writer;
}

}  // namespace

TEST_CASE("every type and layout of input gives the same normalised values") {
  const Encoding stored = GENERATE(kSteps, kFloat16);
  const DataType type =
      GENERATE(DataType::kUInt8, DataType::kFloat32, DataType::kFloat16, DataType::kInt16,
               DataType::kUInt16, DataType::kInt32, DataType::kUInt32, DataType::kInt64);
  const rknn_tensor_format format = GENERATE(RKNN_TENSOR_NHWC, RKNN_TENSOR_NCHW);
  const Floats mean = {10, 20, 30};
  const Floats deviation = {2, 4, 1};
  constexpr int64_t kPixels = 35;
  const Client client(identity_model({{1, 3, 5, 7}, stored}, mean, deviation));

  Random random(4);
  std::vector<uint8_t> data(3 * kPixels * size_of(type));
  Floats expected;
  for (int64_t i = 0; i < 3 * kPixels; ++i) {
    const int64_t channel = i / kPixels;
    const auto value = static_cast<float>(random.between(5, 55));
    store_element(type, data.data(), format == RKNN_TENSOR_NCHW ? i : i % kPixels * 3 + channel,
                  value);
    expected.push_back((value - mean[channel]) / deviation[channel]);
  }
  CHECK(result_of(client, input_of(data, static_cast<rknn_tensor_type>(type), format)) == expected);
}

TEST_CASE("a tensor that is no image is normalised along its second axis") {
  const Client client(identity_model({{2, 2, 2}}, {1, 2, 0, 0}, {2, 4, 1, 1}));
  CHECK(client.run({{3, 5, 6, 10, 7, 9, 14, 18}}) == Floats{1, 2, 1, 2, 3, 4, 3, 4});
}

TEST_CASE("int8 data for an int8 input is quantised already") {
  const Client client(identity_model({{1, 1, 1, 2}, kSteps}, {100}, {50}));
  std::vector<int8_t> data = {-10, 30};
  CHECK(result_of(client, input_of(data, RKNN_TENSOR_INT8)) == Floats{0, 10});
}

TEST_CASE("pass_through takes a picture with padded rows") {
  const Client client(identity_model({{1, 3, 2, 2}, {DataType::kInt8}}, {9, 9, 9}, {9, 9, 9}));
  REQUIRE(client.attr(RKNN_QUERY_INPUT_ATTR).w_stride == 16);
  std::vector<int8_t> data(size_t{2} * 16 * 3);
  std::iota(data.begin(), data.end(), 0);
  rknn_input input = input_of(data, RKNN_TENSOR_FLOAT32, RKNN_TENSOR_NCHW);
  input.pass_through = 1;
  CHECK(result_of(client, input) == Floats{0, 3, 48, 51, 1, 4, 49, 52, 2, 5, 50, 53});
  --input.size;
  check_refusal(RKNN_ERR_PARAM_INVALID, "native form needs 96",
                [&] { return rknn_inputs_set(client, 1, &input); });
}

TEST_CASE("pass_through takes other images as NC1HWC2") {
  const Client client(identity_model({{1, 17, 1, 2}, {DataType::kInt8}}));
  std::vector<int8_t> data(size_t{2} * 4 * 16);  // Two pixels take the room of four.
  std::iota(data.begin(), data.end(), 0);
  rknn_input input = input_of(data, RKNN_TENSOR_INT8);
  input.pass_through = 1;
  const Floats result = result_of(client, input);
  CHECK(Floats(result.begin(), result.begin() + 4) == Floats{0, 16, 1, 17});
  CHECK(Floats(result.end() - 4, result.end()) == Floats{15, 31, 64, 80});
}

TEST_CASE("integer inputs keep every bit, and take no other type") {
  ModelWriter writer;
  const TensorSpec spec = {{1, 1}, {DataType::kInt64}};
  writer.output(writer.node("Reshape", {writer.input(spec)}, {spec}));
  const Client client(writer);
  std::vector<int64_t> data = {(int64_t{1} << 60) + 1};
  result_of(client, input_of(data, RKNN_TENSOR_INT64));
  int64_t result = 0;
  rknn_output output = {0, 1, 0, &result, sizeof(result)};
  REQUIRE(rknn_outputs_get(client, 1, &output, nullptr) == RKNN_SUCC);
  CHECK(result == data[0]);
  rknn_input zeroed = input_of(data, RKNN_TENSOR_FLOAT32);
  check_refusal(RKNN_ERR_PARAM_INVALID, "takes only int64",
                [&] { return rknn_inputs_set(client, 1, &zeroed); });
}

TEST_CASE("a batch runs each sample") {
  ModelWriter writer;
  writer.batch_size = 3;
  const int x = writer.input({{1, 2, 1, 2}});
  writer.output(writer.node("ReduceMean", {x}, {{{1, 2}}}, {{"axes", {2, 3}}}));
  const Client client(writer);
  CHECK(client.attr(RKNN_QUERY_INPUT_ATTR).dims[0] == 3);
  CHECK(client.run({{0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12}}) == Floats{1, 3, 5, 7, 9, 11});
}

TEST_CASE("entries go by their index, or by position if all indices are 0") {
  const Client client(swapping_model());
  Floats two = {1, 2};
  Floats three = {3, 4, 5};
  rknn_input inputs[] = {input_of(two, RKNN_TENSOR_FLOAT32), input_of(three, RKNN_TENSOR_FLOAT32)};
  if (GENERATE(false, true)) {
    inputs[1].index = 1;
    std::swap(inputs[0], inputs[1]);
  }
  REQUIRE(rknn_inputs_set(client, 2, inputs) == RKNN_SUCC);
  REQUIRE(rknn_run(client, nullptr) == RKNN_SUCC);

  rknn_output outputs[2] = {};
  outputs[0].want_float = 1;
  REQUIRE(rknn_outputs_get(client, 2, outputs, nullptr) == RKNN_SUCC);
  REQUIRE(outputs[0].size == 12);
  REQUIRE(outputs[1].size == 2);
  CHECK(outputs[1].index == 1);
  CHECK(static_cast<float*>(outputs[0].buf)[2] == 5);
  CHECK(static_cast<int8_t*>(outputs[1].buf)[1] == -2);
}

TEST_CASE("an output's buffer lasts until it is released") {
  const Client client(identity_model({{1}}));
  rknn_output first = {1, 0, 0, nullptr, 0};
  rknn_output second = first;
  client.run({{1}});
  REQUIRE(rknn_outputs_get(client, 1, &first, nullptr) == RKNN_SUCC);
  client.run({{2}});
  rknn_output_extend extend{};
  REQUIRE(rknn_outputs_get(client, 1, &second, &extend) == RKNN_SUCC);
  CHECK(*static_cast<float*>(first.buf) == 1);
  CHECK(*static_cast<float*>(second.buf) == 2);
  CHECK(extend.frame_id == 2);

  CHECK(rknn_outputs_release(client, 1, &first) == RKNN_SUCC);
  CHECK(rknn_outputs_release(client, 1, &first) == RKNN_SUCC);
  CHECK(first.buf == nullptr);
  CHECK(*static_cast<float*>(second.buf) == 2);
}

TEST_CASE("an input that was never set holds zero bytes") {
  const Client client(identity_model({{1}, kSteps}));
  CHECK(client.run({}) == Floats{2.5});
}

TEST_CASE("a refused entry names its fault, and changes no input") {
  const Client client(swapping_model());
  client.run({{1, 2}, {3, 4, 5}});
  Floats good = {7, 7};
  std::vector<uint8_t> bytes(3);
  rknn_input inputs[] = {input_of(good, RKNN_TENSOR_FLOAT32), input_of(bytes, RKNN_TENSOR_FLOAT32)};
  const auto check = [&](const std::string& cause, uint32_t count, rknn_input* array) {
    check_refusal(RKNN_ERR_PARAM_INVALID, cause,
                  [&] { return rknn_inputs_set(client, count, array); });
  };
  check("has 3 bytes, but 3 elements of float32 need 12; if the data is uint8", 2, inputs);
  check("3 inputs were passed, but the model has 2", 3, inputs);
  check("NULL", 1, nullptr);
  inputs[1].type = RKNN_TENSOR_INT4;
  check("type 10", 2, inputs);
  inputs[1].buf = nullptr;
  check("`buf` of input 1", 2, inputs);
  inputs[1].index = 2;
  check("the index 2", 2, inputs);

  rknn_output small = {1, 1, 1, bytes.data(), 2};
  check_refusal(RKNN_ERR_PARAM_INVALID, "2 elements of float32 need 8",
                [&] { return rknn_outputs_get(client, 1, &small, nullptr); });
  client.run({});
  CHECK(client.get(1) == Floats{1, 2});
}

}  // namespace outcrop::test
