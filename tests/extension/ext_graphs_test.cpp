// Graphs built in code.
#include <unistd.h>

#include "support/extension.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

template <typename T>
ext::Tensor scalar_of(T value, rknn_tensor_type type) {
  ext::Tensor tensor{ext::Value({}, type)};
  tensor.lock<T>()[0] = value;
  return tensor;
}

// Doubles x for as long as it is below the limit.
ext::Model doubling_loop() {
  const ext::Graph body;
  body.input("round", {{}, RKNN_TENSOR_INT64});
  body.input("goes_on", {{}, RKNN_TENSOR_BOOL});
  body.add("doubled", Op("Add", {body.input("value", {}), "value"}));
  body.output(body.add("is_below", Op("Less", {"doubled", "limit"})));
  body.output("doubled");
  const ext::Graph graph;
  graph.input("x", {});
  graph.input("count", {{}, RKNN_TENSOR_INT64});
  graph.add("starts", Op("Less", {"x", add_floats(graph, "limit", {}, {100})}));
  graph.output(graph.add("y", Op("Loop", {"count", "starts", "x"}).graph("body", body)));
  return graph.finish();
}

}  // namespace

TEST_CASE(
    "need 11: a graph has constants from memory and from a descriptor, and fused activations") {
  const UniqueFd file = make_memfd(8192);
  const Values bias = {-10, 5};
  REQUIRE(pwrite(file.get(), bias.data(), 8, 4100) == 8);
  Values weights = {1, 2, 3, 4};
  const ext::Graph graph;
  graph.input("x", {{1, 2}});
  add_floats(graph, "weights", {2, 2}, weights);
  weights.assign(4, 0);
  graph.constant("bias", {{2}}, ext::in_fd(file.get(), 4100, 8));
  graph.output(
      graph.add("y", Op("Gemm", {"x", "weights", "bias"}).integers("transB", {1}).then("Relu6")));
  const ext::Model model = graph.finish();
  graph.output(graph.add("later", Op("Neg", {"y"})));
  CHECK(model.outputs().size() == 1);
  const ext::Instance instance(model);
  CHECK(infer(instance, tensor_of({1, 2}, {1, 1})) == Values{0, 6});
  CHECK(infer(instance, tensor_of({1, 2}, {-7, 5})) == Values{0, 4});
}

TEST_CASE("an empty list or text is the value of an attribute") {
  const ext::Graph graph;
  Op largest("ReduceMax", {graph.input("x", {{3}})});
  graph.output(graph.add("y", largest.integers("axes", {}).reals("unused", {}).text("note", "")));
  CHECK(infer(ext::Instance(graph.finish()), tensor_of({3}, {1, 5, 2})) == Values{5});
}

TEST_CASE("need 12: inputs, weights and results are quantised, in 8 and 16 bits") {
  const auto type = GENERATE(RKNN_TENSOR_INT8, RKNN_TENSOR_UINT8, RKNN_TENSOR_INT16);
  CAPTURE(type);
  const ext::Graph graph;
  graph.input("x", {{1, 2, 1, 1}, type, 0.5F, 10});
  const std::vector<int8_t> weights = {1, 2, 3, 4};
  graph.constant("weights", {{2, 2, 1, 1}, RKNN_TENSOR_INT8}, ext::in_memory(weights), {1, 0.25F});
  graph.output(graph.add("y", Op("Conv", {"x", "weights"}).gives({{}, type, 2, 3})));
  graph.output(graph.add("z", Op("Neg", {"y"})));
  const ext::Model model = graph.finish();
  CHECK(model.inputs()[0].scale == 0.5F);
  CHECK(model.outputs()[0].type == type);
  CHECK(model.outputs()[0].zero_point == 3);

  // The sums are 3.5 + 9 = 12.5 and (10.5 + 18) / 4 = 7.125, and round to steps of 2.
  const ext::Instance instance(model);
  const ext::Tensor negated = ext::bind_new(instance.output("z"));
  CHECK(infer(instance, tensor_of({1, 2, 1, 1}, {3.6F, 4.5F})) == Values{12, 8});
  CHECK(negated.read() == Values{-12, -8});
}

