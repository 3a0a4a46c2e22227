// What a run costs by itself, and what the cache saves.
//
// Usage: bench_extension FOLDER, where it may write 200 MB for a while.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "networks/generated.h"
#include "rknn.hpp"
#include "rknn/export/model.h"
#include "rknn/statistics.h"

namespace outcrop::tool {
namespace {

namespace ext = ::rknn;

constexpr int kRounds = 9;

void measure_runs() {
  constexpr uint32_t kRuns = 100000;
  const ext::Graph graph;
  graph.output(graph.add("y", {"Relu", {graph.input("x", {{1, 16}})}}));
  const ext::Instance instance(graph.finish());
  ext::bind_new(instance.input());
  ext::bind_new(instance.output());
  std::vector<double> in_burst;
  std::vector<double> single;
  for (int round = 0; round < kRounds; ++round) {
    const Stopwatch burst;
    instance.run({kRuns, 0, 0, {}});
    in_burst.push_back(burst.milliseconds() * 1e3 / kRuns);
    const Stopwatch calls;
    for (uint32_t run = 0; run < kRuns; ++run) {
      instance.run();
    }
    single.push_back(calls.milliseconds() * 1e3 / kRuns);
  }
  std::printf("a one-node graph: %.2f us for each run of a burst, %.2f us for a call of its own\n",
              median(in_burst), median(single));
}

// The milliseconds to open the file, and those to compile it and make an instance.
std::pair<double, double> time_loading(const std::string& path, const char* cache, bool is_stored) {
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.devices = "emulator";
  options.cache_folder = cache;
  const Stopwatch stopwatch;
  const ext::Model model(path);
  const double opening = stopwatch.milliseconds();
  const ext::Compilation compilation(model, options);
  const ext::Instance instance(compilation);
  const double compiling = stopwatch.milliseconds() - opening;
  if ((compilation.describe().was_stored != 0) != is_stored) {
    throw std::runtime_error("the cache was not used as expected");
  }
  return {opening, compiling};
}

std::string resnet50_in_float32() {
  const std::vector<uint8_t> bytes = generate_resnet50(DataType::kFloat16);
  const FileBytes contents({bytes.data(), static_cast<int64_t>(bytes.size())}, nullptr);
  return export_model(read_model_file(contents).value()).value();
}

void measure_cache(const std::filesystem::path& folder) {
  const std::string path = folder / "resnet50.onnx";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  std::ofstream(path, std::ios::binary) << resnet50_in_float32();
  time_loading(path, folder.c_str(), false);
  std::vector<double> fresh;
  std::vector<double> cached;
  std::vector<double> whole_ratios;
  for (int round = 0; round < kRounds; ++round) {
    const auto [first_opening, compiling] = time_loading(path, nullptr, false);
    const auto [second_opening, loading] = time_loading(path, folder.c_str(), true);
    fresh.push_back(compiling);
    cached.push_back(loading);
    whole_ratios.push_back((first_opening + compiling) / (second_opening + loading));
  }
  std::filesystem::remove_all(folder);
  std::printf("ResNet-50: %.0f ms to compile, %.0f ms from the cache: %.1f times as fast\n",
              median(fresh), median(cached), median(fresh) / median(cached));
  std::printf("with the opening of the file in both: %.1f times\n", median(whole_ratios));
}

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) try {
  outcrop::tool::measure_runs();
  outcrop::tool::measure_cache(std::filesystem::path(argc > 1 ? argv[1] : ".") / "bench-extension");
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
