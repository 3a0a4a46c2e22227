// One small model for tests that run on every backend, and frames for it.
#pragma once

#include <cstdint>
#include <vector>

#include "rknn.hpp"

namespace outcrop::test {

// The case of the corpus that OUTCROP_SUBJECT names, or else a model of our own. Only the vendor's
// files have NPU commands.
std::vector<uint8_t> subject_model();

::rknn::Instance load_model(std::vector<uint8_t>& model, uint32_t flags = 0);
::rknn::Instance duplicate(const ::rknn::Instance& original);

rknn_tensor_attr query_attr(rknn_context context, rknn_query_cmd command, uint32_t index = 0);

// Random pixels for each input, and the outputs that `context` gives for them. Its functions throw
// the library's errors, and allocate nothing themselves.
class Frame {
 public:
  Frame(rknn_context context, uint32_t seed);

  void set_inputs(rknn_context context) const;

  // Whether the context's outputs are this frame's, bit for bit.
  bool is_result_of(rknn_context context) const;

  // Both, with a run between them.
  bool infer(rknn_context context) const;

  const std::vector<std::vector<uint8_t>>& pixels() const { return pixels_; }
  const std::vector<std::vector<float>>& results() const { return results_; }

 private:
  static constexpr size_t kMostOutputs = 2;

  std::vector<std::vector<uint8_t>> pixels_;
  std::vector<std::vector<float>> results_;
};

}  // namespace outcrop::test
