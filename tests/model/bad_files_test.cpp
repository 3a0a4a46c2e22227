// Whatever the bytes are, rknn_init gives a code and one line.
#include <cstring>

#include "support/client.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

std::vector<uint8_t> bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

// It has a node of most kinds, so that damage reaches most of the reader and the planner.
ModelWriter small_network() {
  Random random(0);
  const Encoding steps = int8_range(-2, 2);
  ModelWriter writer;
  int x = writer.input({{1, 3, 6, 6}, steps}, {1, 2, 3}, {60, 60, 60});
  ConvolutionSpec spec;
  spec.op = "ConvLeakyRelu";
  spec.window = {{2, 2, 1, 0}, {1, 2, 1, 0}};
  spec.weights = random.reals(int64_t{4} * 3 * 2, -1, 1);
  spec.bias = random.reals(4, -1, 1);
  x = writer.convolution(x, spec, {{1, 4, 3, 3}, steps});
  spec.op = "ConvTransposeAdd";
  spec.is_depthwise = true;
  spec.addend = writer.node("Resize", {x}, {{{1, 4, 6, 5}, steps}});
  x = writer.convolution(x, spec, {{1, 4, 6, 5}, steps});
  x = writer.node("MaxPool", {x}, {{{1, 4, 5, 4}, steps}}, {{"kernel_shape", {2, 2}}});
  x = writer.node("Concat", {x, x}, {{{1, 8, 5, 4}, steps}}, {{"axis", 1}});
  x = writer.node("Slice", {x, writer.integers({1}), writer.integers({3}), writer.integers({1})},
                  {{{1, 2, 5, 4}, steps}});
  x = writer.node("Transpose", {x}, {{{1, 5, 4, 2}, steps}}, {{"perm", {0, 2, 3, 1}}});
  writer.output(writer.node("exSoftmax13", {x}, {{{1, 5, 4, 2}}}));
  return writer;
}

}  // namespace

TEST_CASE("files of other kinds are named for what they are") {
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "git lfs pull",
                     bytes_of("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"));
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "RKNN3", bytes_of("RKNX and more"));
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "no RKNN model", std::vector<uint8_t>(1000));

  std::vector<uint8_t> first_generation = bytes_of("RKNN");
  first_generation.resize(48);
  first_generation[8] = 1;
  first_generation[16] = 16;
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "first-generation", first_generation);

  std::vector<uint8_t> newer = small_network().finish();
  newer[8] = 7;
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "version 0x7, but", newer);
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "librknnrt.so reads 1 to 6", newer);
}

TEST_CASE("an encrypted model is refused, with or without a key") {
  std::vector<uint8_t> model = small_network().finish();
  if (GENERATE(true, false)) {
    std::memcpy(&model[32], "RKCE", 4);
  } else {
    std::memcpy(model.data(), "CYPTRKNN", 8);
  }
  std::vector<uint8_t> envelope(272);
  rknn_decrypt_key_mem key = {envelope.data(), static_cast<uint32_t>(envelope.size())};
  rknn_init_extend extend{};
  extend.user_key = &key;
  check_init_refusal(RKNN_ERR_KEY_INVALID, "encrypted", model);
  check_init_refusal(RKNN_ERR_KEY_INVALID, "encrypted", model, &extend);
  std::memcpy(envelope.data(), "RKKE", 4);
  check_init_refusal(RKNN_ERR_DECRYPT_FAILED, "plain .rknn", model, &extend);
}

TEST_CASE("a file that is cut anywhere is refused") {
  const std::vector<uint8_t> model = small_network().finish();
  for (size_t size = 4; size < model.size();
       size += size < 80 || size + 90 > model.size() ? 1 : 71) {
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "truncated", {model.data(), &model[size]});
  }
}

TEST_CASE("a damaged file runs or is refused with one line") {
  const std::vector<uint8_t> original = small_network().finish();
  const ScopedVariable threads("RKNN_THREADS", "1");
  Random random(3);
  int refused = 0;
  for (int round = 0; round < 4000; ++round) {
    std::vector<uint8_t> model = original;
    // Small values keep a damaged size from being gigabytes, which would only be slow.
    const int64_t word = random.between(0, static_cast<int64_t>(model.size()) / 4 - 1);
    const int32_t value = random.pick({0, 1, 2, 3, 5, 8, 17, 100, -1, -9, INT32_MAX, INT32_MIN});
    std::memcpy(&model[4 * word], &value, sizeof(value));
    CAPTURE(round, word, value);
    refused += runs_or_logs_one_line(std::move(model)) ? 0 : 1;
  }
  CHECK(refused > 1000);
}

TEST_CASE("damage inside a layer is named") {
  ModelWriter writer = small_network();
  WrittenNode& node = writer.nodes[0];
  SECTION("weights") {
    writer.tensors[node.inputs[1]].data.resize(10);
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "the weights have 10 bytes", writer.finish());
  }
  SECTION("biases") {
    writer.tensors[node.inputs[2]].data.resize(10);
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "10 bytes of biases", writer.finish());
  }
  SECTION("a register") {
    node.tasks[0].writes.erase(node.tasks[0].writes.begin());
    check_init_refusal(RKNN_ERR_FAIL, "register 0x100c", writer.finish());
  }
  SECTION("a scale") {
    writer.tensors[node.outputs[0]].encoding.scale = 0;
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "the scale 0", writer.finish());
  }
  SECTION("the design") {
    writer.npu_design = "RKNPU z9";
    check_init_refusal(RKNN_ERR_FAIL, "'RKNPU z9'", writer.finish());
  }
}

TEST_CASE("a chain cannot unfold into a link for each of any number of operands") {
  ModelWriter writer = small_network();
  WrittenNode& chain = writer.nodes[0];
  const int32_t weights = chain.inputs[1];
  chain.op = "ConvPipline";
  chain.inputs.resize(20000, weights);
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "unfolds to more than", writer.finish());
}

TEST_CASE("an attribute that overflows does not hide the work of other nodes") {
  const ScopedVariable work("RKNN_MAX_WORK", "1");
  const TensorSpec image = {{1, 1, 1000, 1000}};
  std::vector<int64_t> kernel(20, INT64_MAX);
  kernel.push_back(0);
  ModelWriter writer;
  writer.output(writer.node("MaxPool", {writer.input(image)}, {image}, {{"kernel_shape", kernel}}));
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "RKNN_MAX_WORK", writer.finish());
}

TEST_CASE("all unknown operators are named at once, as text") {
  ModelWriter writer = small_network();
  writer.nodes[0].op = "ConvWobble";
  writer.nodes[1].op = "Odd\n\x1b";
  check_init_refusal(RKNN_ERR_FAIL, "'Wobble' is unknown", writer.finish());
  check_init_refusal(RKNN_ERR_FAIL, "(Odd\\x0a\\x1b): the operator is unknown", writer.finish());
}

TEST_CASE("an operator that could be a custom one loads, and fails the run") {
  ModelWriter writer = small_network();
  writer.nodes[1].op = "cstMine";
  writer.nodes[1].is_for_npu = false;
  const Client client(writer);
  CHECK(client.attr(RKNN_QUERY_OUTPUT_ATTR).n_elems == 40);
  check_refusal(RKNN_ERR_FAIL, "cstMine", [&] { return rknn_run(client, nullptr); });
}

}  // namespace outcrop::test
