// Finds speech in raw audio with a recurrent network such as Silero VAD. Its first input is a
// window of samples and its first output a probability. Its second output feeds its second input.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "common/program.h"
#include "rknn.hpp"

namespace example {
namespace {

constexpr double kSampleRate = 16000;
// Each window starts with the end of the one before.
constexpr size_t kOverlap = 64;

void detect_speech(const Arguments& arguments) {
  const rknn::Model model(arguments[0]);
  const rknn::Instance detector(model);
  detector.keep_state(model.outputs().at(1).name, model.inputs().at(1).name);
  const rknn::Tensor samples = rknn::bind_new(detector.input(), RKNN_TENSOR_FLOAT32);
  const rknn::Tensor speech = rknn::bind_new(detector.output(), RKNN_TENSOR_FLOAT32);

  std::vector<int16_t> window(samples.describe().shape.back());
  if (window.size() <= kOverlap) {
    throw std::runtime_error("the model's first input is no window of samples");
  }
  const size_t step = window.size() - kOverlap;
  const rknn_ext_audio audio = {
      sizeof(audio), RKNN_TENSOR_INT16, window.data(), window.size(), 1, 0, 0};

  for (const std::string& path : Arguments(arguments.begin() + 1, arguments.end())) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
      throw std::runtime_error("cannot read " + path);
    }
    detector.reset();
    std::fill(window.begin(), window.end(), 0);
    const auto step_bytes = static_cast<std::streamsize>(step * sizeof(int16_t));
    for (size_t start = 0; file.read(reinterpret_cast<char*>(&window[kOverlap]), step_bytes);
         start += step) {
      samples.write(audio);
      detector.run();
      std::printf("%.3f s: %.6f\n", static_cast<double>(start) / kSampleRate,
                  speech.lock<const float>()[0]);
      std::copy(window.end() - kOverlap, window.end(), window.begin());
    }
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 2, "MODEL MONO_16KHZ_16BIT.raw...",
                              example::detect_speech);
}
