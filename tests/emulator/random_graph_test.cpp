// Random networks, in which each operator meets the layouts and scales that others leave behind.
#include <catch2/catch.hpp>

#include <cmath>

#include "support/all_kernels.h"
#include "support/emulation.h"
#include "support/model_writer.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

struct Image {
  int tensor;
  Shape shape;
};

// About half of its results are outputs.
class RandomGraph {
 public:
  RandomGraph(uint32_t seed, bool is_int8) : random_(seed), is_int8_(is_int8) {
    const Shape shape = {1, channels(), random_.between(4, 14), random_.between(4, 14)};
    input = random_.reals(element_count(shape), -1, 1);
    images_.push_back({writer.input(spec_of(shape)), shape});
    for (int node = 0; node < 7; ++node) {
      const Image x = images_[std::max<int64_t>(node - random_.pick({0, 0, 1, 2}), 0)];
      const auto add = random_.pick({&RandomGraph::convolve, &RandomGraph::convolve,
                                     &RandomGraph::pool, &RandomGraph::bend, &RandomGraph::join,
                                     &RandomGraph::scale, &RandomGraph::move});
      images_.push_back((this->*add)(x));
    }
    for (size_t number = 1; number < images_.size(); ++number) {
      if (random_.one_in(2) || number + 1 == images_.size()) {
        writer.output(images_[number].tensor);
      }
    }
  }

  ModelWriter writer;
  std::vector<float> input;

 private:
  int64_t channels() { return random_.pick({1, 3, 8, 16, 20, 33}); }

  TensorSpec spec_of(const Shape& shape) {
    return {shape, is_int8_ ? int8_range(-random_.real(1.5, 2), random_.real(1.5, 2)) : kFloat16};
  }

  Image node(const std::string& op, std::vector<int32_t> inputs, const Shape& shape,
             const nlohmann::json& attributes = {}) {
    return {writer.node(op, std::move(inputs), {spec_of(shape)}, attributes), shape};
  }

  static Shape strided(Shape shape, int64_t stride) {
    shape[kRowAxis] = (shape[kRowAxis] - 1) / stride + 1;
    shape[kColumnAxis] = (shape[kColumnAxis] - 1) / stride + 1;
    return shape;
  }

  Image convolve(const Image& x) {
    const int64_t kernel = random_.pick({1, 3, 3, 5});
    const WindowAxis axis = {kernel, random_.pick({1, 1, 2}), 1, kernel / 2};
    ConvolutionSpec spec;
    spec.op += random_.pick({"", "Relu", "LeakyRelu", "Sigmoid"});
    spec.window = {axis, axis};
    spec.is_depthwise = random_.one_in(2);
    Shape shape = strided(x.shape, axis.stride);
    shape[kChannelAxis] = spec.is_depthwise ? shape[kChannelAxis] : channels();
    const int64_t size = kernel * kernel * (spec.is_depthwise ? 1 : x.shape[kChannelAxis]);
    const double reach = 1 / std::sqrt(size);
    spec.weights = random_.reals(shape[kChannelAxis] * size, -reach, reach);
    spec.bias = random_.reals(shape[kChannelAxis], -0.3, 0.3);
    return {writer.convolution(x.tensor, spec, spec_of(shape)), shape};
  }

  Image pool(const Image& x) {
    if (random_.one_in(4)) {
      return node("GlobalAveragePool", {x.tensor}, {1, x.shape[kChannelAxis], 1, 1});
    }
    const int64_t stride = random_.pick({1, 2});
    return node(random_.pick({"MaxPool", "AveragePool"}), {x.tensor}, strided(x.shape, stride),
                {{"kernel_shape", {3, 3}}, {"strides", {stride, stride}}, {"pads", {1, 1, 1, 1}}});
  }

  Image bend(const Image& x) {
    if (random_.one_in(4)) {
      return node("exSoftmax13", {x.tensor}, x.shape, {{"axis", random_.pick({1, 3})}});
    }
    return node(random_.pick({"Relu", "Sigmoid", "exSwish", "Erf", "exHardSwish"}), {x.tensor},
                x.shape);
  }

  // With an earlier result of its shape, or with its own means.
  Image join(const Image& x) {
    Image y = *std::find_if(images_.begin(), images_.end(),
                            [&](const Image& each) { return each.shape == x.shape; });
    if (random_.one_in(2)) {
      y = node("GlobalAveragePool", {x.tensor}, {1, x.shape[kChannelAxis], 1, 1});
    }
    const bool is_swapped = random_.one_in(2);
    return node(random_.pick({"Add", "Sub", "Mul"}),
                {is_swapped ? y.tensor : x.tensor, is_swapped ? x.tensor : y.tensor}, x.shape);
  }

  // With a constant that varies along one axis.
  Image scale(const Image& x) {
    Shape shape(kImageRank, 1);
    const auto axis = random_.pick({kBatchAxis, kChannelAxis, kRowAxis, kColumnAxis});
    shape[axis] = x.shape[axis];
    const std::vector<float> values = random_.reals(shape[axis], -1, 1);
    const int constant = writer.constant({shape, kRealValues}, {values.begin(), values.end()});
    return node(random_.pick({"Add", "Mul", "PRelu", "Sub"}), {x.tensor, constant}, x.shape);
  }

  Image move(const Image& x) {
    Shape shape = x.shape;
    const auto axis = random_.pick({kChannelAxis, kRowAxis, kColumnAxis});
    if (random_.one_in(3)) {
      shape[axis] *= 2;
      return node("Concat", {x.tensor, x.tensor}, shape, {{"axis", axis}});
    }
    if (random_.one_in(2)) {
      std::swap(shape[kChannelAxis], shape[kRowAxis]);
      return node("Transpose", {x.tensor}, shape, {{"perm", {0, 2, 1, 3}}});
    }
    std::vector<double> pads(2 * kImageRank);
    pads[axis] = 2;
    pads[kImageRank + axis] = 3;
    shape[axis] += 5;
    return node("Pad", {x.tensor, writer.integers(pads)}, shape, {{"mode", "constant"}});
  }

  Random random_;
  bool is_int8_;
  std::vector<Image> images_;
};

}  // namespace

TEST_CASE("random graphs agree with the plain operators, with the same bits everywhere") {
  const uint32_t seed = GENERATE(range(0, 120));
  CAPTURE(seed);
  const bool is_int8 = seed % 3 != 0;
  const RandomGraph graph(seed, is_int8);
  const std::vector<uint8_t> model = graph.writer.finish();
  const auto plain = emulate(model, {graph.input},
                             {&kernels::kScalarKernels, 1, emulator::Tuning::kReferenceOnly});
  const auto tuned = emulate(model, {graph.input}, {kernels_under_test().front()});
  for (size_t output = 0; output < plain.size(); ++output) {
    // A step is at most 4 / 255, and one that rounds otherwise can grow on its way.
    CHECK(largest_difference(tuned[output], plain[output]) <= (is_int8 ? 0.05 : 0.005));
  }
  for (const kernels::Kernels* kernels : kernels_under_test()) {
    CAPTURE(kernels->name);
    CHECK((emulate(model, {graph.input}, {kernels, 3}) == tuned));
  }
}

}  // namespace outcrop::test
