#include "common/model.h"

#include <stdexcept>

namespace example {

void check(int code, const char* function) {
  if (code != RKNN_SUCC) {
    throw std::runtime_error(std::string(function) + " returned " + std::to_string(code));
  }
}

Context::Context(std::string model_path, uint32_t flags) {
  // With a size of 0, the second argument is a path.
  check(rknn_init(&handle_, model_path.data(), 0, flags, nullptr), "rknn_init");
}

rknn_input_output_num Context::counts() const {
  rknn_input_output_num counts{};
  check(rknn_query(handle_, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts)), "rknn_query");
  return counts;
}

rknn_tensor_attr Context::attr(rknn_query_cmd query, uint32_t index) const {
  rknn_tensor_attr attr{};
  attr.index = index;
  check(rknn_query(handle_, query, &attr, sizeof(attr)), "rknn_query");
  return attr;
}

Memory Context::own(rknn_tensor_mem* memory) const {
  if (memory == nullptr) {
    throw std::runtime_error("the runtime could not create the memory");
  }
  return {memory, {handle_}};
}

Picture picture_for(const rknn_tensor_attr& input, uint8_t fill) {
  if (input.fmt != RKNN_TENSOR_NHWC || input.dims[0] != 1 || input.dims[3] > 4) {
    throw std::runtime_error("the model's input is not one picture");
  }
  return {static_cast<int>(input.dims[2]), static_cast<int>(input.dims[1]),
          static_cast<int>(input.dims[3]), fill};
}

Picture load_picture_for(const rknn_tensor_attr& input, const std::string& path) {
  Picture picture = picture_for(input);
  picture.paste(Picture::load(path, picture.channels), 0, 0, picture.width, picture.height);
  return picture;
}

rknn_input input_for(Picture& picture) {
  rknn_input input{};
  input.index = 0;
  input.type = RKNN_TENSOR_UINT8;
  input.fmt = RKNN_TENSOR_NHWC;
  input.buf = picture.pixels.data();
  input.size = static_cast<uint32_t>(picture.pixels.size());
  return input;
}

std::vector<Output> get_outputs(const Context& context) {
  const uint32_t count = context.counts().n_output;
  std::vector<rknn_output> outputs(count);
  for (uint32_t index = 0; index < count; ++index) {
    outputs[index].index = index;
    outputs[index].want_float = 1;
  }
  check(rknn_outputs_get(context.handle(), count, outputs.data(), nullptr), "rknn_outputs_get");
  std::vector<Output> results;
  for (const rknn_output& output : outputs) {
    const auto* values = static_cast<const float*>(output.buf);
    results.push_back({context.attr(RKNN_QUERY_OUTPUT_ATTR, output.index),
                       {values, values + output.size / sizeof(float)}});
  }
  check(rknn_outputs_release(context.handle(), count, outputs.data()), "rknn_outputs_release");
  return results;
}

std::vector<Output> infer(const Context& context, Picture& picture) {
  rknn_input input = input_for(picture);
  check(rknn_inputs_set(context.handle(), 1, &input), "rknn_inputs_set");
  check(rknn_run(context.handle(), nullptr), "rknn_run");
  return get_outputs(context);
}

}  // namespace example
