// rknn selftest: one model on the NPU, the simulator and the emulator, as a report to send us.
#include "rknn/commands.h"
#include "rknn/differences.h"
#include "rknn/machine.h"
#include "rknn/progress.h"
#include "rknn/session.h"
#include "rknn/statistics.h"
#include "soc/core_mask.h"

namespace outcrop::tool {
namespace {

// The simulator should give the NPU's bytes, but for the order of a float16 sum.
constexpr double kLargestError = 0.02;

class Selftest {
 public:
  Selftest(const SelftestOptions& options, const Model& model) : options_(options), model_(model) {}

  Status run_on_cpu() {
    ASSIGN_OR_RETURN(emulated_, Session::open_on("emulator", options_.model));
    ASSIGN_OR_RETURN(inputs_, read_or_make_up_inputs(emulated_->input_attrs(), options_.inputs));
    if (!run("emulator", *emulated_, RKNN_NPU_CORE_AUTO)) {
      emulated_.reset();
    }
    std::unique_ptr<Session> simulated = open("simulator");
    if (simulated && run("simulator", *simulated, RKNN_NPU_CORE_AUTO)) {
      simulated_ = std::move(simulated);
    }
    return Status::ok();
  }

  void run_on_npu() {
    const std::unique_ptr<Session> session = open("npu");
    const int cores = model_.soc().npu_cores;
    const int mask_count = cores > 1 ? 1 << cores : 1;
    Progress progress("core masks", mask_count);
    for (int mask = 0; session && mask < mask_count; ++mask, progress.advance()) {
      if (resolve_core_mask(model_.soc(), mask, model_.info().compiler_version).is_ok() &&
          run("npu", *session, mask) && simulated_ &&
          !(error_from(*simulated_, *session) <= kLargestError)) {
        faults_.push_back(
            fmt::format("with the core mask {} the NPU differs from the simulator", mask));
      }
    }
  }

  // Only the layers that differ at all.
  Result<Differences> compare_npu_layers() const {
    ASSIGN_OR_RETURN(const Activations activations,
                     Activations::compute(model_, normalize(model_, inputs_)));
    ASSIGN_OR_RETURN(NpuLayers npu, NpuLayers::on_board(model_));
    ASSIGN_OR_RETURN(NpuLayers simulator, NpuLayers::on_simulator(model_));
    ASSIGN_OR_RETURN(Differences layers, compare_layers(activations, npu, &simulator));
    const auto is_exact = [](const Difference& layer) { return layer.error == 0; };
    layers.erase(std::remove_if(layers.begin(), layers.end(), is_exact), layers.end());
    return layers;
  }

  const Json& runs() const { return runs_; }
  const std::vector<std::string>& faults() const { return faults_; }

 private:
  static double error_from(const Session& reference, const Session& session) {
    return worst_error(
        compare_outputs(session.output_attrs(), session.outputs(), reference.outputs()));
  }

  void note_failure(const std::string& backend, std::string_view call, const Status& status) {
    faults_.push_back(
        fmt::format("{} gives {} on the {}; its log line says why", call, status.code(), backend));
  }

  std::unique_ptr<Session> open(const std::string& backend) {
    Result<std::unique_ptr<Session>> session = Session::open_on(backend, options_.model);
    if (!session.is_ok()) {
      note_failure(backend, "rknn_init", session.status());
      return nullptr;
    }
    return std::move(session).value();
  }

  bool run(const std::string& backend, Session& session, int mask) {
    Status status = mask == RKNN_NPU_CORE_AUTO ? Status::ok() : session.set_core_mask(mask);
    const Stopwatch stopwatch;
    status = status.is_ok() ? session.infer(inputs_) : status;
    const double milliseconds = stopwatch.milliseconds();
    if (!status.is_ok()) {
      note_failure(backend, "a run", status);
      return false;
    }
    const auto error = [&](const std::unique_ptr<Session>& reference) {
      return reference ? Json(error_from(*reference, session)) : Json("-");
    };
    runs_.push_back({{"backend", backend},
                     {"core_mask", mask},
                     {"milliseconds", milliseconds},
                     {"error_from_simulator", error(simulated_)},
                     {"error_from_emulator", error(emulated_)}});
    return true;
  }

  const SelftestOptions& options_;
  const Model& model_;
  std::vector<Input> inputs_;
  std::unique_ptr<Session> emulated_;
  std::unique_ptr<Session> simulated_;
  Json runs_ = Json::array();
  std::vector<std::string> faults_;
};

}  // namespace

Status selftest(const SelftestOptions& options) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, load_for_emulator(options.model));
  RETURN_IF_ERROR(check_has_npu_commands(*model));
  const npu_driver::Survey survey = npu_driver::Survey::take();
  Json document = describe_machine(survey);
  document["model"] = options.model;
  document["model_soc"] = model->soc().name;
  document["toolkit"] = model->info().toolkit;
  document["container"] = model->info().container_version;

  Selftest test(options, *model);
  RETURN_IF_ERROR(test.run_on_cpu());
  if (survey.is_board()) {
    test.run_on_npu();
  }
  document["runs"] = test.runs();
  if (survey.node && survey.soc != nullptr && takes_same_models(*survey.soc, model->soc())) {
    const Result<Differences> layers = test.compare_npu_layers();
    document["first_wrong_layer"] =
        layers.is_ok() ? first_beyond(layers.value(), kLargestError) : layers.status().message();
    document["inexact_layers"] = layers.is_ok() ? to_table(layers.value()) : Json::array();
  }
  for (const std::string& fault : test.faults()) {
    document["problems"].push_back({{"problem", fault}});
  }
  const bool has_failed = !test.faults().empty();
  document["verdict"] = has_failed ? "failed"
                        : survey.is_board()
                            ? "passed: the NPU agrees with the simulator"
                            : "no NPU here: only the simulator and the emulator ran";
  print_report(document, options.prints_json);
  return has_failed
             ? Status::error(RKNN_ERR_FAIL, "the self-test failed; please send us its report")
             : Status::ok();
}

}  // namespace outcrop::tool
