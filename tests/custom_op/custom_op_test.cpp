#include "support/custom_ops.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

std::vector<std::string> op_events;
int init_result = 0;
rknn_context own_context = 0;

std::string attribute_text(rknn_custom_op_context& context, const char* name) {
  rknn_custom_op_attr attr;
  std::memset(&attr, 1, sizeof(attr));
  rknn_custom_op_get_op_attr(&context, name, &attr);
  if (attr.n_elems == 0 || attr.dtype == RKNN_TENSOR_UINT8) {
    return attr.n_elems == 0 ? "none" : static_cast<const char*>(attr.data);
  }
  const auto type = static_cast<DataType>(attr.dtype);
  return fmt::format("{} {}, last {}", attr.n_elems, name_of(type),
                     load_element(type, attr.data, attr.n_elems - 1));
}

int note_init(rknn_custom_op_context& context, OpTensor& /*input*/, OpTensor& /*output*/) {
  op_events.push_back("init " + attribute_text(context, "name"));
  context.priv_data = init_result > 0 ? nullptr : new std::string(attribute_text(context, "name"));
  return init_result;
}

int note_prepare(rknn_custom_op_context& context, OpTensor& /*input*/, OpTensor& /*output*/) {
  op_events.push_back("prepare " + *static_cast<std::string*>(context.priv_data));
  return 0;
}

int note_destroy(rknn_custom_op_context* context) {
  const std::unique_ptr<std::string> name(static_cast<std::string*>(context->priv_data));
  op_events.push_back("destroy " + *name);
  return 0;
}

rknn_custom_op noted_op(std::string_view type, int result_of_init = 0) {
  init_result = result_of_init;
  rknn_custom_op op = cpu_op(type);
  op.init = as_callback<note_init>;
  op.prepare = as_callback<note_prepare>;
  op.destroy = note_destroy;
  return op;
}

int add_op(rknn_context context, rknn_custom_op op) {
  return rknn_register_custom_ops(context, &op, 1);
}

using Lines = std::vector<std::string>;

Lines take_events() {
  Lines events = std::exchange(op_events, {});
  std::sort(events.begin(), events.end());
  return events;
}

int note_arguments(rknn_custom_op_context& context, OpTensor& input, OpTensor& output) {
  for (const char* name : {"gain", "sizes", "mode", "missing"}) {
    op_events.push_back(attribute_text(context, name));
  }
  const OpTensor& indices = (&input)[1];
  op_events.push_back(fmt::format("{} {} {} {} {}", get_format_string(input.attr.fmt),
                                  get_type_string(input.attr.type), floats_in(input)[1],
                                  get_type_string(indices.attr.type),
                                  static_cast<const int64_t*>(indices.mem.virt_addr)[1]));
  return rknn_mem_sync(0, &input.mem, RKNN_MEMORY_SYNC_FROM_DEVICE) |
         twice(context, input, output) |
         rknn_mem_sync(own_context, &output.mem, RKNN_MEMORY_SYNC_TO_DEVICE);
}

int fail_for_negative(rknn_custom_op_context& context, OpTensor& input, OpTensor& output) {
  if (floats_in(input)[0] < -1) {
    throw std::logic_error("thrown by the operator");
  }
  return floats_in(input)[0] < 0 ? 7 : twice(context, input, output);
}

int call_own_context(rknn_custom_op_context& /*context*/, OpTensor& /*input*/, OpTensor& output) {
  rknn_input_output_num counts{};
  rknn_query(own_context, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts));
  floats_in(output)[0] = static_cast<float>(counts.n_input);
  floats_in(output)[1] =
      static_cast<float>(rknn_run(own_context, nullptr) + rknn_destroy(own_context));
  return 0;
}

}  // namespace

TEST_CASE("each node has its own life, and registrations add up") {
  take_events();
  {
    const Client client(chain_of({"cstA", "cstB", "cstA"}));
    client.set(0, {1, 2});
    REQUIRE(add_op(client, noted_op("cstA")) == RKNN_SUCC);
    CHECK(take_events() == Lines{"init cstA:0", "init cstA:2"});
    check_refusal(RKNN_ERR_FAIL, "(cstB): the operator is unknown; call rknn_register_custom_ops",
                  [&] { return rknn_run(client, nullptr); });
    REQUIRE(add_op(client, noted_op("cstB")) == RKNN_SUCC);
    CHECK(take_events() == Lines{"init cstB:1"});
    CHECK(client.run({}) == Values{8, 16});
    CHECK(take_events() == Lines{"prepare cstA:0", "prepare cstA:2", "prepare cstB:1"});
  }
  CHECK(take_events() == Lines{"destroy cstA:0", "destroy cstA:2", "destroy cstB:1"});
}

TEST_CASE("a duplicate inherits the operators, with state of its own") {
  std::optional<Client> client(std::in_place, chain_of({"cstA"}));
  REQUIRE(add_op(*client, noted_op("cstA")) == RKNN_SUCC);
  take_events();
  rknn_context original = *client;
  rknn_context copy = 0;
  REQUIRE(rknn_dup_context(&original, &copy) == RKNN_SUCC);
  client.reset();
  CHECK(take_events() == Lines{"destroy cstA:0", "init cstA:0"});
  CHECK(infer(ext::Instance(copy), tensor_of({1, 2}, {1, 2})) == Values{2, 4});
}

