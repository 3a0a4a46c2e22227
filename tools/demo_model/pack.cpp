// Turns the JSON of train.py into an int8 .rknn file, with the tests' writer.
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "support/model_writer.h"

namespace outcrop::test {
namespace {

using Json = nlohmann::json;

int add_layer(ModelWriter& writer, int input, const Json& layer) {
  const int64_t kernel = layer["kernel"];
  const Shape shape = layer["shape"];
  if (layer["op"] == "MaxPool") {
    return writer.node("MaxPool", {input}, {{shape, writer.tensors[input].encoding}},
                       {{"kernel_shape", {kernel, kernel}}, {"strides", {kernel, kernel}}});
  }
  ConvolutionSpec spec;
  spec.op = layer["op"];
  spec.window.rows = spec.window.columns = {kernel, 1, 1, layer["pad"]};
  spec.weights = layer["weights"].get<std::vector<float>>();
  spec.bias = layer["bias"].get<std::vector<float>>();
  return writer.convolution(input, spec, {shape, int8_range(layer["range"][0], layer["range"][1])});
}

std::vector<uint8_t> pack(const Json& network) {
  ModelWriter writer;
  writer.custom_string = "Trained on Fashion-MNIST, copyright 2017 Zalando SE, MIT licence";
  int tensor = writer.input({network["input_shape"], int8_range(0, 1)}, {0}, {UINT8_MAX});
  writer.tensors[tensor].name = "picture";
  for (const Json& layer : network["layers"]) {
    tensor = add_layer(writer, tensor, layer);
  }
  const Shape scores = {1, writer.tensors[tensor].shape[kChannelAxis]};
  tensor = writer.node("Reshape", {tensor}, {{scores, writer.tensors[tensor].encoding}});
  tensor = writer.node("exSoftmax13", {tensor}, {{scores}});
  writer.tensors[tensor].name = "probabilities";
  writer.output(tensor);
  return writer.finish();
}

}  // namespace
}  // namespace outcrop::test

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: pack_demo_model NETWORK.json MODEL.rknn\n";
    return EXIT_FAILURE;
  }
  try {
    const std::vector<uint8_t> model =
        outcrop::test::pack(nlohmann::json::parse(std::ifstream(argv[1])));
    std::ofstream file(argv[2], std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(model.data()),
               static_cast<std::streamsize>(model.size()));
    file.close();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
