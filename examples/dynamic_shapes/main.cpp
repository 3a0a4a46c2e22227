// Runs a picture through a dynamic model at each size that the model lists.
#include <algorithm>
#include <cstdio>
#include <memory>

#include "common/model.h"
#include "common/program.h"

namespace example {
namespace {

void run_each_shape(const Arguments& arguments) {
  const Context context(arguments[0]);
  const auto range = std::make_unique<rknn_input_range>();  // It has 32 KB.
  check(rknn_query(context.handle(), RKNN_QUERY_INPUT_DYNAMIC_RANGE, range.get(), sizeof(*range)),
        "the query for a dynamic model's shapes");

  for (uint32_t set = 0; set < range->shape_number; ++set) {
    rknn_tensor_attr attr = context.attr(RKNN_QUERY_INPUT_ATTR, 0);
    std::copy_n(range->dyn_range[set], range->n_dims, attr.dims);
    check(rknn_set_input_shapes(context.handle(), 1, &attr), "rknn_set_input_shapes");

    Picture input = load_picture_for(context.attr(RKNN_QUERY_CURRENT_INPUT_ATTR, 0), arguments[1]);
    const std::vector<float> values = infer(context, input).front().values;
    std::printf("%dx%d: the first output has %zu values, up to %.3f\n", input.width, input.height,
                values.size(), *std::max_element(values.begin(), values.end()));
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 2, "MODEL PICTURE", example::run_each_shape);
}
