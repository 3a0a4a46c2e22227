#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>

#include "support/all_kernels.h"
#include "support/emulation.h"
#include "support/model_writer.h"
#include "support/random.h"
#include "support/random_window.h"

namespace outcrop::test {
namespace {

constexpr double kOutputReach = 2;

struct Case {
  ConvolutionSpec spec;
  Shape input;
  Shape output;
  bool is_int8 = true;

  bool has(const char* step) const { return spec.op.find(step) != std::string::npos; }
};

// ONNX's definition, from the real weights: every input adds to the outputs that it reaches.
std::vector<double> sums_by_definition(const Case& layer, const std::vector<float>& input) {
  const auto& [rows, columns] = layer.spec.window;
  const bool is_transposed = layer.has("Transpose");
  const Shape& coarse = is_transposed ? layer.input : layer.output;
  const Shape& fine = is_transposed ? layer.output : layer.input;
  const int64_t taps = rows.kernel * columns.kernel;
  const int64_t depth = layer.spec.is_depthwise ? 1 : layer.input[1];
  const int64_t input_pixels = layer.input[2] * layer.input[3];
  const int64_t output_pixels = layer.output[2] * layer.output[3];
  std::vector<double> sums(element_count(layer.output));
  for (int64_t plane = 0; plane < layer.output[0] * layer.output[1]; ++plane) {
    const int64_t channel = plane % layer.output[1];
    std::fill_n(&sums[plane * output_pixels], output_pixels, layer.spec.bias[channel]);
    for (int64_t i = 0; i < depth * taps; ++i) {
      const float weight = layer.spec.weights[channel * depth * taps + i];
      const int64_t source =
          plane / layer.output[1] * layer.input[1] + (layer.spec.is_depthwise ? channel : i / taps);
      for (int64_t pixel = 0; pixel < coarse[2] * coarse[3]; ++pixel) {
        const int64_t y =
            pixel / coarse[3] * rows.stride - rows.pad + i % taps / columns.kernel * rows.dilation;
        const int64_t x = pixel % coarse[3] * columns.stride - columns.pad +
                          i % columns.kernel * columns.dilation;
        if (y >= 0 && y < fine[2] && x >= 0 && x < fine[3]) {
          sums[plane * output_pixels + (is_transposed ? y * fine[3] + x : pixel)] +=
              weight * input[source * input_pixels + (is_transposed ? pixel : y * fine[3] + x)];
        }
      }
    }
  }
  return sums;
}

std::vector<float> by_definition(const Case& layer, const std::vector<float>& input,
                                 const std::vector<float>& addend) {
  std::vector<float> results;
  for (double value : sums_by_definition(layer, input)) {
    const double added = layer.has("Add") ? addend[results.size()] : 0;
    value += layer.has("AddRelu") ? added : 0;
    if (layer.has("Relu") && value < 0) {
      value *= layer.has("Leaky") ? ConvolutionSpec::kLeakySlope : 0;
    }
    value = layer.has("Clip") ? std::clamp<double>(value, 0, ConvolutionSpec::kClipMaximum) : value;
    value = layer.has("Sigmoid") ? 1 / (1 + std::exp(-value)) : value;
    value += layer.has("AddRelu") ? 0 : added;
    results.push_back(
        static_cast<float>(layer.is_int8 ? std::clamp(value, -kOutputReach, kOutputReach) : value));
  }
  return results;
}

// Fills in the output's size and the weights.
void complete(Case& layer, Random& random, int64_t output_channels) {
  const auto size = [&](const WindowAxis& axis, int64_t& input) {
    input = std::max(input, axis.extent() + 1);
    return layer.has("Transpose") ? axis.span(input) - 2 * axis.pad
                                  : (input + 2 * axis.pad - axis.extent()) / axis.stride + 1;
  };
  ConvolutionSpec& spec = layer.spec;
  spec.op += random.pick(
      {"", "Relu", "LeakyRelu", "Clip", "Sigmoid", "Add", "AddRelu", "ReluAdd", "LeakyReluAdd"});
  layer.output = {layer.input[0], spec.is_depthwise ? layer.input[1] : output_channels,
                  size(spec.window.rows, layer.input[2]),
                  size(spec.window.columns, layer.input[3])};
  const int64_t kernel_size = spec.window.rows.kernel * spec.window.columns.kernel *
                              (spec.is_depthwise ? 1 : layer.input[1]);
  const double reach = 1.5 / std::sqrt(kernel_size);
  // Lopsided, so that the weights' zero points matter.
  spec.weights = random.reals(layer.output[1] * kernel_size, -reach * random.real(0.5, 1), reach);
  spec.bias = random.reals(layer.output[1], -0.5, 0.5);
}

void check_layer(Case layer, Random& random) {
  const auto encoding = [&](double low, double high) {
    return layer.is_int8 ? int8_range(low, high) : kFloat16;
  };
  const Encoding result = encoding(-kOutputReach, kOutputReach);
  ModelWriter writer;
  const int input = writer.input({layer.input, encoding(-1, 1.3)});
  std::vector<std::vector<float>> data = {random.reals(element_count(layer.input), -1, 1.3)};
  if (layer.has("Add")) {
    layer.spec.addend = writer.input({layer.output, encoding(-0.4, 1)});
    data.push_back(random.reals(element_count(layer.output), -0.4, 1));
  }
  writer.output(writer.convolution(input, layer.spec, {layer.output, result}));
  const std::vector<uint8_t> model = writer.finish();
  CAPTURE(layer.spec.op, layer.input, layer.output, layer.is_int8, layer.spec.is_depthwise);

  const std::vector<float> reference =
      emulate(model, data, {&kernels::kScalarKernels, 1, emulator::Tuning::kReferenceOnly})[0];
  CHECK(largest_difference(reference, by_definition(layer, data.front(), data.back())) <
        (layer.is_int8 ? 3 * result.scale : 0.01));
  const std::vector<float> tuned = emulate(model, data, {kernels_under_test().front()})[0];
  CHECK(largest_difference(tuned, reference) <= (layer.is_int8 ? 1.001 * result.scale : 0.004));
  for (const kernels::Kernels* kernels : kernels_under_test()) {
    for (const int threads : {1, 3}) {
      CAPTURE(kernels->name, threads);
      CHECK(largest_difference(emulate(model, data, {kernels, threads})[0], tuned) == 0);
    }
  }
}

// Below, at and above the vectors and the tiles.
int64_t random_channels(Random& random) {
  return random.pick({1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 33, 49, 64, 65});
}

}  // namespace

TEST_CASE("any convolution is right, with the same bits from all kernels and thread counts") {
  const uint32_t seed = GENERATE(range(0, 160));
  CAPTURE(seed);
  Random random(seed);
  Case layer;
  layer.is_int8 = !random.one_in(3);
  layer.spec.op = random.one_in(4) ? "ConvTranspose" : "Conv";
  layer.spec.is_depthwise = random.one_in(3);
  if (!random.one_in(5)) {
    layer.spec.window = {random_axis(random), random_axis(random)};
  }
  layer.input = {random.pick({1, 1, 2}), random_channels(random), random.between(1, 8),
                 random.between(1, 8)};
  complete(layer, random, random_channels(random));
  check_layer(layer, random);
}

TEST_CASE("3x3 layers give the same bits in Winograd's form as directly") {
  const uint32_t seed = GENERATE(range(0, 10));
  CAPTURE(seed);
  Random random(seed);
  Case layer;
  layer.spec.window = {{3, 1, 1, random.between(0, 2)}, {3, 1, 1, random.between(0, 2)}};
  layer.input = {random.pick({1, 2}), random.pick({12, 16, 22, 32}), random.between(17, 25),
                 random.between(17, 25)};
  complete(layer, random, random.pick({13, 16, 24}));
  check_layer(layer, random);
}

TEST_CASE("Winograd's form is exact at the limits of inputs and weights") {
  // The signs that make a point largest, and sums on both sides of the largest that it takes.
  const int64_t depth = GENERATE(114, 116);
  const float sign = GENERATE(1.0F, -1.0F);
  const Shape shape = {1, depth, 16, 16};
  ConvolutionSpec spec;
  spec.window = {{3, 1, 1, 1}, {3, 1, 1, 1}};
  spec.weights.assign(32 * depth * 9, sign);
  spec.bias.assign(32, 0);
  ModelWriter writer;
  const int input = writer.input({shape, int8_range(-1, 1)});
  writer.output(writer.convolution(input, spec, {{1, 32, 16, 16}, int8_range(-1100, 1100)}));
  std::vector<float> values(element_count(shape), -1);
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_chequered = i / 16 % 16 >= 8;
    values[i] = is_chequered && (i % 16 / 2 + i / 32) % 2 == 0 ? 1 : -1;
  }
  const auto plain = emulate(writer.finish(), {values},
                             {&kernels::kScalarKernels, 1, emulator::Tuning::kReferenceOnly});
  for (const kernels::Kernels* kernels : kernels_under_test()) {
    CHECK((emulate(writer.finish(), {values}, {kernels}) == plain));
  }
}

