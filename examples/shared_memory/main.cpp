// Runs two classifiers on one picture, with one buffer for the intermediate tensors of both.
// Models that take turns need only as much of that memory as the larger of them.
#include <algorithm>
#include <cstdio>

#include "common/model.h"
#include "common/program.h"
#include "common/scores.h"

namespace example {
namespace {

uint32_t internal_size(const Context& context) {
  rknn_mem_size sizes{};
  check(rknn_query(context.handle(), RKNN_QUERY_MEM_SIZE, &sizes, sizeof(sizes)), "rknn_query");
  return sizes.total_internal_size;
}

Memory bind_picture(const Context& context, const char* path) {
  rknn_tensor_attr input = context.attr(RKNN_QUERY_NATIVE_INPUT_ATTR, 0);
  Picture picture = load_picture_for(input, path);

  // The NPU's rows are w_stride pixels apart, which can be more than the width.
  const size_t row_bytes = size_t{input.w_stride} * picture.channels;
  Memory memory = context.allocate(row_bytes * picture.height);
  for (int row = 0; row < picture.height; ++row) {
    std::copy_n(picture.at(0, row), picture.width * picture.channels,
                static_cast<uint8_t*>(memory->virt_addr) + row * row_bytes);
  }
  input.type = RKNN_TENSOR_UINT8;
  check(rknn_set_io_mem(context.handle(), memory.get(), &input), "rknn_set_io_mem");
  return memory;
}

void classify_with_both(const char* first_model, const char* second_model, const char* picture) {
  const Context first(first_model, RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE);
  const Context second(second_model, RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE);
  const Memory shared = first.allocate(std::max(internal_size(first), internal_size(second)));
  std::printf("%u bytes of internal memory instead of %u\n", shared->size,
              internal_size(first) + internal_size(second));

  for (const Context* context : {&first, &second}) {
    check(rknn_set_internal_mem(context->handle(), shared.get()), "rknn_set_internal_mem");
    const Memory input = bind_picture(*context, picture);
    const Scores scores(*context);
    check(rknn_run(context->handle(), nullptr), "rknn_run");
    const auto [best, score] = scores.best();
    std::printf("class %zu: %.3f\n", best, score);
  }
}

void classify(const Arguments& arguments) {
  classify_with_both(arguments[0].c_str(), arguments[1].c_str(), arguments[2].c_str());
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 3, "MODEL MODEL PICTURE", example::classify);
}
