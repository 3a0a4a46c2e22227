// Writes small .rknn files, so that tests have models of their own.
//
// The files have RK3588's layout, but only the registers that the reader lifts. Their `toolkit`
// field says so, and they always run on the emulator.
#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "base/data_type.h"
#include "base/shape.h"
#include "model/window.h"

namespace outcrop::test {

inline constexpr Encoding kFloat16 = {DataType::kFloat16};

// The int8 encoding that spans a range, widened to hold 0.
Encoding int8_range(double low, double high);

struct TensorSpec {
  Shape shape;
  Encoding encoding = kFloat16;
};

struct ConvolutionSpec {
  static constexpr float kLeakySlope = 0.125F;
  static constexpr float kClipMaximum = 1.5F;

  // "Conv" or "ConvTranspose", then any of LeakyRelu, Sigmoid, Relu, Clip and Add.
  std::string op = "Conv";
  Window window;
  bool is_depthwise = false;
  // Real values, as [output channel][input channel][row][column]. A transposed convolution's are
  // ONNX's, but for having the output channel first.
  std::vector<float> weights;
  std::vector<float> bias;
  int addend = 0;
};

// A tensor or node as the file will hold it. Tests may damage one before finish().
struct WrittenTensor {
  std::string name;
  int kind = 0;
  int element_type = 0;
  int layout = 0;
  Shape shape;
  Shape native_shape;
  Encoding encoding;
  int64_t size = 0;
  std::vector<uint8_t> data;
};

struct WrittenTask {
  uint32_t enable_mask = 0;
  std::vector<std::pair<uint16_t, uint32_t>> writes;
};

// NOLINTNEXTLINE(bugprone-exception-escape): an empty JSON value throws nothing.
struct WrittenNode {
  std::string op;
  std::string name;
  bool is_for_npu = true;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  nlohmann::json attributes;
  std::vector<WrittenTask> tasks;
};

// Functions return the index of the tensor that they add.
class ModelWriter {
 public:
  std::string soc = "rk3588";
  std::string npu_design = "RKNPU v2";
  std::string custom_string;
  int batch_size = 1;
  std::vector<WrittenTensor> tensors = {{}};
  std::vector<WrittenNode> nodes;

  int input(const TensorSpec& spec, std::vector<float> mean = {}, std::vector<float> std = {});
  int constant(const TensorSpec& spec, const std::vector<double>& stored);
  int integers(const std::vector<double>& values);
  int convolution(int input, const ConvolutionSpec& spec, const TensorSpec& result);
  // Several results get consecutive indices.
  int node(const std::string& op, std::vector<int32_t> inputs,
           const std::vector<TensorSpec>& results, nlohmann::json attributes = {});
  void output(int tensor);

  std::vector<uint8_t> finish() const;

 private:
  int add(WrittenTensor tensor);
  int activation(const TensorSpec& spec, int kind);

  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;
  std::vector<std::vector<float>> means_;
  std::vector<std::vector<float>> deviations_;
};

}  // namespace outcrop::test
