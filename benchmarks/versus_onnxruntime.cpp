// Times Outcrop on compiled models beside ONNX Runtime on their float sources, in one run.
//
// Each argument is a folder with model.rknn, source.onnx and input_0.npy. Our time runs from
// rknn_inputs_set to rknn_outputs_get with float outputs. The peer gets its input normalised and
// transposed beforehand, and has all its optimisations on.
#include <onnxruntime_cxx_api.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/environment.h"
#include "base/file.h"
#include "kernels/dispatch.h"
#include "model/model_file.h"
#include "rknn/report.h"
#include "rknn/session.h"
#include "rknn/statistics.h"

namespace outcrop::tool {
namespace {

// The two take turns, and each round gives a ratio, so that a busy moment of the machine hits both.
constexpr int kRounds = 41;
constexpr int kRunsPerRound = 5;
constexpr int kWarmUpRuns = 2;
constexpr double kQuarter = 0.25;
// Until the other's threads have stopped spinning.
constexpr std::chrono::milliseconds kRest{100};

class Peer {
 public:
  Peer(const Ort::Env& environment, const std::string& path, int threads, Array input)
      : session_(environment, path.c_str(), options(threads)),
        input_(std::move(input)),
        binding_(session_) {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const Ort::Value tensor =
        Ort::Value::CreateTensor(memory, reinterpret_cast<float*>(input_.bytes.data()),
                                 input_.count(), input_.shape.data(), input_.shape.size());
    binding_.BindInput(session_.GetInputNames().front().c_str(), tensor);
    for (const std::string& name : session_.GetOutputNames()) {
      binding_.BindOutput(name.c_str(), memory);
    }
  }

  void infer() { session_.Run(Ort::RunOptions(), binding_); }

  // |ours - theirs| / |theirs| of the first output. It shows that both ran the same network.
  double distance_of(const Array& ours) {
    const std::vector<Ort::Value> outputs = binding_.GetOutputValues();
    const auto count =
        static_cast<int64_t>(outputs.front().GetTensorTypeAndShapeInfo().GetElementCount());
    const auto* theirs = outputs.front().GetTensorData<float>();
    double gap = count == ours.count() ? 0 : HUGE_VAL;
    double length = 0;
    for (int64_t i = 0; i < std::min(count, ours.count()); ++i) {
      gap += std::pow(ours.at(i) - theirs[i], 2);
      length += std::pow(theirs[i], 2);
    }
    return std::sqrt(gap / length);
  }

 private:
  static Ort::SessionOptions options(int threads) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    return options;
  }

  Ort::Session session_;
  Array input_;
  Ort::IoBinding binding_;
};

// The NCHW float32 that the source network takes.
Result<Array> source_input(const std::string& model_path, const Array& nhwc) {
  ASSIGN_OR_RETURN(AlignedBuffer bytes, read_file(model_path));
  ASSIGN_OR_RETURN(const ModelFile file, read_model_file(std::move(bytes)));
  const Port& port = file.graph.inputs.front();
  Array nchw = Array::zeros(DataType::kFloat32, file.graph.tensors[port.tensor].shape);
  const int64_t channels = nchw.shape[kChannelAxis];
  const int64_t pixels = nchw.count() / channels;
  for (int64_t i = 0; i < nchw.count(); ++i) {
    const int64_t channel = i % channels;
    const double real = port.mean.empty()
                            ? nhwc.at(i)
                            : (nhwc.at(i) - port.mean[channel]) / port.deviation[channel];
    store_element(nchw.type, nchw.bytes.data(), channel * pixels + i / channels, real);
  }
  return nchw;
}

// The median of one round.
template <typename Infer>
double time_round(int threads, Infer infer) {
  if (threads > 1) {
    std::this_thread::sleep_for(kRest);
  }
  std::vector<double> times;
  for (int run = -kWarmUpRuns; run < kRunsPerRound; ++run) {
    const Stopwatch stopwatch;
    infer();
    if (run >= 0) {
      times.push_back(stopwatch.milliseconds());
    }
  }
  return median(times);
}

double rounded(double value) { return std::round(100 * value) / 100; }

Result<Json> compare(const Ort::Env& environment, const std::filesystem::path& folder,
                     int threads) {
  setenv("RKNN_THREADS", std::to_string(threads).c_str(), 1);
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, Session::open(folder / "model.rknn"));
  ASSIGN_OR_RETURN(const std::vector<Input> inputs,
                   read_inputs(session->input_attrs(), {folder / "input_0.npy"}, {}));
  ASSIGN_OR_RETURN(Array input, source_input(folder / "model.rknn", inputs.front().array));
  Peer peer(environment, folder / "source.onnx", threads, std::move(input));

  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  Status status = Status::ok();
  for (int round = 0; round < kRounds && status.is_ok(); ++round) {
    ours.push_back(time_round(threads, [&] { status = session->infer(inputs); }));
    theirs.push_back(time_round(threads, [&] { peer.infer(); }));
    ratios.push_back(theirs.back() / ours.back());
  }
  RETURN_IF_ERROR(status);
  return Json{{"model", folder.filename()},
              {"threads", threads},
              {"outcrop_ms", rounded(median(ours))},
              {"onnxruntime_ms", rounded(median(theirs))},
              {"speed-up", rounded(median(ratios))},
              {"quartiles",
               {rounded(percentile(ratios, kQuarter)), rounded(percentile(ratios, 1 - kQuarter))}},
              {"output_distance", rounded(peer.distance_of(session->outputs().front()))}};
}

Status compare_all(const std::vector<std::string>& folders) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels,
                   kernels::select_kernels(environment_variable("RKNN_ISA")));
  Json document = {{"isa", kernels->name}, {"onnxruntime", Ort::GetVersionString()}};
  for (const int threads : {1, 2}) {
    double product = 1;
    for (const std::string& folder : folders) {
      ASSIGN_OR_RETURN(const Json row, compare(environment, folder, threads));
      product *= row["speed-up"].get<double>();
      document["medians"].push_back(row);
    }
    const double mean = std::pow(product, 1 / static_cast<double>(folders.size()));
    document["geometric_means"].push_back({{"threads", threads}, {"speed-up", rounded(mean)}});
  }
  print_document(document);
  return Status::ok();
}

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s CASE_FOLDER...\n", argv[0]);
    return EXIT_FAILURE;
  }
  try {
    const outcrop::Status status = outcrop::tool::compare_all({argv + 1, argv + argc});
    if (status.is_ok()) {
      return EXIT_SUCCESS;
    }
    std::fprintf(stderr, "%s\n", status.message().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return EXIT_FAILURE;
}
