// From rknn_inputs_set, with uint8 pictures or float32, to rknn_outputs_get with float32.
#include "contestant.h"
#include "rknn_api.h"

namespace outcrop::tool {
namespace {

void check(int code) {
  if (code != RKNN_SUCC) {
    throw std::runtime_error("a call returned " + std::to_string(code));
  }
}

class Outcrop {
 public:
  explicit Outcrop(Entry& entry) : entry_(entry) {
    setenv("RKNN_THREADS", std::to_string(entry.threads).c_str(), 1);
  }

  void load() { check(rknn_init(&context_, entry_.model.data(), 0, 0, nullptr)); }

  void bind() {
    rknn_tensor_attr attr{};
    check(rknn_query(context_, RKNN_QUERY_INPUT_ATTR, &attr, sizeof(attr)));
    input_.buf = entry_.input.data();
    input_.size = entry_.input.size();
    input_.type = input_.size == attr.n_elems ? RKNN_TENSOR_UINT8 : RKNN_TENSOR_FLOAT32;
    input_.fmt = attr.fmt;
    rknn_input_output_num counts{};
    check(rknn_query(context_, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts)));
    for (attr.index = 0; attr.index < counts.n_output; ++attr.index) {
      check(rknn_query(context_, RKNN_QUERY_OUTPUT_ATTR, &attr, sizeof(attr)));
      const uint32_t size = attr.n_elems * sizeof(float);
      outputs_.push_back({1, 1, attr.index, buffers_.emplace_back(size).data(), size});
    }
  }

  void infer() {
    check(rknn_inputs_set(context_, 1, &input_));
    check(rknn_run(context_, nullptr));
    check(rknn_outputs_get(context_, outputs_.size(), outputs_.data(), nullptr));
    check(rknn_outputs_release(context_, outputs_.size(), outputs_.data()));
  }

  std::string_view first_output() const { return {buffers_[0].data(), buffers_[0].size()}; }

 private:
  Entry& entry_;
  rknn_context context_ = 0;
  rknn_input input_{};
  std::vector<rknn_output> outputs_;
  std::vector<std::vector<char>> buffers_;
};

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) {
  return outcrop::tool::compete<outcrop::tool::Outcrop>(argc, argv);
}
