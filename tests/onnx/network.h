// Writes small ONNX files, so that tests have models of their own.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/onnx/writer.h"
#include "support/random.h"

namespace outcrop::test {

using Integers = Attributes::Integers;
using Reals = Attributes::Reals;

// Functions return the name of the tensor that they add.
class Network {
 public:
  static constexpr int64_t kUsualOpset = 21;

  onnx::Writer writer;
  int64_t opset = kUsualOpset;
  onnx::Entries metadata;

  std::string input(const Shape& shape, DataType type = DataType::kFloat32);
  std::string constant(const Shape& shape, const Reals& values, DataType type = DataType::kFloat32);
  std::string integers(const Reals& values);
  // From -1 to 1, or from -127 to 127 for integers.
  std::string weights(const Shape& shape, DataType type = DataType::kFloat32);
  std::string node(const std::string& op, std::vector<std::string> inputs,
                   const Attributes::Map& attributes = {});
  // A QuantizeLinear, and its DequantizeLinear.
  std::string quantized(const std::string& value, double scale, double zero_point, DataType type);
  // Without a shape, which the reader must then infer.
  void output(const std::string& name, DataType type = DataType::kFloat32);

  std::vector<uint8_t> finish() const;

 private:
  std::string fresh_name(const std::string& stem);

  int name_count_ = 0;
  Random random_{1};
};

}  // namespace outcrop::test
