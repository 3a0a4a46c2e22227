#include "api/backends.h"

#include <utility>

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "emulator/emulator.h"
#include "npu_driver/devices/simulated.h"
#include "npu_driver/npu.h"

namespace outcrop {
namespace {

using npu_driver::Device;
using npu_driver::Npu;
using Role = npu_driver::Plan::Role;

// The emulator, less the NPU's nodes whose operator a list names.
class ChoosyEmulator final : public Backend {
 public:
  ChoosyEmulator(Cpu cpu, std::string_view list) : emulator_(std::move(cpu)) {
    constexpr std::string_view kSeparators = ", \t";
    while (!list.empty()) {
      left_out_.push_back(list.substr(0, list.find_first_of(kSeparators)));
      list.remove_prefix(std::min(left_out_.back().size() + 1, list.size()));
    }
  }

  std::string_view name() const override { return emulator_.name(); }

  Status supports(const Graph& graph, const Node& node) const override {
    for (const std::string_view op : left_out_) {
      if (node.is_for_npu && equals_ignoring_case(op, node.source_op)) {
        return Status::unsupported("RKNN_SIMULATE names it");
      }
    }
    return emulator_.supports(graph, node);
  }

  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override {
    return emulator_.prepare(graph, part);
  }

 private:
  emulator::Emulator emulator_;
  std::vector<std::string_view> left_out_;
};

AcceleratorOffer offer_for(const ModelInfo& info, Target target,
                           const npu_driver::Survey& machine) {
  if (info.is_emulator_only()) {
    return {};
  }
  const bool is_fallback = target.backend == BackendKind::kEmulator;
  const auto open = [=, &machine](const Model& model) -> Result<std::unique_ptr<Accelerator>> {
    ASSIGN_OR_RETURN(std::shared_ptr<Device> device,
                     target.backend == BackendKind::kNpu
                         ? npu_driver::open_device(machine, model.soc())
                         : npu_driver::open_simulator(model.soc(), *model.cpu().kernels));
    return Npu::open(model, std::move(device),
                     is_fallback ? Role::kSingleNodes : Role::kWholeModel);
  };
  return {open, is_fallback};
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

// With rocket each context has an address space of its own, so none could use such memory.
std::shared_ptr<mem::Buffer> allocate_on_npu(const npu_driver::Survey& machine,
                                             const MemoryRequest& request) {
  if (!machine.node || machine.soc == nullptr ||
      machine.node->driver == npu_driver::Driver::kRocket) {
    return nullptr;
  }
  const Result<std::shared_ptr<Device>> device = npu_driver::open_device(machine, *machine.soc);
  return device.is_ok() ? npu_driver::allocate_for_caller(*device.value(), 0, request, request.size)
                        : nullptr;
}

}  // namespace

Result<std::shared_ptr<const Model>> prepare_model(ModelFile file, Target target,
                                                   const npu_driver::Survey& machine) {
  ASSIGN_OR_RETURN(const Cpu cpu, Cpu::from_environment());
  const AcceleratorOffer offer = offer_for(file.info, target, machine);
  const ChoosyEmulator emulator(cpu,
                                offer.is_fallback ? environment_variable("RKNN_SIMULATE") : "");
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model,
                   Model::create(std::move(file), *target.soc, cpu, {&emulator}, offer));
  log_versions(*model);
  return model;
}

Result<std::shared_ptr<mem::Buffer>> allocate_without_context(const MemoryRequest& request) {
  if (std::shared_ptr<mem::Buffer> buffer = allocate_on_npu(Host::detect().machine, request)) {
    return buffer;
  }
  return mem::Buffer::allocate(request.size, request.is_cacheable);
}

}  // namespace outcrop
