#include "generated.h"

#include <cmath>
#include <random>
#include <string>

#include "support/model_writer.h"

namespace outcrop::tool {
namespace {

constexpr int64_t kSide = 224;
constexpr int64_t kClasses = 1000;
constexpr int64_t kDepthwise = 0;  // In place of a number of channels.

struct Features {
  int tensor = 0;
  Shape shape;

  int64_t channels() const { return shape[kChannelAxis]; }
};

class NetworkWriter {
 public:
  explicit NetworkWriter(DataType type) : type_(type) {}

  Features picture(int64_t rows, int64_t columns) {
    constexpr float kMiddle = 128;
    constexpr float kDeviation = 64;
    const Shape shape = {1, 3, rows, columns};
    return {
        writer_.input(spec_of(shape, false), std::vector(3, kMiddle), std::vector(3, kDeviation)),
        shape};
  }

  // `steps` is what is fused behind it, such as "AddRelu".
  Features convolve(const Features& x, int64_t channels, int64_t kernel, int64_t stride,
                    const std::string& steps, const Features& addend = {}) {
    test::ConvolutionSpec spec;
    spec.op += steps;
    spec.addend = addend.tensor;
    spec.window = {{kernel, stride, 1, kernel / 2}, {kernel, stride, 1, kernel / 2}};
    spec.is_depthwise = channels == kDepthwise;
    channels = spec.is_depthwise ? x.channels() : channels;
    const int64_t summands = kernel * kernel * (spec.is_depthwise ? 1 : x.channels());
    // Values keep their size through a Relu, and a residual branch adds little to its shortcut.
    const float variance = addend.tensor != 0 ? 0.05F : steps.empty() ? 1 : 2;
    spec.weights = draw(channels * summands, std::sqrt(variance / static_cast<float>(summands)));
    spec.bias = draw(channels, 0.05F);
    const Shape shape = strided(x.shape, channels, stride);
    const bool is_positive = !steps.empty() && steps != "Add";
    return {writer_.convolution(x.tensor, spec, spec_of(shape, is_positive)), shape};
  }

  Features halve_by_maximum(const Features& x) {
    const Shape shape = strided(x.shape, x.channels(), 2);
    const nlohmann::json window = {
        {"kernel_shape", {3, 3}}, {"strides", {2, 2}}, {"pads", {1, 1, 1, 1}}};
    return {writer_.node("MaxPool", {x.tensor}, {spec_of(shape, true)}, window), shape};
  }

  Features classify(const Features& x) {
    const Shape shape = {1, x.channels(), 1, 1};
    const int means = writer_.node("GlobalAveragePool", {x.tensor}, {spec_of(shape, true)});
    return convolve({means, shape}, kClasses, 1, 1, "");
  }

  std::vector<uint8_t> finish(const Features& result) {
    writer_.output(result.tensor);
    return writer_.finish();
  }

 private:
  static Shape strided(const Shape& shape, int64_t channels, int64_t stride) {
    return {1, channels, (shape[kRowAxis] - 1) / stride + 1, (shape[kColumnAxis] - 1) / stride + 1};
  }

  test::TensorSpec spec_of(const Shape& shape, bool is_positive) const {
    constexpr double kReach = 12;
    return {shape,
            is_float(type_) ? test::kFloat16 : test::int8_range(is_positive ? 0 : -kReach, kReach)};
  }

  // Bell-shaped, as trained weights are.
  std::vector<float> draw(int64_t count, float deviation) {
    std::normal_distribution<float> distribution(0, deviation);
    std::vector<float> values(count);
    for (float& value : values) {
      value = distribution(random_);
    }
    return values;
  }

  DataType type_;
  test::ModelWriter writer_;
  std::minstd_rand random_;
};

Features bottleneck(NetworkWriter& net, const Features& x, int64_t width, int64_t stride) {
  const int64_t channels = 4 * width;
  const Features shortcut = x.channels() == channels ? x : net.convolve(x, channels, 1, stride, "");
  const Features narrow = net.convolve(x, width, 1, 1, "Relu");
  const Features mixed = net.convolve(narrow, width, 3, stride, "Relu");
  return net.convolve(mixed, channels, 1, 1, "AddRelu", shortcut);
}

Features inverted_residual(NetworkWriter& net, const Features& x, int64_t expansion,
                           int64_t channels, int64_t stride) {
  const Features wide = expansion > 1 ? net.convolve(x, expansion * x.channels(), 1, 1, "Clip") : x;
  const Features mixed = net.convolve(wide, kDepthwise, 3, stride, "Clip");
  return stride == 1 && x.channels() == channels ? net.convolve(mixed, channels, 1, 1, "Add", x)
                                                 : net.convolve(mixed, channels, 1, 1, "");
}

}  // namespace

std::vector<uint8_t> generate_resnet50(DataType type) {
  constexpr int64_t kStemChannels = 64;
  constexpr int64_t kStemKernel = 7;
  constexpr int kBlocksOfStage[] = {3, 4, 6, 3};
  NetworkWriter net(type);
  Features x = net.convolve(net.picture(kSide, kSide), kStemChannels, kStemKernel, 2, "Relu");
  x = net.halve_by_maximum(x);
  int64_t width = kStemChannels;
  for (const int blocks : kBlocksOfStage) {
    for (int block = 0; block < blocks; ++block) {
      x = bottleneck(net, x, width, block == 0 && width > kStemChannels ? 2 : 1);
    }
    width *= 2;
  }
  return net.finish(net.classify(x));
}

std::vector<uint8_t> generate_mobilenetv2(DataType type) {
  struct Stage {
    int64_t expansion;
    int64_t channels;
    int blocks;
    int64_t stride;
  };
  constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                               {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  constexpr int64_t kStemChannels = 32;
  constexpr int64_t kLastChannels = 1280;
  NetworkWriter net(type);
  Features x = net.convolve(net.picture(kSide, kSide), kStemChannels, 3, 2, "Clip");
  for (const Stage& stage : kStages) {
    for (int block = 0; block < stage.blocks; ++block) {
      x = inverted_residual(net, x, stage.expansion, stage.channels, block == 0 ? stage.stride : 1);
    }
  }
  return net.finish(net.classify(net.convolve(x, kLastChannels, 1, 1, "Clip")));
}

std::vector<uint8_t> generate_chain(int64_t rows, int64_t columns, int blocks) {
  constexpr int64_t kChannels = 16;
  NetworkWriter net(DataType::kInt8);
  Features x = net.convolve(net.picture(rows, columns), kChannels, 3, 2, "Relu");
  for (int block = 0; block < blocks; ++block) {
    x = inverted_residual(net, x, 4, kChannels, 1);
  }
  return net.finish(x);
}

}  // namespace outcrop::tool
