// rknn bench: the time of whole inferences, and where it goes.
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "base/environment.h"
#include "base/text.h"
#include "kernels/dispatch.h"
#include "rknn/commands.h"
#include "rknn/progress.h"
#include "rknn/report.h"
#include "rknn/session.h"
#include "rknn/statistics.h"

namespace outcrop::tool {
namespace {

constexpr int kWarmUpRuns = 3;
constexpr int kMostLayerRuns = 25;
constexpr double kTailShare = 0.99;

// The columns of the layer table in RKNN_QUERY_PERF_DETAIL.
enum Column : size_t { kId, kOp, kType, kTarget, kInputs, kOutputs, kCycles, kTime, kColumns = 12 };

struct Layer {
  std::vector<std::string> cells;
  std::vector<double> microseconds;
};

void add_layer_times(const std::string& report, std::vector<Layer>& layers) {
  std::istringstream lines(report);
  size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const std::vector<std::string> cells(std::istream_iterator<std::string>(words), {});
    if (cells.size() != kColumns || !parse_integer(cells[kId]) ||
        has_word("InputOperator OutputOperator", cells[kOp])) {
      continue;
    }
    if (number == layers.size()) {
      layers.push_back({cells, {}});
    }
    layers[number++].microseconds.push_back(parse_integer(cells[kTime]).value_or(0));
  }
}

Result<std::unique_ptr<Session>> open_session(const BenchOptions& options, uint32_t flags) {
  ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Session::open(options.model, flags));
  RETURN_IF_ERROR(session->add_plugins(options.plugins));
  RETURN_IF_ERROR(session->select_shapes(options.shape_set, options.inputs));
  return session;
}

Result<std::vector<double>> time_runs(Session& session, const std::vector<Input>& inputs,
                                      int runs) {
  std::vector<double> times;
  Progress progress("runs", runs);
  for (int run = -kWarmUpRuns; run < runs; ++run) {
    const Stopwatch inference;
    RETURN_IF_ERROR(session.infer(inputs));
    if (run >= 0) {
      times.push_back(inference.milliseconds());
      progress.advance();
    }
  }
  return times;
}

// In a context of its own, since timing the layers slows a run down.
Result<Json> time_layers(const BenchOptions& options, const std::vector<Input>& inputs) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                   open_session(options, RKNN_FLAG_COLLECT_PERF_MASK));
  std::vector<Layer> layers;
  const int runs = std::min(options.runs, kMostLayerRuns);
  Progress progress("runs by layer", runs);
  for (int run = -kWarmUpRuns; run < runs; ++run) {
    RETURN_IF_ERROR(session->infer(inputs));
    ASSIGN_OR_RETURN(const std::string report, session->layer_report());
    if (run >= 0) {
      add_layer_times(report, layers);
      progress.advance();
    }
  }
  double total = 0;
  for (const Layer& layer : layers) {
    total += median(layer.microseconds);
  }
  Json rows = Json::array();
  for (const Layer& layer : layers) {
    const double time = median(layer.microseconds);
    constexpr double kTenths = 10;
    rows.push_back({{"op", layer.cells[kOp]},
                    {"inputs", layer.cells[kInputs]},
                    {"outputs", layer.cells[kOutputs]},
                    {"median_us", time},
                    {"percent", std::round(100 * kTenths * time / std::max(total, 1.0)) / kTenths},
                    {"name", layer.cells.back()}});
  }
  return rows;
}

}  // namespace

Status bench(const BenchOptions& options) {
  if (options.threads > 0) {
    setenv("RKNN_THREADS", std::to_string(options.threads).c_str(), 1);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, open_session(options, 0));
  ASSIGN_OR_RETURN(const std::vector<Input> inputs,
                   read_or_make_up_inputs(session->input_attrs(), options.inputs));
  ASSIGN_OR_RETURN(const std::vector<double> times, time_runs(*session, inputs, options.runs));

  ASSIGN_OR_RETURN(const int threads, wanted_thread_count());
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels,
                   kernels::select_kernels(environment_variable("RKNN_ISA")));
  // The SoCs without the general flow have no query for the layers' times either.
  Json layers = Json::array();
  if (session->has_general_flow()) {
    ASSIGN_OR_RETURN(layers, time_layers(options, inputs));
  }
  const Json document = {{"model", options.model},
                         {"flow", session->has_general_flow() ? "general" : "zero-copy"},
                         {"isa", kernels->name},
                         {"threads", threads},
                         {"runs", options.runs},
                         {"init_ms", session->init_milliseconds()},
                         {"median_ms", median(times)},
                         {"p99_ms", percentile(times, kTailShare)},
                         {"layers", layers}};
  print_report(document, options.prints_json);
  return Status::ok();
}

}  // namespace outcrop::tool
