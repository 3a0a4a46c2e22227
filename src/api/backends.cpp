#include "api/backends.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "emulator/convolution/packer.h"
#include "emulator/emulator.h"
#include "npu_driver/devices/simulated.h"
#include "npu_driver/npu.h"

namespace outcrop {
namespace {

using npu_driver::Device;
using npu_driver::Npu;
using Role = npu_driver::Plan::Role;

// A backend, less the nodes that a rule refuses. It may be null if the rule refuses all.
class ChoosyBackend final : public Backend {
 public:
  using Rule = std::function<Status(const Node&)>;

  ChoosyBackend(BackendKind kind, std::shared_ptr<const Backend> backend, Rule rule)
      : kind_(kind), backend_(std::move(backend)), rule_(std::move(rule)) {}

  std::string_view name() const override { return name_of(kind_); }

  Status supports(const Graph& graph, const Node& node) const override {
    RETURN_IF_ERROR(rule_(node));
    return backend_->supports(graph, node);
  }

  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override {
    return backend_->prepare(graph, part);
  }

 private:
  BackendKind kind_;
  std::shared_ptr<const Backend> backend_;
  Rule rule_;
};

Status refuse_simulated(const Node& node, std::string_view operators) {
  for (const std::string_view op : split(operators, ", \t")) {
    if (node.is_for_npu && equals_ignoring_case(op, node.source_op)) {
      return Status::unsupported("RKNN_SIMULATE names it");
    }
  }
  return Status::ok();
}

std::string store_key_of(const Graph& graph) {
  std::string key = "inputs";
  for (const Port& input : graph.inputs) {
    key += to_string(graph.tensors[input.tensor].shape);
  }
  return key;
}

bool fits_cpu(const StoredLayers* stored, const Cpu& cpu) {
  return stored != nullptr && stored->target == DeviceRecipe::target_of(cpu);
}

}  // namespace

DeviceRecipe::DeviceRecipe(Settings settings, const StoredLayers* stored)
    : settings_(std::move(settings)),
      weights_(fits_cpu(stored, settings_.cpu) ? stored->entries : WeightStore::Entries()),
      npu_weights_(std::make_shared<npu_driver::SharedWeights>()) {
  if (fits_cpu(stored, settings_.cpu)) {
    stored_count_ = stored->entries.size();
  }
  for (const BackendKind kind : settings_.devices) {
    device_names_.append(device_names_.empty() ? "" : ",").append(name_of(kind));
  }
}

std::string DeviceRecipe::target_of(const Cpu& cpu) {
  return fmt::format("Outcrop {}, packing {}, {}", OUTCROP_VERSION, emulator::kPackingVersion,
                     cpu.kernels->name);
}

std::unique_ptr<Backend> DeviceRecipe::make_backend(BackendKind kind, const ModelFile& file,
                                                    const Interruption& interruption) const {
  if (kind == BackendKind::kOpenCl) {
    return std::make_unique<ChoosyBackend>(kind, settings_.opencl, [this](const Node& node) {
      const bool is_left = node.is_for_npu && settings_.gpu_leaves_npu_nodes;
      return is_left ? Status::unsupported("")
                     : refuse_simulated(node, settings_.simulated_operators);
    });
  }
  if (kind != BackendKind::kEmulator) {
    return std::make_unique<ChoosyBackend>(kind, nullptr, [](const Node& /*node*/) {
      return Status::unsupported("the model holds no NPU commands");
    });
  }
  // Free axes could fill the store without end.
  const std::string key = plan_count_++ < Compilation::kMostPlans ? store_key_of(file.graph) : "";
  const auto emulator = std::make_shared<emulator::Emulator>(
      settings_.cpu, emulator::Tuning::kTuned,
      emulator::PlanningOptions{&weights_, key, &interruption});
  return std::make_unique<ChoosyBackend>(kind, emulator, [this](const Node& node) {
    return refuse_simulated(node, settings_.simulated_operators);
  });
}

AcceleratorOffer DeviceRecipe::make_offer(BackendKind kind, bool is_fallback) const {
  const auto open = [=](const Model& model) -> Result<std::unique_ptr<Accelerator>> {
    ASSIGN_OR_RETURN(std::shared_ptr<Device> device,
                     kind == BackendKind::kNpu
                         ? npu_driver::open_device(settings_.machine, model.soc())
                         : npu_driver::open_simulator(model.soc(), *model.cpu().kernels));
    const bool is_piecewise = is_fallback || settings_.plan.splits_into_layers;
    return Npu::open(model, std::move(device),
                     is_piecewise ? Role::kSingleNodes : Role::kWholeModel, npu_weights_);
  };
  return {open, is_fallback};
}

Result<std::shared_ptr<const Model>> DeviceRecipe::plan(ModelFile file, const OwnBackends& own,
                                                        const Interruption& interruption) const {
  const bool has_commands = !file.info.is_emulator_only();
  std::vector<std::unique_ptr<Backend>> made;
  std::vector<const Backend*> backends;
  for (const std::shared_ptr<const Backend>& backend : own) {
    backends.push_back(backend.get());
  }
  AcceleratorOffer offer;
  if (has_commands && settings_.simulator_fills_in) {
    offer = make_offer(BackendKind::kSimulator, true);
  }
  for (const BackendKind kind : settings_.devices) {
    if (has_commands && takes_npu_commands(kind)) {
      offer = make_offer(kind, false);
      offer.place = backends.size();
    } else {
      backends.push_back(made.emplace_back(make_backend(kind, file, interruption)).get());
    }
  }
  PlanOptions options = settings_.plan;
  options.interruption = &interruption;
  return Model::create(std::move(file), *settings_.soc, settings_.cpu, backends, offer, options);
}

Result<std::shared_ptr<const Model>> prepare_model(ModelFile file, Target target,
                                                   const npu_driver::Survey& machine) {
  ASSIGN_OR_RETURN(Settings settings, Settings::for_target(target, 0, machine));
  return DeviceRecipe(std::move(settings), nullptr).plan(std::move(file), {}, {});
}

void log_versions(const Model& model) {
  const ModelInfo& info = model.info();
  log(LogLevel::kInfo, "RKNN Runtime Information, librknnrt version: {}", kVersionText);
  log(LogLevel::kInfo, "RKNN Driver Information, version: {}, as {}, {}, {} threads",
      model.driver_version(), model.soc().name, model.cpu().kernels->name,
      model.cpu().threads->thread_count());
  log(LogLevel::kInfo,
      "RKNN Model Information, version: {}, toolkit version: {}, target: {}, target platform: {}, "
      "framework name: {}, model inference type: {}",
      info.container_version, info.toolkit, info.npu_design, info.soc, info.source_framework,
      info.is_dynamic ? "dynamic_shape" : "static_shape");
}

}  // namespace outcrop
