#include <cmath>
#include <functional>
#include <numeric>

#include "support/client.h"
#include "support/emulation.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;
using Json = nlohmann::json;

Floats counting(int64_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

// One node on an input of 1, 2, 3, ... Its further operands are integer constants.
ModelWriter one_node(const std::string& op, const Shape& input, const Shape& output,
                     const Json& attributes = {},
                     const std::vector<std::vector<double>>& constants = {}) {
  ModelWriter writer;
  std::vector<int32_t> operands = {writer.input({input})};
  for (const std::vector<double>& values : constants) {
    operands.push_back(writer.integers(values));
  }
  writer.output(writer.node(op, operands, {{output}}, attributes));
  return writer;
}

void check_result(const ModelWriter& writer, const Floats& expected) {
  const Client client(writer);
  const Floats actual = client.run({counting(client.attr(RKNN_QUERY_INPUT_ATTR).n_elems)});
  CHECK_THAT(actual, Catch::Approx(expected).epsilon(1e-3).margin(1e-4));
}

// Compares the tuned and the plain form with `expected`, which is a function of the real inputs.
void check_both_forms(const ModelWriter& writer, const std::vector<Floats>& inputs,
                      const Floats& expected, double tolerance) {
  for (const auto tuning : {emulator::Tuning::kTuned, emulator::Tuning::kReferenceOnly}) {
    const Floats actual =
        emulate(writer.finish(), inputs, {&kernels::kScalarKernels, 2, tuning})[0];
    CHECK(largest_difference(actual, expected) <= tolerance);
  }
}

// Values that both int8 steps of 1/32 and float16 hold exactly.
Floats exact_values(Random& random, int64_t count, int64_t low, int64_t high) {
  Floats values(count);
  for (float& value : values) {
    value = static_cast<float>(random.between(32 * low, 32 * high)) / 32;
  }
  return values;
}

constexpr Encoding kFineSteps = {DataType::kInt8, 1.0F / 32, 5};
constexpr Encoding kCoarseSteps = {DataType::kInt8, 0.125F, -40};

}  // namespace