TEST_CASE("large layers are right with narrow weights, and shared out by channels") {
  const uint32_t seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  Random random(seed);
  Case layer;
  layer.is_int8 = seed % 4 != 0;
  const WindowAxis axis = seed < 4 ? WindowAxis() : WindowAxis{3, 2, 1, 1};
  layer.spec.window = {axis, axis};
  layer.input = {1, seed < 4 ? 251 : 29, random.pick({1, 3, 7}), random.pick({2, 3})};
  complete(layer, random, random.pick({270, 300}));
  check_layer(layer, random);
}

TEST_CASE("depthwise windows slide along rows of any length") {
  const uint32_t seed = GENERATE(range(0, 24));
  CAPTURE(seed);
  Random random(seed);
  Case layer;
  layer.is_int8 = !random.one_in(3);
  layer.spec.is_depthwise = true;
  const WindowAxis axis = {random.pick({3, 5}), random.pick({1, 2}), 1, random.between(0, 2)};
  layer.spec.window = {random.one_in(2) ? axis : random_axis(random), axis};
  layer.input = {1, random_channels(random), 4, random.between(7, 35)};
  complete(layer, random, 0);
  check_layer(layer, random);
}

TEST_CASE("upsampling layers are right as one 1x1 convolution") {
  const uint32_t seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Random random(seed);
  const int64_t rows = random.between(1, 3);
  Case layer;
  layer.is_int8 = seed % 2 == 0;
  layer.spec.op = "ConvTranspose";
  layer.spec.window = {{rows, rows, 1, 0}, {2, 2, 1, 0}};
  layer.input = {random.pick({1, 2}), random_channels(random), 5, 4};
  complete(layer, random, random.pick({1, 5, 16}));
  check_layer(layer, random);
}

