#include <algorithm>

#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

using Floats = std::vector<float>;

// y = 3 * (2 * x + 1), for each of `width` pixels.
ModelWriter two_layers(int64_t width) {
  const TensorSpec image = {{1, 1, 1, width}};
  ModelWriter writer;
  ConvolutionSpec spec;
  spec.weights = {2};
  spec.bias = {1};
  const int middle = writer.convolution(writer.input(image), spec, image);
  writer.output(writer.node("Mul", {middle, writer.constant({{1}}, {3})}, {image}));
  writer.tensors[middle].size = 4096;
  return writer;
}

std::vector<uint8_t> without_weights(ModelWriter writer) {
  for (WrittenTensor& tensor : writer.tensors) {
    tensor.data.clear();
  }
  return writer.finish();
}

}  // namespace

TEST_CASE("a context for sizes only tells them, and nothing else") {
  ModelWriter writer = two_layers(2);
  writer.nodes[1].op = "Unknown";
  const Client client(writer, RKNN_FLAG_COLLECT_MODEL_INFO_ONLY | RKNN_FLAG_MEM_ALLOC_OUTSIDE);
  const auto sizes = client.query<rknn_mem_size>(RKNN_QUERY_MEM_SIZE);
  CHECK(sizes.total_weight_size == 512 + 64 + 64);
  CHECK(sizes.total_internal_size == 4096);
  CHECK(sizes.total_dma_allocated_size == 0);
  CHECK(client.query<rknn_input_output_num>(RKNN_QUERY_IN_OUT_NUM).n_input == 0);
  check_refusal(RKNN_ERR_FAIL, "INFO_ONLY", [&] { return rknn_run(client, nullptr); });

  uint32_t old_struct[3] = {0, 0, 99};
  REQUIRE(rknn_query(client, RKNN_QUERY_MEM_SIZE, old_struct, 8) == RKNN_SUCC);
  CHECK(old_struct[1] == 4096);
  CHECK(old_struct[2] == 99);
}

TEST_CASE("promised memory must come before the run, and be large enough") {
  const Client client(two_layers(2), RKNN_FLAG_MEM_ALLOC_OUTSIDE);
  const auto sizes = client.query<rknn_mem_size>(RKNN_QUERY_MEM_SIZE);
  const Memory small(client, 100);
  const Memory weights(client, sizes.total_weight_size);
  const Memory internal(client, sizes.total_internal_size);
  const auto try_run = [&] { return rknn_run(client, nullptr); };

  check_refusal(RKNN_ERR_FAIL, "rknn_set_weight_mem", try_run);
  check_refusal(RKNN_ERR_PARAM_INVALID, "total_weight_size",
                [&] { return rknn_set_weight_mem(client, small); });
  REQUIRE(rknn_set_weight_mem(client, weights) == RKNN_SUCC);
  check_refusal(RKNN_ERR_FAIL, "rknn_set_internal_mem", try_run);
  check_refusal(RKNN_ERR_PARAM_INVALID, "total_internal_size",
                [&] { return rknn_set_internal_mem(client, small); });
  REQUIRE(rknn_set_internal_mem(client, internal) == RKNN_SUCC);
  CHECK(client.run({{1, 2}}) == Floats{9, 15});

  const Client plain(two_layers(2));
  check_refusal(RKNN_ERR_PARAM_INVALID, "RKNN_FLAG_MEM_ALLOC_OUTSIDE",
                [&] { return rknn_set_weight_mem(plain, weights); });
}

TEST_CASE("two contexts work in one internal buffer, in which nothing lasts") {
  const Client first(two_layers(2), RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE);
  const Client second(two_layers(3), RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE);
  const Memory shared(first, 4096);
  REQUIRE(rknn_set_internal_mem(first, shared) == RKNN_SUCC);
  REQUIRE(rknn_set_internal_mem(second, shared) == RKNN_SUCC);
  CHECK(first.run({{1, 2}}) == Floats{9, 15});
  CHECK(std::count(shared.data(), shared.data() + 4096, 0) < 4096);
  CHECK(second.run({{0, 0, 0}}) == Floats{3, 3, 3});
  std::memset(shared.data(), -1, 4096);
  CHECK(first.run({}) == Floats{9, 15});
}

TEST_CASE("a file without weights runs on those of another context, and outlives it") {
  const std::vector<uint8_t> hollow = without_weights(two_layers(3));
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "RKNN_FLAG_SHARE_WEIGHT_MEM", hollow);

  std::optional<Client> donor(std::in_place, two_layers(2));
  rknn_init_extend extend;
  std::memset(&extend, 0x55, sizeof(extend));  // As the vendor's example leaves it.
  extend.ctx = *donor;
  const Client borrower(hollow, RKNN_FLAG_SHARE_WEIGHT_MEM, &extend);
  const Client twin(two_layers(2).finish(), RKNN_FLAG_SHARE_WEIGHT_MEM, &extend);
  donor.reset();
  CHECK(borrower.run({{1, 2, 3}}) == Floats{9, 15, 21});
  CHECK(twin.run({{1, 2}}) == Floats{9, 15});

  TemporaryFile file(without_weights(two_layers(1)));
  rknn_context third = 0;
  const auto init = [&](rknn_init_extend* given) {
    return rknn_init(&third, file.path(), 0, RKNN_FLAG_SHARE_WEIGHT_MEM, given);
  };
  check_refusal(RKNN_ERR_CTX_INVALID, "no live context", [&] { return init(&extend); });
  check_refusal(RKNN_ERR_PARAM_INVALID, "extend->ctx", [&] { return init(nullptr); });
  extend.ctx = borrower;
  REQUIRE(init(&extend) == RKNN_SUCC);
  CHECK(rknn_destroy(third) == RKNN_SUCC);
}

TEST_CASE("a model in the runtime's memory is used in place, and survives that memory") {
  const std::vector<uint8_t> model = two_layers(2).finish();
  rknn_init_extend extend{};
  extend.real_model_offset = GENERATE(0, 64, 3);
  const uint32_t size = extend.real_model_offset + model.size();
  rknn_tensor_mem* memory = rknn_create_mem2(0, size, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT);
  std::memcpy(static_cast<uint8_t*>(memory->virt_addr) + extend.real_model_offset, model.data(),
              model.size());
  rknn_context context = 0;
  REQUIRE(rknn_init(&context, memory->virt_addr, size, RKNN_FLAG_MODEL_BUFFER_ZERO_COPY, &extend) ==
          RKNN_SUCC);
  REQUIRE(rknn_destroy_mem(context, memory) == RKNN_SUCC);
  extend.ctx = context;
  const Client borrower(without_weights(two_layers(1)), RKNN_FLAG_SHARE_WEIGHT_MEM, &extend);
  CHECK(borrower.run({{1}}) == Floats{9});
  CHECK(rknn_destroy(context) == RKNN_SUCC);
}

}  // namespace outcrop::test