TEST_CASE("functions of one element follow their formulas") {
  using Formula = std::function<double(double)>;
  const Formula sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const Formula softplus = [](double x) { return std::log1p(std::exp(x)); };
  const std::pair<std::string, Formula> formulas[] = {
      {"Relu", [](double x) { return std::max(x, 0.0); }},
      {"LeakyRelu", [](double x) { return x < 0 ? 0.3 * x : x; }},
      {"Elu", [](double x) { return x < 0 ? 0.3 * std::expm1(x) : x; }},
      {"Erf", [](double x) { return std::erf(x); }},
      {"Exp", [](double x) { return std::exp(x); }},
      {"Tanh", [](double x) { return std::tanh(x); }},
      {"Sigmoid", sigmoid},
      {"Softplus", softplus},
      {"HardSigmoid", [](double x) { return std::clamp(0.3 * x + 0.5, 0.0, 1.0); }},
      {"exHardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"exSwish", [&](double x) { return x * sigmoid(x); }},
      {"exMish", [&](double x) { return x * std::tanh(softplus(x)); }},
  };
  const bool is_int8 = GENERATE(false, true);
  Random random(1);
  const Floats input = exact_values(random, 20000, -3, 3);
  for (const auto& [op, formula] : formulas) {
    CAPTURE(op, is_int8);
    ModelWriter writer;
    const int x = writer.input({{1, 4, 50, 100}, is_int8 ? kFineSteps : kFloat16});
    writer.output(writer.node(op, {x}, {{{1, 4, 50, 100}, is_int8 ? kCoarseSteps : kFloat16}},
                              {{"alpha", 0.3}}));
    Floats expected(input.size());
    std::transform(input.begin(), input.end(), expected.begin(), formula);
    check_both_forms(writer, {input}, expected, is_int8 ? 0.063 : 0.008);
  }
}

TEST_CASE("functions of two elements broadcast, with a constant on either side") {
  const std::pair<std::string, std::function<float(float, float)>> formulas[] = {
      {"Add", std::plus<>()},
      {"Sub", std::minus<>()},
      {"Mul", std::multiplies<>()},
      {"Div", std::divides<>()},
      {"Pow", [](float x, float y) { return std::pow(x, y); }},
      {"SubRelu", [](float x, float y) { return std::max(x - y, 0.0F); }},
  };
  const Shape shape = {2, 3, 4, 5};
  const Shape other =
      GENERATE(Shape{2, 3, 4, 5}, Shape{1}, Shape{3, 1, 1}, Shape{5}, Shape{2, 1, 4, 1});
  const bool is_constant = GENERATE(false, true);
  const bool comes_first = GENERATE(false, true);
  const bool is_int8 = GENERATE(false, true);
  Random random(2);
  const Floats x = exact_values(random, element_count(shape), 1, 2);
  const Floats y = exact_values(random, element_count(other), 1, 2);
  const Strides strides = broadcast_strides(other, strides_of(other, Layout::kRowMajor), shape);
  for (const auto& [op, formula] : formulas) {
    CAPTURE(op, other, is_constant, comes_first, is_int8);
    const Encoding stored = is_int8 ? kFineSteps : kFloat16;
    ModelWriter writer;
    std::vector<int32_t> operands = {writer.input({shape, stored}), 0};
    operands[1] = is_constant ? writer.constant({other, kRealValues}, {y.begin(), y.end()})
                              : writer.input({other, stored});
    std::swap(operands[0], operands[comes_first ? 1 : 0]);
    writer.output(writer.node(op, operands, {{shape, is_int8 ? kCoarseSteps : kFloat16}}));
    Floats expected;
    for (int64_t i = 0; i < element_count(shape); ++i) {
      const float b = y[i / 60 * strides[0] + i / 20 % 3 * strides[1] + i / 5 % 4 * strides[2] +
                        i % 5 * strides[3]];
      expected.push_back(comes_first ? formula(b, x[i]) : formula(x[i], b));
    }
    check_both_forms(writer, is_constant ? std::vector<Floats>{x} : std::vector{x, y}, expected,
                     is_int8 ? 0.063 : 0.002);
  }
}

TEST_CASE("batch normalisation works on images and on other ranks") {
  const Shape shape = GENERATE(Shape{1, 2, 1, 2}, Shape{1, 2, 2});
  ModelWriter writer;
  const auto pair = [&](double a, double b) { return writer.constant({{2}, kRealValues}, {a, b}); };
  const int x = writer.input({shape});
  writer.output(writer.node("BatchNormalizationRelu",
                            {x, pair(2, -1), pair(1, 0.25), pair(1, 3), pair(4, 1)}, {{shape}},
                            {{"epsilon", 0.0}}));
  check_result(writer, {1, 2, 0.25, 0});
}

// The expected values of pooling and resizing are the examples of ONNX's operator documentation.
TEST_CASE("pooling") {
  const Json padded = {{"kernel_shape", {5, 5}}, {"pads", {2, 2, 2, 2}}};
  check_result(one_node("MaxPool", {1, 1, 5, 5}, {1, 1, 5, 5}, padded),
               {13, 14, 15, 15, 15, 18, 19, 20, 20, 20, 23, 24, 25,
                25, 25, 23, 24, 25, 25, 25, 23, 24, 25, 25, 25});
  check_result(one_node("MaxPool", {1, 1, 4, 4}, {1, 1, 2, 2},
                        {{"kernel_shape", {2, 2}}, {"dilations", {2, 2}}}),
               {11, 12, 15, 16});
  Json ceiled = {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}, {"ceil_mode", 1}};
  check_result(one_node("AveragePool", {1, 1, 4, 4}, {1, 1, 2, 2}, ceiled), {6, 7.5, 12, 13.5});
  check_result(
      one_node("AveragePool", {1, 1, 1, 2}, {1, 1, 1, 2},
               {{"kernel_shape", {1, 3}}, {"pads", {0, 1, 0, 1}}, {"count_include_pad", 1}}),
      {1, 1});
}

TEST_CASE("resizing") {
  const Shape from = {1, 1, 2, 2};
  check_result(one_node("Resize", from, {1, 1, 4, 6}, {{"mode", "nearest"}}),
               {1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 3, 3, 3, 4, 4, 4});
  check_result(one_node("Resize", from, {1, 1, 4, 4}, {{"mode", "linear"}}),
               {1, 1.25, 1.75, 2, 1.5, 1.75, 2.25, 2.5, 2.5, 2.75, 3.25, 3.5, 3, 3.25, 3.75, 4});
  check_result(one_node("Resize", from, {1, 1, 2, 4},
                        {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}}),
               {1, 1.3333, 1.6667, 2, 3, 3.3333, 3.6667, 4});
}

