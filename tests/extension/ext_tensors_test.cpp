// Tensors, and how they are filled.
#include <unistd.h>

#include <numeric>

#include "support/extension.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

rknn_ext_image image_of(rknn_ext_pixel_format format, const std::vector<uint8_t>& bytes,
                        uint32_t width, uint32_t height) {
  auto image = ext::defaults<rknn_ext_image>();
  image.format = format;
  image.data = bytes.data();
  image.size = bytes.size();
  image.width = width;
  image.height = height;
  return image;
}

Values drawn(const rknn_ext_image& image, ext::Shape shape,
             rknn_tensor_type type = RKNN_TENSOR_UINT8) {
  const ext::Tensor tensor{ext::Value(std::move(shape), type)};
  tensor.write(image);
  return tensor.read();
}

// The amplitude of a tone behind resampling from 48 to 16 kHz, away from the ends.
float resampled_amplitude(double hertz) {
  constexpr size_t kFrames = 3000;
  Values tone(kFrames);
  for (size_t i = 0; i < kFrames; ++i) {
    tone[i] = static_cast<float>(std::cos(2 * M_PI * hertz * static_cast<double>(i) / 48000));
  }
  const ext::Tensor tensor{ext::Value({kFrames / 3})};
  tensor.write(rknn_ext_audio{sizeof(rknn_ext_audio), RKNN_TENSOR_FLOAT32, tone.data(), kFrames, 1,
                              48000, 16000});
  const Values samples = tensor.read();
  return *std::max_element(samples.begin() + 100, samples.end() - 100);
}

}  // namespace

TEST_CASE("need 26: a tensor lies in a descriptor, from an offset on") {
  const ext::Instance instance(one_node("Neg", {{2}}));
  const UniqueFd file = make_memfd(32);
  {
    const UniqueFd closed_at_once(dup(file.get()));
    ext::bind(instance.input(), ext::Tensor(ext::Shape{2}, ext::in_fd(closed_at_once.get(), 4)));
    ext::bind(instance.output(),
              ext::Tensor(ext::Shape{2}, ext::in_fd(closed_at_once.get(), 16, 8)));
  }
  Values values = {9, 1, 2, 9, 9, 9, 9, 9};
  REQUIRE(pwrite(file.get(), values.data(), 32, 0) == 32);
  instance.run();
  REQUIRE(pread(file.get(), values.data(), 32, 0) == 32);
  CHECK(values == Values{9, 1, 2, 9, -1, -2, 9, 9});
  CHECK(instance.timing().copied_bytes == 0);
  check_throws(RKNN_ERR_PARAM_INVALID, "has 32 bytes",
               [&] { ext::Tensor(ext::Shape{2}, ext::in_fd(file.get(), 28)); });
}

TEST_CASE("need 27: a tensor made for its roles is used as it lies, and any other is converted") {
  const ext::Shape shape = {1, 3, 2, 2};
  const ext::Instance writer(one_node("Neg", shape));
  const ext::Instance reader(one_node("Relu", shape));
  const ext::Tensor between = ext::Tensor::for_roles({reader.input(), writer.output()});
  CHECK(between.describe().layout == RKNN_EXT_LAYOUT_NHWC);
  Values values(12);
  std::iota(values.begin(), values.end(), -12);
  ext::bind(writer.input(), tensor_of(shape, values));
  ext::bind(writer.output(), between);
  writer.run();
  CHECK(writer.timing().copied_bytes == 12 * sizeof(float));
  CHECK(infer(reader, between) == Values{12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1});
  CHECK(reader.timing().copied_bytes == 0);

  const ext::Instance other(one_node("Relu", {{12}}));
  check_throws(RKNN_ERR_PARAM_INVALID, "no tensor can serve both", [&] {
    ext::Tensor::for_roles({reader.input(), other.input()});
  });
}

TEST_CASE("a copy converts the type, the scale and the layout") {
  ext::Value padded({1, 2, 2, 1}, RKNN_TENSOR_UINT8, 0.5F, 10);
  padded.layout = RKNN_EXT_LAYOUT_NHWC;
  padded.w_stride = 2;
  const ext::Tensor target(padded);
  target.copy_from(tensor_of(padded.shape, {1, 2, 3, 400}));
  const auto bytes = target.lock<const uint8_t>();
  CHECK(std::vector<int>(bytes.begin(), bytes.end()) ==
        std::vector<int>{12, 16, 0, 0, 14, 255, 0, 0});
  check_throws(RKNN_ERR_PARAM_INVALID, "the source is [4]", [&] {
    target.copy_from(tensor_of({4}, {1, 2, 3, 4}));
  });
}

TEST_CASE("a model's mean and std apply to a tensor with a scale of its own") {
  const ext::Instance instance(open_bytes(identity_model({{1, 1, 1, 2}}, {10}, {4}).finish()));
  const ext::Tensor input{ext::Value({1, 1, 1, 2}, RKNN_TENSOR_INT8, 2, -5)};
  input.write(Values{14, 30});
  CHECK(infer(instance, input) == Values{1, 5});
  CHECK(ext::Tensor::for_roles({instance.input()}).describe().type == RKNN_TENSOR_FLOAT32);
}