TEST_CASE("callbacks get float32 NCHW in a quantised model, int64 as it is, and the attributes") {
  const TensorSpec spec = {{1, 2, 1, 2}, {DataType::kInt8, 0.5F, 3}};
  ModelWriter writer;
  writer.output(writer.node("cstA", {writer.input(spec), writer.integers({5, 1e10})}, {spec},
                            {{"gain", 0.25}, {"sizes", {4, 9}}, {"mode", "soft"}}));
  writer.nodes.back().is_for_npu = false;
  const Client client(writer);
  own_context = client;
  REQUIRE(add_op(client, cpu_op("cstA", as_callback<note_arguments>)) == RKNN_SUCC);
  op_events.clear();
  CHECK(client.run({{1, 2, 3, 4}}) == Values{2, 4, 6, 8});
  CHECK(op_events == Lines{"1 float32, last 0.25", "2 int64, last 9", "soft", "none",
                           "NCHW FP32 2 INT64 10000000000"});
}

TEST_CASE("a built-in operator is replaced, unless `init` declines or the NPU runs it") {
  ModelWriter writer = chain_of({"Relu"});
  CHECK(Client(writer).run({{-1, 2}}) == Values{0, 2});
  const auto result_with = [&](int result_of_init) {
    const Client client(writer);
    REQUIRE(add_op(client, noted_op("Relu", result_of_init)) == RKNN_SUCC);
    return client.run({{-1, 2}});
  };
  CHECK(result_with(0) == Values{-2, 4});
  CHECK(result_with(RKNN_WARNING_SKIP_CUSTOM_OP_COMPUTE) == Values{0, 2});
  writer.nodes.back().is_for_npu = true;
  CHECK(result_with(0) == Values{0, 2});
}

TEST_CASE("a built-in operator that `init` declines to replace still ends at a deadline") {
  const ext::Graph body;
  body.input("round", {{}, RKNN_TENSOR_INT64});
  body.output(body.add("again", Op("Identity", {body.input("goes_on", {{}, RKNN_TENSOR_BOOL})})));
  body.output(body.add("negated", Op("Neg", {body.input("value", {{1}})})));
  const ext::Graph graph;
  graph.output(graph.add("y", Op("Loop", {"", "", graph.input("x", {{1}})}).graph("body", body)));
  const ext::Instance endless(graph.finish());
  const rknn_custom_op declining = noted_op("Loop", RKNN_WARNING_SKIP_CUSTOM_OP_COMPUTE);
  REQUIRE(add_op(endless.get(), declining) == RKNN_SUCC);
  ext::RunOptions briefly;
  briefly.timeout_ms = 10;
  check_throws(RKNN_ERR_TIMEOUT, "within timeout_ms", [&] { endless.run(briefly); });
}

TEST_CASE("memory that was bound before the registration stays bound") {
  const Client client(chain_of({"cstA"}, {{1, 4}, {DataType::kInt8}}));
  const Memory input(client, 4);
  const Memory output(client, 4);
  bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
  bind(client, output, client.attr(RKNN_QUERY_OUTPUT_ATTR));
  REQUIRE(add_op(client, cpu_op("cstA")) == RKNN_SUCC);
  input.data()[3] = 21;
  run(client);
  CHECK(output.data()[3] == 42);
}

TEST_CASE("a callback that fails, fails that call alone") {
  const Client client(chain_of({"cstA"}));
  check_refusal(RKNN_ERR_FAIL, "(cstA): its `init` callback returned 3",
                [&] { return add_op(client, noted_op("cstA", 3)); });
  check_refusal(RKNN_ERR_PARAM_INVALID, "`compute`",
                [&] { return add_op(client, cpu_op("cstA", nullptr)); });
  REQUIRE(add_op(client, cpu_op("cstA", as_callback<fail_for_negative>)) == RKNN_SUCC);
  client.set(0, {-1, 0});
  check_refusal(RKNN_ERR_FAIL, "its `compute` callback returned 7",
                [&] { return rknn_run(client, nullptr); });
  client.set(0, {-2, 0});
  // A library with a C++ runtime of its own catches the exception, but cannot read its text.
  check_refusal(RKNN_ERR_FAIL, "node 'cstA:0' (cstA): ", [&] { return rknn_run(client, nullptr); });
  CHECK(client.run({{1, 2}}) == Values{2, 4});
}

TEST_CASE("a callback may query its context, but neither run nor destroy it") {
  const Client client(chain_of({"cstA"}));
  own_context = client;
  REQUIRE(add_op(client, cpu_op("cstA", as_callback<call_own_context>)) == RKNN_SUCC);
  rknn_run_extend extend = {0, GENERATE(0, 1), 0, -1};
  LogCapture log;
  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  CHECK(client.get() == Values{1, 2 * RKNN_ERR_FAIL});
  CHECK(count_holding(log.take_lines(), "a callback may only query") == 2);
}

TEST_CASE("an operator in an ONNX model follows its shapes") {
  ext::Value numbers({RKNN_EXT_FREE});
  numbers.symbols = {"count"};
  const ext::Graph graph;
  graph.output(graph.add("y", Op("cstA", {graph.input("x", numbers)}).gives(numbers)));
  const ext::Instance instance(graph.finish());
  REQUIRE(add_op(instance.get(), cpu_op("cstA")) == RKNN_SUCC);
  CHECK(infer(instance, tensor_of({3}, {1, 2, 3})) == Values{2, 4, 6});
  CHECK(infer(instance, tensor_of({2}, {5, 6})) == Values{10, 12});
}

TEST_CASE("a plug-in that is missing is named") {
  const Client client(chain_of({"cstA"}));
  const TemporaryFolder empty;
  check_refusal(RKNN_ERR_PARAM_INVALID, "holds no librkcst_",
                [&] { return rknn_ext_load_custom_ops(client, empty.path().c_str()); });
  check_refusal(RKNN_ERR_PARAM_INVALID, "cannot load the plug-in",
                [&] { return rknn_ext_load_custom_ops(client, "missing.so"); });
}

}  // namespace outcrop::test