TEST_CASE("moving elements keeps the logical order, whatever the layout") {
  const Shape image = {1, 2, 2, 3};
  check_result(one_node("Reshape", image, {1, 3, 2, 2}), counting(12));
  check_result(one_node("Transpose", image, {1, 2, 3, 2}, {{"perm", {0, 2, 3, 1}}}),
               {1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12});
  check_result(one_node("Transpose", image, {3, 2, 2, 1}), {1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12});
  check_result(one_node("Expand", {2, 1}, {2, 2, 2}), {1, 1, 2, 2, 1, 1, 2, 2});
  check_result(
      one_node("Slice", image, {1, 1, 2, 2}, {}, {{1, -1}, {1e18, -1e18}, {1, -1}, {1, -2}}),
      {9, 7, 12, 10});
  check_result(one_node("Pad", {1, 3}, {2, 4}, {}, {{1, 0, 0, 1}}), {0, 0, 0, 0, 1, 2, 3, 0});
  check_result(one_node("Pad", {3}, {7}, {{"mode", "reflect"}}, {{2, 2}}), {3, 2, 1, 2, 3, 2, 1});
}

TEST_CASE("splitting and concatenating convert between scales") {
  ModelWriter writer;
  const int x = writer.input({{1, 3, 1, 2}, {DataType::kInt8, 0.5F, -3}});
  const int first = writer.node(
      "Split", {x}, {{{1, 1, 1, 2}, kFineSteps}, {{1, 2, 1, 2}, kFloat16}}, {{"axis", 1}});
  writer.output(
      writer.node("Concat", {first + 1, first}, {{{1, 3, 1, 2}, kCoarseSteps}}, {{"axis", -3}}));
  check_result(writer, {3, 4, 5, 6, 1, 2});
}

TEST_CASE("softmax and reductions take their axes") {
  const Shape image = {1, 2, 1, 2};
  check_result(one_node("exSoftmax13", image, image, {{"axis", 1}}),
               {0.1192, 0.1192, 0.8808, 0.8808});
  check_result(one_node("exSoftmax13", image, image), {0.2689, 0.7311, 0.2689, 0.7311});
  check_result(one_node("Softmax", image, image, {{"axis", 1}}),
               {0.03206, 0.08714, 0.2369, 0.6439});
  check_result(one_node("ReduceMean", image, {1, 1, 2}, {{"axes", {1}}}), {2, 3});
  check_result(one_node("ReduceL2", image, {1, 2, 1, 1}, {{"axes", {-1, 2}}}), {2.236, 5});
}

TEST_CASE("an output may be an input, another output's twin, or the operand of a later node") {
  ModelWriter writer;
  const int x = writer.input({{1, 2, 1, 2}});
  const int sum = writer.node("Add", {x, x}, {{{1, 2, 1, 2}}});
  writer.output(sum);
  writer.output(writer.node("exDataConvert", {sum}, {{{1, 2, 1, 2}}}));
  writer.output(writer.node("Mul", {sum, x}, {{{1, 2, 1, 2}}}));
  writer.output(x);
  CHECK(emulate(writer.finish(), {counting(4)}) ==
        std::vector<Floats>{{2, 4, 6, 8}, {2, 4, 6, 8}, {2, 8, 18, 32}, {1, 2, 3, 4}});
}

TEST_CASE("shapes and attributes that do not fit are refused, and named") {
  const Shape image = {1, 2, 2, 3};
  const auto check = [](int code, const std::string& cause, const ModelWriter& writer) {
    check_init_refusal(code, cause, writer.finish());
  };
  for (const char* op : {"Relu", "Reshape", "Transpose", "Concat", "Split", "Expand", "Softmax"}) {
    check(RKNN_ERR_MODEL_INVALID, std::string(op) + "): with its attributes, [1, 2, 2, 3] cannot",
          one_node(op, image, {1, 2, 2, 4}));
  }
  check(RKNN_ERR_MODEL_INVALID, "no axis 4", one_node("Concat", image, image, {{"axis", 4}}));
  check(RKNN_ERR_MODEL_INVALID, "needs 2 operands", one_node("Add", image, image));
  check(RKNN_ERR_MODEL_INVALID, "window",
        one_node("MaxPool", image, {1, 2, 9, 9}, {{"kernel_shape", {2, 2}}}));
  check(RKNN_ERR_MODEL_INVALID, "Resize): with its attributes",
        one_node("Resize", image, image, {{"axes", {2, 2, 2, 2, 2}}}));
  check(RKNN_ERR_FAIL, "'quintic'", one_node("Resize", image, image, {{"mode", "quintic"}}));
}

TEST_CASE("a transposed convolution with millions of phases is refused before they are made") {
  ConvolutionSpec spec;
  spec.op = "ConvTranspose";
  spec.window = {{1, 1500, 1, 0}, {1, 1500, 1, 0}};
  spec.weights = {1};
  spec.bias = {0};
  ModelWriter writer;
  writer.output(writer.convolution(writer.input({{1, 1, 2, 2}}), spec, {{1, 1, 1501, 1501}}));
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "RKNN_MAX_MEMORY", writer.finish());
}

}  // namespace outcrop::test
