// ONNX models with free axes. Dynamic .rknn files are among the real models.
#include "support/extension.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

// The weights are the same for every shape.
std::vector<uint8_t> small_network(int64_t rows, int64_t columns) {
  Network network;
  const std::string x = network.input({1, 3, rows, columns});
  const std::string sums = network.node("Conv", {x, network.weights({4, 3, 3, 3})});
  network.output(network.node("Relu", {sums}));
  return network.finish();
}

int select_size(const Client& client, uint32_t rows, uint32_t columns, uint32_t channels = 3) {
  rknn_tensor_attr attr = client.attr(RKNN_QUERY_INPUT_ATTR);
  attr.dims[1] = rows;
  attr.dims[2] = columns;
  attr.dims[3] = channels;
  return rknn_set_input_shapes(client, 1, &attr);
}

}  // namespace

TEST_CASE("free axes take any size, in any order, with the static model's result") {
  const Client client(small_network(-1, -1));
  const auto range = client.query<rknn_input_range>(RKNN_QUERY_INPUT_DYNAMIC_RANGE);
  CHECK(Shape(range.dyn_range[0], range.dyn_range[0] + range.n_dims) == Shape{1, 0, 0, 3});
  Random random(1);
  for (int turn = 0; turn < 20; ++turn) {
    const auto rows = static_cast<uint32_t>(random.between(3, 5));
    const auto columns = static_cast<uint32_t>(random.between(3, 5));
    REQUIRE(select_size(client, rows, columns) == RKNN_SUCC);
    CHECK(client.attr(RKNN_QUERY_CURRENT_OUTPUT_ATTR).dims[3] == columns - 2);
    const Values input = random.reals(3 * rows * columns, -1, 1);
    CHECK(client.run({input}) == Client(small_network(rows, columns)).run({input}));
  }
}

TEST_CASE("a shape that does not fit is named, and the selection stays") {
  const Client client(small_network(-1, -1));
  rknn_tensor_attr attr{};
  check_refusal(RKNN_ERR_CTX_INVALID, "no shapes are selected", [&] {
    return rknn_query(client, RKNN_QUERY_CURRENT_INPUT_ATTR, &attr, sizeof(attr));
  });
  REQUIRE(select_size(client, 4, 4) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "it takes [1, 0, 0, 3]",
                [&] { return select_size(client, 4, 4, 2); });
  check_refusal(RKNN_ERR_MODEL_INVALID, "(Conv)", [&] { return select_size(client, 1, 1); });
  CHECK(client.attr(RKNN_QUERY_CURRENT_INPUT_ATTR).dims[1] == 4);
}

TEST_CASE("a shape that any context has used is not planned again") {
  const Client client(small_network(-1, -1));
  const auto plans_for_sizes = [&] {
    const auto select_all = [&] {
      for (uint32_t size = 3; size < 13; ++size) {
        select_size(client, size, size);
      }
    };
    return count_holding(spans_of(RKNN_EXT_TRACE_COMPILE, select_all), "runtime: plan");
  };
  CHECK(plans_for_sizes() == 10);
  CHECK(plans_for_sizes() == 0);
}

TEST_CASE("after a change of shapes, a run refuses to leave bound memory stale") {
  const Client client(small_network(-1, -1));
  const Memory memory(client, 1024);
  REQUIRE(select_size(client, 4, 4) == RKNN_SUCC);
  bind(client, memory, client.attr(RKNN_QUERY_CURRENT_OUTPUT_ATTR));
  REQUIRE(select_size(client, 4, 4) == RKNN_SUCC);
  run(client);
  REQUIRE(select_size(client, 3, 3) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "call rknn_set_io_mem again",
                [&] { return rknn_run(client, nullptr); });
  bind(client, memory, client.attr(RKNN_QUERY_CURRENT_OUTPUT_ATTR));
  run(client);
}

TEST_CASE("outputs that were lent before a change of shapes can be released after it") {
  const ScopedVariable checked("RKNN_CHECK", "fatal");
  const Client client(small_network(-1, -1));
  REQUIRE(select_size(client, 4, 4) == RKNN_SUCC);
  rknn_output output{};
  REQUIRE(rknn_outputs_get(client, 1, &output, nullptr) == RKNN_SUCC);
  REQUIRE(select_size(client, 3, 3) == RKNN_SUCC);
  CHECK(rknn_outputs_release(client, 1, &output) == RKNN_SUCC);
}

}  // namespace outcrop::test