TEST_CASE("need 28: readers share a lock, and a writer or a run is alone") {
  const ext::Instance instance(one_node("Neg", {{1}}));
  const ext::Tensor input = ext::bind_new(instance.input());
  const ext::Tensor output = ext::bind_new(instance.output());
  {
    const auto first = input.lock<const float>();
    const auto second = input.lock<const float>();
    instance.run();
    check_throws(RKNN_ERR_PARAM_INVALID, "locked already", [&] { input.lock<float>(); });
    const auto result = output.lock<const float>();
    check_throws(RKNN_ERR_FAIL, "is locked", [&] { instance.run(); });
  }
  input.lock<float>()[0] = 3;
  instance.run();
  CHECK(output.read() == Values{-3});
  check_refusal(RKNN_ERR_PARAM_INVALID, "not locked",
                [&] { return rknn_ext_tensor_unlock(input.get()); });
}

TEST_CASE("need 29: each pixel format gives the same colours") {
  // 75% red, in BT.601's own numbers. Rows have one byte of padding.
  using Frame = std::pair<rknn_ext_pixel_format, std::vector<uint8_t>>;
  const Frame frames[] = {
      {RKNN_EXT_PIXELS_RGB, {191, 0, 0, 191, 0, 0, 77, 191, 0, 0, 191, 0, 0, 77}},
      {RKNN_EXT_PIXELS_BGR, {0, 0, 191, 0, 0, 191, 77, 0, 0, 191, 0, 0, 191, 77}},
      {RKNN_EXT_PIXELS_YUYV, {65, 100, 65, 212, 77, 65, 100, 65, 212, 77}},
      {RKNN_EXT_PIXELS_NV12, {65, 65, 77, 65, 65, 77, 100, 212, 77}},
  };
  for (const Frame& frame : frames) {
    CAPTURE(frame.first);
    rknn_ext_image image = image_of(frame.first, frame.second, 2, 2);
    image.row_bytes =
        static_cast<uint32_t>(image.size / (frame.first == RKNN_EXT_PIXELS_NV12 ? 3 : 2));
    CHECK_THAT(drawn(image, {1, 3, 1, 1}), Catch::Approx(Values{191, 0, 0}).margin(1));
    CHECK_THAT(drawn(image, {1, 1, 1, 1}), Catch::Approx(Values{57}).margin(1));
    image.wants_bgr = 1;
    CHECK_THAT(drawn(image, {1, 3, 1, 1}), Catch::Approx(Values{0, 0, 191}).margin(1));
    image.size -= 2;
    check_throws(RKNN_ERR_PARAM_INVALID, "do not hold 2x2 pixels", [&] {
      drawn(image, {1, 3, 1, 1});
    });
  }
}

TEST_CASE("need 29: an image is scaled as ONNX's Resize does it, letterboxed and normalised") {
  const std::vector<uint8_t> pixels = Random(1).bytes(5 * 7);
  rknn_ext_image image = image_of(RKNN_EXT_PIXELS_GREY, pixels, 7, 5);
  const std::vector<int64_t> sizes = {1, 1, 3, 11};
  const ext::Graph graph;
  graph.constant("sizes", {{4}, RKNN_TENSOR_INT64}, ext::in_memory(sizes));
  graph.output(graph.add(
      "y",
      Op("Resize", {graph.input("x", {{1, 1, 5, 7}}), "", "", "sizes"}).text("mode", "linear")));
  const Values resized =
      infer(ext::Instance(graph.finish()), tensor_of({1, 1, 5, 7}, {pixels.begin(), pixels.end()}));
  CHECK_THAT(drawn(image, sizes, RKNN_TENSOR_FLOAT32), Catch::Approx(resized).margin(1e-3));

  const std::vector<uint8_t> wide = {30, 50};
  image = image_of(RKNN_EXT_PIXELS_GREY, wide, 2, 1);
  image.letterboxes = image.sample = 1;
  image.border = image.mean[0] = 10;
  image.std[0] = 20;
  const ext::Tensor batch = tensor_of({2, 1, 3, 2}, Values(12, 7));
  CHECK(batch.write(image).top == 1);
  CHECK_THAT(batch.read(), Catch::Approx(Values{7, 7, 7, 7, 7, 7, 0, 0, 1, 2, 0, 0}).margin(1e-5));
}

TEST_CASE("need 29: audio is mixed, scaled, padded and resampled") {
  const std::vector<int16_t> stereo = {16384, 0, -32768, -32768};
  rknn_ext_audio audio = {sizeof(audio), RKNN_TENSOR_INT16, stereo.data(), 2, 2, 0, 0};
  const ext::Tensor tensor = tensor_of({1, 3}, {9, 9, 9});
  tensor.write(audio);
  CHECK(tensor.read() == Values{0.25F, -1, 0});
  audio.frames = 4;
  audio.channels = 1;
  check_throws(RKNN_EXT_ERR_TOO_SMALL, "gives 4 samples", [&] { tensor.write(audio); });
  CHECK(resampled_amplitude(1000) == Approx(1).margin(0.01));
  CHECK(resampled_amplitude(12000) < 0.01);
}

}  // namespace outcrop::test