TEST_CASE("need 13: IF runs only the branch that its condition picks") {
  const ext::Graph picks;
  picks.output(picks.add("picked", Op("Gather", {"x", "index"})));
  const ext::Graph sums;
  sums.output(sums.add("sum", Op("ReduceSum", {"x"}).integers("keepdims", {0})));
  const ext::Graph graph;
  graph.input("x", {{3}});
  graph.input("index", {{}, RKNN_TENSOR_INT64});
  const int64_t size = 3;
  graph.constant("size", {{}, RKNN_TENSOR_INT64}, ext::in_memory(&size, sizeof(size)));
  graph.add("is_inside", Op("Less", {"index", "size"}));
  graph.output(graph.add(
      "y", Op("If", {"is_inside"}).graph("then_branch", picks).graph("else_branch", sums)));
  const ext::Instance instance(graph.finish());
  const ext::Tensor x = tensor_of({3}, {1, 20, 300});
  ext::bind(instance.input("index"), scalar_of<int64_t>(1, RKNN_TENSOR_INT64));
  CHECK(infer(instance, x) == Values{20});
  ext::bind(instance.input("index"), scalar_of<int32_t>(99, RKNN_TENSOR_INT32));
  CHECK(infer(instance, x) == Values{321});
}

TEST_CASE("need 13: WHILE ends by its condition, its count or its timeout") {
  const ext::Instance instance(doubling_loop());
  ext::bind(instance.input("count"), scalar_of<int64_t>(2, RKNN_TENSOR_INT64));
  CHECK(infer(instance, tensor_of({}, {3})) == Values{12});
  ext::bind(instance.input("count"), scalar_of<int64_t>(INT64_MAX, RKNN_TENSOR_INT64));
  CHECK(infer(instance, tensor_of({}, {500})) == Values{500});

  ext::bind(instance.input(), tensor_of({}, {0}));
  ext::RunOptions briefly;
  briefly.loop_timeout_ms = 10;
  check_throws(RKNN_ERR_TIMEOUT, "node 'y' (Loop): the loop did not end",
               [&] { instance.run(briefly); });
  const ext::Event endless = instance.start();
  CHECK(!endless.wait(5));
  endless.cancel();
  CHECK(rknn_ext_event_wait(endless.get(), RKNN_EXT_FOREVER) == RKNN_EXT_ERR_CANCELLED);
  CHECK(infer(instance, tensor_of({}, {3})) == Values{192});
}

TEST_CASE("an invalid graph is refused when it is finished, naming the node") {
  const ext::Graph inner;
  inner.output(inner.add("deep", Op("MatMul", {"x", "x"})));
  using Case = std::pair<Op, std::string>;
  const Case cases[] = {
      {Op("Add", {"x", "nothing"}), "node 'bad' (Add): it reads 'nothing'"},
      {Op("Wobble", {"x"}), "node 'bad' (Wobble): the operator is unknown"},
      {Op("Relu", {"x"}).then("Wobble"), "node 'bad' (Relu): the activation 'Wobble'"},
      {Op("MatMul", {"x", "x"}), "node 'bad' (MatMul)"},
      {Op("Relu", {"x"}).reals("slope", {2}), "node 'bad' (Relu): its attribute 'slope'"},
      {Op("Relu", {"bad"}), "node 'bad' (Relu) reads 'bad'"},
      {Op("If", {"flag"}).graph("then_branch", inner), "for 'bad' lacks its else_branch"},
      {Op("If", {"flag"}).graph("then_branch", inner).graph("else_branch", inner),
       "node 'deep' (MatMul)"},
  };
  for (const Case& each : cases) {
    const ext::Graph graph;
    graph.input("x", {{2, 3}});
    graph.input("flag", {{}, RKNN_TENSOR_BOOL});
    graph.output(graph.add("bad", each.first));
    check_throws(RKNN_ERR_MODEL_INVALID, each.second, [&] { graph.finish(); });
  }
}

TEST_CASE("a value that cannot be is refused at once") {
  const ext::Graph graph;
  check_throws(RKNN_ERR_MODEL_INVALID, "no output", [&] { graph.finish(); });
  check_throws(RKNN_ERR_PARAM_INVALID, "needs 12 bytes", [&] {
    add_floats(graph, "short", {3}, {1, 2});
  });
  check_throws(RKNN_ERR_PARAM_INVALID, "only integers take a scale", [&] {
    graph.input("x", {{1}, RKNN_TENSOR_FLOAT32, 2});
  });
  check_throws(RKNN_ERR_PARAM_INVALID, "zero point 200", [&] {
    graph.input("x", {{1}, RKNN_TENSOR_INT8, 2, 200});
  });
  graph.output(graph.add("x", Op("Neg", {graph.input("x", {{1}})})));
  check_throws(RKNN_ERR_MODEL_INVALID, "node 'x' (Neg): 'x' is defined twice",
               [&] { graph.finish(); });
}

}  // namespace outcrop::test
