// versus_emulator CASE...: the float32 network of each corpus case on OpenCL, beside the emulator.
// A run is from the host's tensors to the host's tensors. The contestants take turns.
#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "core/partition.h"
#include "emulator/emulator.h"
#include "gpu/gpu.h"
#include "model/onnx/read_model.h"
#include "rknn/array.h"
#include "rknn/statistics.h"

namespace outcrop {
namespace {

constexpr int kRounds = 9;
constexpr double kRoundMilliseconds = 100;

void must(const Status& status) {
  if (!status.is_ok()) {
    throw std::runtime_error(status.message());
  }
}

template <typename T>
T must(Result<T> result) {
  must(result.status());
  return std::move(result).value();
}

// A whole graph on one backend.
class Contestant {
 public:
  Contestant(const Graph& graph, const Backend& backend, std::vector<float>& input)
      : graph_(graph),
        part_(must(partition(graph, {&backend})).at(0).part),
        segment_(must(backend.prepare(graph, part_))),
        instance_(must(segment_->instantiate())),
        addresses_(graph.tensors.size()) {
    addresses_[part_.inputs.at(0)] = reinterpret_cast<uint8_t*>(input.data());
    for (const TensorId id : part_.outputs) {
      addresses_[id] = memory_.emplace_back(graph.tensors[id].byte_size()).data();
    }
    run();
  }

  void time_round() {
    const tool::Stopwatch round;
    while (round.milliseconds() < kRoundMilliseconds) {
      const tool::Stopwatch stopwatch;
      run();
      milliseconds_.push_back(stopwatch.milliseconds());
    }
  }

  double milliseconds() const { return tool::median(milliseconds_); }

  // |ours - theirs| / |theirs|, over all outputs.
  double distance_from(const Contestant& other) const {
    double gap = 0;
    double length = 0;
    for (const TensorId id : part_.outputs) {
      const Tensor& tensor = graph_.tensors[id];
      for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
        const double theirs = load_element(tensor.type(), other.addresses_[id], i);
        gap += std::pow(load_element(tensor.type(), addresses_[id], i) - theirs, 2);
        length += std::pow(theirs, 2);
      }
    }
    return gap == 0 ? 0 : std::sqrt(gap / length);
  }

 private:
  void run() { must(instance_->run(addresses_, {}, nullptr)); }

  const Graph& graph_;
  GraphPart part_;
  std::unique_ptr<Segment> segment_;
  std::unique_ptr<SegmentInstance> instance_;
  TensorAddresses addresses_;
  std::vector<AlignedBuffer> memory_;
  std::vector<double> milliseconds_;
};

// The source of a converted model takes its picture behind that model's mean and deviation.
std::vector<float> normalized(const tool::Array& picture, const std::filesystem::path& converted) {
  const Port port =
      exists(converted)
          ? must(read_model_file(must(read_model_bytes(converted)))).graph.inputs.at(0)
          : Port();
  std::vector<float> values(picture.count());
  for (int64_t i = 0; i < static_cast<int64_t>(values.size()); ++i) {
    const auto term = [&](const std::vector<float>& terms, float neutral) {
      return terms.empty() ? neutral : terms[i % terms.size()];
    };
    values[i] = static_cast<float>((picture.at(i) - term(port.mean, 0)) / term(port.deviation, 1));
  }
  return values;
}

void time_case(const std::filesystem::path& folder, const Cpu& cpu,
               const std::shared_ptr<opencl::Device>& device) {
  const tool::Array picture =
      must(tool::parse_npy(must(read_file(folder / "input_0.npy")).bytes()));
  std::vector<float> input = normalized(picture, folder / "model.rknn");
  const Shape& pixels = picture.shape;
  const Shape shape = {pixels.at(0), pixels.at(3), pixels.at(1), pixels.at(2)};
  const char* name = exists(folder / "model.onnx") ? "model.onnx" : "source.onnx";
  const ModelFile file = must(onnx::read_model(must(read_model_bytes(folder / name)), {shape}));
  Contestant emulated(file.graph, emulator::Emulator(cpu), input);
  Contestant wide(file.graph, gpu::Gpu(device), input);
  Contestant narrow(file.graph, gpu::Gpu(device, {true, ""}), input);
  for (int round = 0; round < kRounds; ++round) {
    for (Contestant* contestant : {&emulated, &wide, &narrow}) {
      contestant->time_round();
    }
  }
  fmt::print("| {} {} | {:.2f} ms", folder.filename().string(), to_string(shape),
             emulated.milliseconds());
  for (const Contestant* contestant : {&wide, &narrow}) {
    fmt::print(" | {:.2f} ms, {:.1f}x, distance {:.0e}", contestant->milliseconds(),
               emulated.milliseconds() / contestant->milliseconds(),
               contestant->distance_from(emulated));
  }
  fmt::print(" |\n");
}

void time_cases(const std::vector<std::string>& folders) {
  const Cpu cpu = must(Cpu::from_environment());
  const std::shared_ptr<opencl::Device> device = must(opencl::Device::open_default());
  fmt::print("{} ({}), driver {}; the emulator with {} on {} threads\n\n", device->name(),
             device->is_gpu() ? "a GPU" : "no GPU", device->driver_version(), cpu.kernels->name,
             cpu.threads->thread_count());
  fmt::print(
      "| network | emulator | OpenCL, float32 | OpenCL, float16 storage |\n|---|---|---|---|\n");
  for (const std::string& folder : folders) {
    time_case(folder, cpu, device);
  }
}

}  // namespace
}  // namespace outcrop

int main(int argc, char** argv) try {
  if (argc < 2) {
    throw std::runtime_error("usage: versus_emulator CASE_FOLDER...");
  }
  outcrop::time_cases({argv + 1, argv + argc});
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
