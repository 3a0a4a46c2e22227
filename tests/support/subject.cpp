#include "support/subject.h"

#include <array>

#include "base/environment.h"
#include "support/model_writer.h"
#include "support/random.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using ::rknn::check;

// A float16 convolution, and an int8 one that OpenCL leaves to the CPU.
std::vector<uint8_t> own_model() {
  constexpr int64_t kChannels = 3;
  constexpr int64_t kTaps = 9;
  const Shape image = {1, kChannels, 4, 4};
  Random random(1);
  ConvolutionSpec layer;
  layer.op = "ConvRelu";
  layer.window.rows.kernel = layer.window.columns.kernel = 3;
  layer.window.rows.pad = layer.window.columns.pad = 1;
  layer.weights = random.reals(kChannels * kChannels * kTaps, -1, 1);
  layer.bias = random.reals(kChannels, -1, 1);
  ModelWriter writer;
  const int features =
      writer.convolution(writer.input({image}, {128, 128, 128}, {64, 64, 64}), layer, {image});
  const int rounded = writer.node("exDataConvert", {features}, {{image, int8_range(0, 8)}});
  writer.output(features);
  writer.output(writer.convolution(rounded, layer, {image, int8_range(0, 16)}));
  return writer.finish();
}

}  // namespace

std::vector<uint8_t> subject_model() {
  const std::string_view name = environment_variable("OUTCROP_SUBJECT");
  return name.empty() ? own_model() : read_bytes(test_data() / "corpus" / name / "model.rknn");
}

::rknn::Instance load_model(std::vector<uint8_t>& model, uint32_t flags) {
  rknn_context context = 0;
  check(rknn_init(&context, model.data(), model.size(), flags, nullptr));
  return ::rknn::Instance(context);
}

::rknn::Instance duplicate(const ::rknn::Instance& original) {
  rknn_context context = original.get();
  rknn_context copy = 0;
  check(rknn_dup_context(&context, &copy));
  return ::rknn::Instance(copy);
}

rknn_tensor_attr query_attr(rknn_context context, rknn_query_cmd command, uint32_t index) {
  rknn_tensor_attr attr{};
  attr.index = index;
  check(rknn_query(context, command, &attr, sizeof(attr)));
  return attr;
}

Frame::Frame(rknn_context context, uint32_t seed) {
  rknn_input_output_num counts{};
  check(rknn_query(context, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts)));
  Random random(seed);
  for (uint32_t index = 0; index < counts.n_input; ++index) {
    pixels_.push_back(random.bytes(query_attr(context, RKNN_QUERY_INPUT_ATTR, index).n_elems));
  }
  set_inputs(context);
  check(rknn_run(context, nullptr));
  for (uint32_t index = 0; index < std::min<size_t>(counts.n_output, kMostOutputs); ++index) {
    std::vector<float>& values =
        results_.emplace_back(query_attr(context, RKNN_QUERY_OUTPUT_ATTR, index).n_elems);
    rknn_output output = {1, 1, index, values.data(),
                          static_cast<uint32_t>(values.size() * sizeof(float))};
    check(rknn_outputs_get(context, 1, &output, nullptr));
  }
}

void Frame::set_inputs(rknn_context context) const {
  for (uint32_t index = 0; index < pixels_.size(); ++index) {
    rknn_input input = {index,
                        const_cast<uint8_t*>(pixels_[index].data()),
                        static_cast<uint32_t>(pixels_[index].size()),
                        0,
                        RKNN_TENSOR_UINT8,
                        RKNN_TENSOR_NHWC};
    check(rknn_inputs_set(context, 1, &input));
  }
}

bool Frame::is_result_of(rknn_context context) const {
  std::array<rknn_output, kMostOutputs> outputs = {{{1, 0, 0, nullptr, 0}, {1, 0, 0, nullptr, 0}}};
  const auto count = static_cast<uint32_t>(results_.size());
  const int code = rknn_outputs_get(context, count, outputs.data(), nullptr);
  if (code != RKNN_SUCC && (outputs[0].buf != nullptr || outputs[1].index != 0)) {
    return false;  // A repeat with these entries would go wrong.
  }
  check(code);
  bool is_equal = true;
  for (uint32_t index = 0; index < count; ++index) {
    const auto* values = static_cast<const float*>(outputs[index].buf);
    is_equal = is_equal && std::equal(results_[index].begin(), results_[index].end(), values);
  }
  check(rknn_outputs_release(context, count, outputs.data()));
  return is_equal;
}

bool Frame::infer(rknn_context context) const {
  set_inputs(context);
  check(rknn_run(context, nullptr));
  return is_result_of(context);
}

}  // namespace outcrop::test
