// Classifies the frames of a raw NV12 file in two stages: a network, and a graph that picks the
// best class. The scores between them stay where the network wrote them.
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "common/labels.h"
#include "common/program.h"
#include "rknn.hpp"

namespace example {
namespace {

using Node = rknn::Graph::Node;

// It takes the scores in the type that the network gives them in.
rknn::Model best_class_of(const rknn::Value& scores) {
  const rknn::Graph graph;
  graph.input("scores", scores);
  graph.add("row", Node("Flatten", {"scores"}).integers("axis", {0}));
  graph.output(graph.add("class", Node("ArgMax", {"row"}).integers("axis", {1})));
  return graph.finish();
}

void classify_frames(const Arguments& arguments) {
  const rknn::Instance network{rknn::Model(arguments[0])};
  auto on_cpu = rknn::defaults<rknn_ext_compile_options>();
  on_cpu.devices = "emulator";
  const rknn::Instance chooser(
      rknn::Compilation(best_class_of(network.output().describe()), on_cpu));
  const rknn::Pipeline pipeline({network, chooser}, {{network.output(), chooser.input()}});
  const rknn::Tensor picture = rknn::bind_new(network.input(), RKNN_TENSOR_UINT8);
  const rknn::Tensor best = rknn::bind_new(chooser.output());

  auto image = rknn::defaults<rknn_ext_image>();
  image.format = RKNN_EXT_PIXELS_NV12;
  image.width = std::stoul(arguments[3]);
  image.height = std::stoul(arguments[4]);
  image.letterboxes = 1;
  std::vector<char> frame(size_t{image.width} * image.height * 3 / 2);
  image.data = frame.data();
  image.size = frame.size();

  const Labels labels(arguments[1]);
  std::ifstream file(arguments[2], std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + arguments[2]);
  }
  while (file.read(frame.data(), static_cast<std::streamsize>(frame.size()))) {
    picture.write(image);
    pipeline.run();
    std::printf("%s; the second stage copied %" PRIu64 " bytes\n",
                labels.name(best.lock<const int64_t>()[0]).c_str(), chooser.timing().copied_bytes);
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 5, "MODEL LABELS FRAMES.nv12 WIDTH HEIGHT",
                              example::classify_frames);
}
