// Runs that do not block, and contexts that several threads share.
#include <poll.h>

#include <future>
#include <thread>

#include "support/custom_ops.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

Gate* run_gate = nullptr;

// A negative first value is a failure.
int twice_behind_gate(rknn_custom_op_context& context, OpTensor& input, OpTensor& output) {
  run_gate->enter();
  return floats_in(input)[0] < 0 ? 1 : twice(context, input, output);
}

struct GatedContext {
  explicit GatedContext(uint32_t flags = 0) : client(chain_of({"cstGate"}), flags) {
    run_gate = &gate;
    rknn_custom_op op = cpu_op("cstGate", as_callback<twice_behind_gate>);
    REQUIRE(rknn_register_custom_ops(client, &op, 1) == RKNN_SUCC);
  }

  // The first output's first value, and its frame.
  std::pair<float, uint64_t> fetch() const {
    float values[2] = {};
    rknn_output output = {1, 1, 0, values, sizeof(values)};
    rknn_output_extend extend{};
    REQUIRE(rknn_outputs_get(client, 1, &output, &extend) == RKNN_SUCC);
    return {values[0], extend.frame_id};
  }

  Gate gate;
  Client client;
};

using Fetched = std::pair<float, uint64_t>;

bool is_readable(int fd) {
  pollfd fence = {fd, POLLIN, 0};
  return poll(&fence, 1, 0) == 1;
}

}  // namespace

TEST_CASE_METHOD(GatedContext, "a run that does not block is awaited, with a timeout") {
  check_refusal(RKNN_ERR_FAIL, "no run has started", [&] { return rknn_wait(client, nullptr); });
  client.set(0, {3, 4});
  rknn_run_extend extend = {0, 1, 5, -1};
  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  CHECK(extend.frame_id == 1);
  check_refusal(RKNN_ERR_TIMEOUT, "frame 1 is not done",
                [&] { return rknn_wait(client, &extend); });
  CHECK(client.attr(RKNN_QUERY_OUTPUT_ATTR).n_elems == 2);  // A query does not wait.

  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  gate.let_pass(2);
  extend = {};
  CHECK(rknn_wait(client, &extend) == RKNN_SUCC);
  CHECK(extend.frame_id == 2);
  CHECK(fetch() == Fetched{6, 2});
}

TEST_CASE_METHOD(GatedContext,
                 "a queued run's failure reaches the next call that wants its result") {
  gate.let_pass(3);
  client.set(0, {-1, 0});
  rknn_run_extend extend = {0, 1, 0, -1};
  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "frame 1: node", [&] { return rknn_wait(client, nullptr); });
  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "frame 2: node",
                [&] { return rknn_outputs_get(client, 0, nullptr, nullptr); });
  CHECK(client.run({{1, 2}}) == Values{2, 4});
}

TEST_CASE("with the async flag, outputs are a frame behind and do not wait for the latest") {
  GatedContext context(RKNN_FLAG_ASYNC_MASK);
  context.gate.let_pass();
  for (uint64_t frame = 1; frame <= 4; ++frame) {
    context.client.set(0, {static_cast<float>(frame), 0});
    REQUIRE(rknn_run(context.client, nullptr) == RKNN_SUCC);
    const uint64_t expected = std::max<uint64_t>(frame - 1, 1);
    CHECK(context.fetch() == Fetched{2.0F * static_cast<float>(expected), expected});
    context.gate.let_pass(frame > 1 ? 1 : 0);
  }
}

TEST_CASE("with the async flag, bound memory still holds the result when the run returns") {
  const Client client(echo_model(), RKNN_FLAG_ASYNC_MASK);
  const Memory input(client, 4);
  const Memory output(client, 4);
  bind(client, input, client.attr(RKNN_QUERY_INPUT_ATTR));
  bind(client, output, client.attr(RKNN_QUERY_OUTPUT_ATTR));
  for (int8_t frame = 1; frame < 100; ++frame) {
    *input.data() = frame;
    run(client);
    REQUIRE(*output.data() == frame);
  }
}

TEST_CASE("a run that does not block starts behind its fence, and signals its own") {
  GatedContext context(RKNN_FLAG_FENCE_IN_OUTSIDE | RKNN_FLAG_FENCE_OUT_OUTSIDE);
  context.gate.let_pass();
  context.client.set(0, {1, 2});
  const Fence before;
  rknn_run_extend extend = {0, 1, 20, before.fd()};
  REQUIRE(rknn_run(context.client, &extend) == RKNN_SUCC);
  const UniqueFd after(extend.fence_fd);
  check_refusal(RKNN_ERR_TIMEOUT, "not done", [&] { return rknn_wait(context.client, &extend); });
  CHECK(!is_readable(after.get()));
  before.signal();
  CHECK(rknn_wait(context.client, nullptr) == RKNN_SUCC);
  CHECK(is_readable(after.get()));
}

TEST_CASE_METHOD(GatedContext, "a blocking run that ends too late is a timeout") {
  [[maybe_unused]] auto opener = std::async(std::launch::async, [this] {
    gate.await_arrivals(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    gate.let_pass(2);
  });
  rknn_run_extend extend = {0, 0, 100, -1};
  check_refusal(RKNN_ERR_TIMEOUT, "timeout_ms", [&] { return rknn_run(client, &extend); });
  CHECK(client.run({{1, 2}}) == Values{2, 4});
}

TEST_CASE_METHOD(GatedContext, "rknn_destroy waits for the run of another thread") {
  const LogCapture log;
  auto running = std::async(std::launch::async, [this] { return rknn_run(client, nullptr); });
  gate.await_arrivals(1);
  auto destroying = std::async(std::launch::async, [this] { return rknn_destroy(client); });
  CHECK(destroying.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  gate.let_pass();
  CHECK(running.get() == RKNN_SUCC);
  CHECK(destroying.get() == RKNN_SUCC);
  CHECK(rknn_run(client, nullptr) == RKNN_ERR_CTX_INVALID);
}

TEST_CASE("rknn_destroy cancels a run that waits for a fence") {
  const Fence never;
  const Client client(echo_model(), RKNN_FLAG_FENCE_IN_OUTSIDE | RKNN_FLAG_FENCE_OUT_OUTSIDE);
  rknn_run_extend extend = {0, 1, INT32_MAX, never.fd()};
  REQUIRE(rknn_run(client, &extend) == RKNN_SUCC);
  const UniqueFd after(extend.fence_fd);
  const LogCapture log;
  CHECK(rknn_destroy(client) == RKNN_SUCC);
  CHECK(is_readable(after.get()));
}

TEST_CASE_METHOD(GatedContext, "one context's run does not hold up another's") {
  rknn_context original = client;
  rknn_context copy = 0;
  REQUIRE(rknn_dup_context(&original, &copy) == RKNN_SUCC);
  auto first = std::async(std::launch::async, rknn_run, original, nullptr);
  auto second = std::async(std::launch::async, rknn_run, copy, nullptr);
  gate.await_arrivals(2);
  gate.let_pass(2);
  CHECK((first.get() | second.get() | rknn_destroy(copy)) == RKNN_SUCC);
}

}  // namespace outcrop::test
