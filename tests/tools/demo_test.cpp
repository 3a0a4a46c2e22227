#include <cstdio>

#include "support/client.h"

namespace outcrop::test {
namespace {

std::vector<uint8_t> read_test_set(const std::string& name, size_t header_size, size_t size) {
  const std::string command = "gzip -dc /usr/share/datasets/fashion-mnist/" + name;
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::vector<uint8_t> bytes(header_size + size);
  INFO("this test needs Debian's dataset-fashion-mnist");
  REQUIRE(std::fread(bytes.data(), 1, bytes.size(), pipe.get()) == bytes.size());
  return {&bytes[header_size], bytes.data() + bytes.size()};
}

}  // namespace

TEST_CASE("the demo model classifies Fashion-MNIST's test pictures", "[.demo]") {
  constexpr size_t kPictures = 10000;
  constexpr size_t kPixels = size_t{28} * 28;
  std::vector<uint8_t> pixels = read_test_set("t10k-images-idx3-ubyte.gz", 16, kPictures * kPixels);
  const std::vector<uint8_t> labels = read_test_set("t10k-labels-idx1-ubyte.gz", 8, kPictures);
  const std::vector<uint8_t> model = read_bytes(OUTCROP_SOURCE_DIR "/demo/fashion.rknn");
  CHECK(model.size() < 300000);

  const Client client(model);
  int correct = 0;
  for (size_t number = 0; number < kPictures; ++number) {
    rknn_input input = {0, &pixels[number * kPixels], kPixels,
                        0, RKNN_TENSOR_UINT8,         RKNN_TENSOR_NHWC};
    REQUIRE(rknn_inputs_set(client, 1, &input) == RKNN_SUCC);
    const std::vector<float> scores = client.run({});
    const auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    correct += best == labels[number] ? 1 : 0;
  }
  std::printf("%d of %zu pictures are classified correctly\n", correct, kPictures);
  CHECK(correct >= 9150);  // PyTorch gets 9205 with the float network.
}

}  // namespace outcrop::test
