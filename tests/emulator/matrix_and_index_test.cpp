#include "support/client.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;

constexpr Encoding kIntegers = {DataType::kInt64};

struct Operand {
  TensorSpec spec;
  std::vector<double> values;
};

// One node on constant operands.
ModelWriter node_on(const std::string& op, const std::vector<Operand>& operands,
                    const std::vector<TensorSpec>& results, const nlohmann::json& attributes = {}) {
  ModelWriter writer;
  std::vector<int32_t> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    inputs[i] = writer.constant(operands[i].spec, operands[i].values);
  }
  const int first = writer.node(op, inputs, results, attributes);
  for (int number = 0; number < static_cast<int>(results.size()); ++number) {
    writer.output(first + number);
  }
  return writer;
}

void check_result(const ModelWriter& writer, const Floats& expected) {
  CHECK_THAT(Client(writer).run({}), Catch::Approx(expected).epsilon(1e-3).margin(1e-3));
}

}  // namespace

TEST_CASE("matrix products") {
  const Operand two_by_two = {{{2, 2}}, {1, 2, 3, 4}};
  check_result(node_on("MatMulRelu", {{{{2, 1, 2}}, {1, 1, 3, -2}}, two_by_two}, {{{2, 1, 2}}}),
               {4, 6, 0, 0});
  const Operand left = {{{1, 2, 1, 2}}, {1, 2, 3, 4}};
  const Operand right = {{{1, 2, 1, 1}}, {10, 1}};
  check_result(node_on("exMatMul", {left, right}, {{{1, 2, 1, 1}}}), {13, 24});
  check_result(
      node_on("exMatMul", {left, right, {{{1}}, {2}}}, {{{1, 2, 1, 1}}}, {{"c_type", "mul"}}),
      {26, 48});
}

TEST_CASE("attention weighs the values by the softmax of the scores") {
  const Operand queries = {{{1, 1, 1, 2}}, {0, 2}};
  const Operand keys = {{{1, 1, 1, 2}}, {1, 2}};
  const Operand values = {{{1, 2, 1, 2}}, {0, 1, 10, 0}};
  check_result(
      node_on("exSDPAttention", {queries, keys, values}, {{{1, 2, 1, 2}}}, {{"scale", 0.5}}),
      {0.5, 0.7311, 5, 2.689});
}

// As numpy.mod and numpy.fmod.
TEST_CASE("the remainder of reals has the sign of the divisor, unless fmod is set") {
  const Operand x = {{{3}}, {-7, 7, 7.5}};
  const Operand y = {{{3}}, {3, -3, 2}};
  check_result(node_on("Mod", {x, y}, {x.spec}, {{"fmod", 0}}), {2, -2, 1.5});
  check_result(node_on("Mod", {x, y}, {x.spec}, {{"fmod", 1}}), {-1, 1, 1.5});
}

TEST_CASE("norms") {
  const Operand x = {{{2, 2}}, {3, 4, 0, -2}};
  check_result(node_on("exNorm", {x}, {x.spec}, {{"mode", "l2"}, {"axes", {1}}, {"eps", 0.0}}),
               {0.6, 0.8, 0, -1});
  check_result(node_on("exNorm", {x, {{{2}}, {2, 3}}, {{{2}}, {10, 20}}}, {x.spec},
                       {{"mode", "layer"}, {"axes", {0}}, {"eps", 0.0}}),
               {12, 23, 8, 17});
}

// These are the examples of ONNX's operator documentation.
TEST_CASE("gathering") {
  const Operand data = {{{3, 3}}, {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  check_result(
      node_on("Gather", {data, {{{1, 2}, kIntegers}, {0, -1}}}, {{{3, 1, 2}}}, {{"axis", 1}}),
      {1, 3, 4, 6, 7, 9});
  check_result(
      node_on("GatherElements", {data, {{{2, 3}, kIntegers}, {1, 2, 0, 2, 0, 0}}}, {{{2, 3}}}),
      {4, 8, 3, 7, 2, 3});
  const Client outside(node_on("Gather", {data, {{{1}, kIntegers}, {3}}}, {{{1, 3}}}));
  check_refusal(RKNN_ERR_FAIL, "(Gather): an index lies outside",
                [&] { return rknn_run(outside, nullptr); });
}

TEST_CASE("TopK gives values and indices, with the first of equals first") {
  const Client client(node_on("TopK", {{{{2, 3}}, {1, 5, 5, 9, 2, 3}}, {{{1}, kIntegers}, {2}}},
                              {{{2, 2}}, {{2, 2}, kIntegers}}));
  CHECK(client.run({}) == Floats{5, 5, 9, 3});
  CHECK(client.get(1) == Floats{1, 2, 0, 2});
}

TEST_CASE("GridSample interpolates, with zeros around the image") {
  const Operand image = {{{1, 1, 2, 2}}, {1, 2, 3, 4}};
  const Operand grid = {{{1, 1, 3, 2}}, {0, 0, 1, -1, 9, 0}};
  check_result(node_on("GridSample", {image, grid}, {{{1, 1, 1, 3}}}), {2.5, 0.5, 0});
  check_result(node_on("GridSample", {image, grid}, {{{1, 1, 1, 3}}}, {{"align_corners", 1}}),
               {2.5, 2, 0});
}

TEST_CASE("integers divide and convert as ONNX says") {
  const Operand x = {{{4}, kIntegers}, {-4, 7, 4, -7}};
  const Operand y = {{{4}, kIntegers}, {2, -3, -2, 3}};
  check_result(node_on("Div", {x, y}, {x.spec}), {-2, -2, -2, -2});
  check_result(node_on("Mod", {x, y}, {x.spec}), {0, -2, 0, 2});
  check_result(node_on("Mod", {x, y}, {x.spec}, {{"fmod", 1}}), {0, 1, 0, -1});
  check_result(node_on("Mod", {{{{2}}, {7.5, -7.5}}, {{{1}}, {2}}}, {{{2}}}, {{"fmod", 1}}),
               {1.5, -1.5});
  check_result(node_on("Cast", {{{{2}}, {2.75, -2.75}}}, {{{2}, kIntegers}}), {2, -2});
  check_result(node_on("Cast", {x}, {{{4}}}), {-4, 7, 4, -7});
  const Client by_zero(node_on("Div", {x, {{{1}, kIntegers}, {0}}}, {x.spec}));
  check_refusal(RKNN_ERR_FAIL, "divided by 0", [&] { return rknn_run(by_zero, nullptr); });
}

}  // namespace outcrop::test
