// write_network FILE resnet50 | mobilenetv2 | chain ROWS COLUMNS BLOCKS
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "generated.h"

namespace outcrop::tool {
namespace {

std::vector<uint8_t> generate(const std::vector<std::string>& words) {
  if (words.at(0) == "resnet50") {
    return generate_resnet50(DataType::kInt8);
  }
  if (words.at(0) == "mobilenetv2") {
    return generate_mobilenetv2(DataType::kFloat16);  // The corpus has it in int8.
  }
  return generate_chain(std::stoi(words.at(1)), std::stoi(words.at(2)), std::stoi(words.at(3)));
}

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) try {
  const std::vector<uint8_t> bytes =
      outcrop::tool::generate({argv + std::min(argc, 2), argv + argc});
  std::ofstream file(argv[1], std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()),
             static_cast<std::streamsize>(bytes.size()));
  return file.flush() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