TEST_CASE("images of many bands and chunks are right") {
  const uint32_t seed = GENERATE(range(0, 4));
  CAPTURE(seed);
  Random random(seed);
  Case layer;
  const WindowAxis axes[] = {{1, 1, 1, 0}, {3, 2, 1, 1}, {5, 1, 1, 2}, {4, 2, 1, 1}};
  layer.spec.op = seed == 3 ? "ConvTranspose" : "Conv";
  layer.spec.is_depthwise = seed >= 2;
  layer.spec.window = {axes[seed], axes[seed]};
  layer.input = {1, 12, 75, 90};
  complete(layer, random, 10);
  check_layer(layer, random);
}

TEST_CASE("a sum too large for int32 is still right") {
  constexpr int64_t kDepth = 40000;
  ModelWriter writer;
  ConvolutionSpec spec;
  spec.weights.assign(kDepth, 1);
  spec.bias = {0};
  const int input = writer.input({{1, kDepth, 1, 1}, int8_range(0, 1)});
  writer.output(writer.convolution(input, spec, {{1, 1, 1, 1}, int8_range(0, 51000)}));
  CHECK(emulate(writer.finish(), {std::vector<float>(kDepth, 1)})[0][0] == Approx(kDepth));
}

}  // namespace outcrop::test
