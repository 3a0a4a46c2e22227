#include "resnet.h"

#include <cmath>
#include <random>

#include "model/onnx/writer.h"

namespace outcrop::tool {
namespace {

struct Features {
  std::string name;
  int64_t channels;
};

class ResNetWriter {
 public:
  std::string write() && {
    constexpr int64_t kSide = 224;
    constexpr int64_t kStemChannels = 64;
    constexpr int64_t kStemKernel = 7;
    constexpr int64_t kClasses = 1000;
    constexpr int64_t kOpset = 21;
    constexpr int kBlocksOfStage[] = {3, 4, 6, 3};
    writer_.add_input(onnx::describe_value("picture", DataType::kFloat32, {1, 3, kSide, kSide}));
    Features x = relu(convolve({"picture", 3}, kStemChannels, kStemKernel, 2));
    x.name = add("MaxPool", {x.name}, window(3, 2));
    int64_t width = kStemChannels;
    for (const int blocks : kBlocksOfStage) {
      for (int block = 0; block < blocks; ++block) {
        x = bottleneck(x, width, block == 0 && width > kStemChannels ? 2 : 1);
      }
      width *= 2;
    }
    const std::string pooled = add("Flatten", {add("GlobalAveragePool", {x.name})});
    const std::string scores = add("Gemm", {pooled, weights({x.channels, kClasses}, x.channels),
                                            weights({kClasses}, x.channels)});
    writer_.add_output(onnx::describe_value(scores, DataType::kFloat32, {1, kClasses}));
    return writer_.model(kOpset);
  }

 private:
  static Attributes window(int64_t kernel, int64_t stride) {
    Attributes attributes;
    attributes.set("kernel_shape", Attributes::Integers(2, kernel));
    attributes.set("strides", Attributes::Integers(2, stride));
    attributes.set("pads", Attributes::Integers(4, kernel / 2));
    return attributes;
  }

  std::string add(const std::string& op, std::vector<std::string> inputs,
                  const Attributes& attributes = {}) {
    std::string name = op + std::to_string(count_++);
    writer_.add_node({op, name, std::move(inputs), {name}, attributes, {}});
    return name;
  }

  // Of a size that keeps the values in range.
  std::string weights(const Shape& shape, int64_t summands) {
    const float reach = 1 / std::sqrt(static_cast<float>(summands));
    std::uniform_real_distribution<float> draw(-reach, reach);
    std::vector<float> values(element_count(shape));
    for (float& value : values) {
      value = draw(random_);
    }
    std::string name = "weights" + std::to_string(count_++);
    const Bytes bytes(values.data(), static_cast<int64_t>(values.size() * sizeof(float)));
    writer_.add_initializer(
        {name, onnx_number_of(DataType::kFloat32), shape, bytes.text(), {}, {}, {}});
    return name;
  }

  Features convolve(const Features& x, int64_t channels, int64_t kernel, int64_t stride = 1) {
    const int64_t summands = x.channels * kernel * kernel;
    const std::vector<std::string> operands = {
        x.name, weights({channels, x.channels, kernel, kernel}, summands),
        weights({channels}, summands)};
    return {add("Conv", operands, window(kernel, stride)), channels};
  }

  Features relu(const Features& x) { return {add("Relu", {x.name}), x.channels}; }

  Features bottleneck(const Features& x, int64_t width, int64_t stride) {
    const int64_t channels = 4 * width;
    const Features narrow = relu(convolve(relu(convolve(x, width, 1)), width, 3, stride));
    const Features wide = convolve(narrow, channels, 1);
    const Features shortcut = x.channels == channels ? x : convolve(x, channels, 1, stride);
    return relu({add("Add", {wide.name, shortcut.name}), channels});
  }

  onnx::Writer writer_;
  std::minstd_rand random_;
  int count_ = 0;
};

}  // namespace

std::string generate_resnet50() { return ResNetWriter().write(); }

}  // namespace outcrop::tool
