// A runtime in a process of its own, which contestant.py drives:
//
//   time_RUNTIME MODEL THREADS INPUT OUTPUT
//
// INPUT has the raw bytes of the model's one input. The program prints the milliseconds that
// loading took. For each number that it then reads, it infers once to warm up and that often again,
// and prints the median. At the end it writes the first output as float32, and prints its peak
// memory in kB.
#pragma once

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "rknn/statistics.h"

namespace outcrop::tool {

struct Entry {
  std::string model;
  int threads;
  std::vector<char> input;
};

inline std::vector<char> contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<char> bytes(file.tellg());
  file.seekg(0).read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

inline std::string peak_kilobytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return word;
}

// A Runtime is made from an Entry. It has load(), bind(), infer() and first_output().
template <typename Runtime>
int compete(int argc, char** argv) try {
  enum Argument { kModel = 1, kThreads, kInput, kOutput, kCount };
  if (argc != kCount) {
    throw std::invalid_argument("the arguments are MODEL THREADS INPUT OUTPUT");
  }
  Entry entry = {argv[kModel], std::stoi(argv[kThreads]), contents_of(argv[kInput])};
  Runtime runtime(entry);
  const Stopwatch loading;
  runtime.load();
  std::cout << loading.milliseconds() << std::endl;
  runtime.bind();
  for (size_t runs = 0; std::cin >> runs;) {
    std::vector<double> times(runs);
    runtime.infer();
    for (double& time : times) {
      const Stopwatch inference;
      runtime.infer();
      time = inference.milliseconds();
    }
    std::cout << median(times) << std::endl;
  }
  std::ofstream(argv[kOutput], std::ios::binary) << runtime.first_output();
  std::cout << peak_kilobytes() << std::endl;
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << std::endl;
  return EXIT_FAILURE;
}

}  // namespace outcrop::tool
