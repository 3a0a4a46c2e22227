// Writes the camera tests' model. Of a 640x360 picture's eight upright bars, it picks the reddest.
#include <cstdlib>
#include <fstream>

#include "support/model_writer.h"

int main(int argc, char** argv) try {
  using outcrop::test::int8_range;
  if (argc != 2) {
    return EXIT_FAILURE;
  }
  outcrop::test::ModelWriter writer;
  int tensor = writer.input({{1, 3, 360, 640}, int8_range(0, 1)}, {0, 0, 0}, {255, 255, 255});
  outcrop::test::ConvolutionSpec redness;
  redness.weights = {1, -1, -1};
  redness.bias = {0};
  tensor = writer.convolution(tensor, redness, {{1, 1, 360, 640}, int8_range(-2, 1)});
  writer.output(writer.node("AveragePool", {tensor}, {{{1, 1, 1, 8}}},
                            {{"kernel_shape", {360, 80}}, {"strides", {360, 80}}}));
  const std::vector<uint8_t> model = writer.finish();
  std::ofstream file(argv[1], std::ios::binary);
  file.write(reinterpret_cast<const char*>(model.data()),
             static_cast<std::streamsize>(model.size()));
  return file.flush() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception&) {
  return EXIT_FAILURE;
}
