#include "core/model.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/log.h"

namespace outcrop {

Result<std::shared_ptr<const Model>> Model::create(ModelFile file, const SocInfo& soc, Cpu cpu,
                                                   const std::vector<const Backend*>& backends,
                                                   const AcceleratorOffer& offer) {
  const std::shared_ptr<Model> model(new Model(std::move(file), soc, std::move(cpu)));
  RETURN_IF_ERROR(model->add_endpoints());
  RETURN_IF_ERROR(model->prepare(backends, offer));
  return std::shared_ptr<const Model>(model);
}

std::shared_ptr<const Model> Model::create_for_sizes(ModelFile file, const SocInfo& soc) {
  const std::shared_ptr<Model> model(new Model(std::move(file), soc, {}));
  model->runnable_ = Status::error(
      RKNN_ERR_FAIL, "the context has RKNN_FLAG_COLLECT_MODEL_INFO_ONLY; make another to run");
  return model;
}

Model::Model(ModelFile file, const SocInfo& soc, Cpu cpu)
    : file_(std::move(file)), soc_(&soc), cpu_(std::move(cpu)) {}

Status Model::add_endpoints() {
  for (uint32_t index = 0; index < graph().inputs.size(); ++index) {
    inputs_.emplace_back(graph(), Direction::kInput, index, info().batch_size, soc());
  }
  for (uint32_t index = 0; index < graph().outputs.size(); ++index) {
    outputs_.emplace_back(graph(), Direction::kOutput, index, info().batch_size, soc());
  }
  // The API's sizes have 32 bits, also for float32 data.
  constexpr int64_t kMostElements = std::numeric_limits<int32_t>::max() / sizeof(float);
  for (const std::vector<Endpoint>* endpoints : {&inputs_, &outputs_}) {
    for (const Endpoint& endpoint : *endpoints) {
      if (!is_within(endpoint.shape(), kMostElements) ||
          !is_within({endpoint.image()[kBatchAxis], endpoint.native_arrangement().sample},
                     kMostElements)) {
        return Status::invalid_model("{} has the shape {}, too large for the API's sizes",
                                     endpoint.describe(), to_string(endpoint.shape()));
      }
    }
  }
  return Status::ok();
}

bool Model::is_accelerated(size_t node) const {
  return std::any_of(parts_.begin(), parts_.end(), [&](const Part& each) {
    return !each.segment && node >= each.part.first_node && node < each.part.end_node;
  });
}

std::string Model::driver_version() const {
  return accelerator_ && !accelerator_->is_fallback() ? accelerator_->driver_version()
                                                      : "0.0.0 (emulator)";
}

Result<Runners> Model::find_runners(const std::vector<const Backend*>& backends,
                                    const AcceleratorOffer& offer) {
  Runners runners(backends.begin(), backends.end());
  const auto needs_fallback = [&](const Node& node) {
    return node.is_for_npu && !find_runner(graph(), node, runners).is_ok();
  };
  const std::vector<Node>& nodes = graph().nodes;
  if (offer.open && !accelerator_ &&
      (!offer.is_fallback || std::any_of(nodes.begin(), nodes.end(), needs_fallback))) {
    Result<std::unique_ptr<Accelerator>> opened = offer.open(*this);
    if (opened.is_ok() || !offer.is_fallback) {
      ASSIGN_OR_RETURN(accelerator_, std::move(opened));
    } else {
      // The refusal of the nodes that needed it tells more.
      log(LogLevel::kWarning, "the simulator cannot help: {}", opened.status().message());
    }
  }
  if (accelerator_) {
    runners.insert(offer.is_fallback ? runners.end() : runners.begin(), accelerator_.get());
  }
  return runners;
}

// Some faults show only when a node is planned. Returns whether it found any in the NPU's nodes.
bool Model::mark_unplannable_nodes(const Backend& backend, const GraphPart& part) {
  bool has_marked = false;
  for (size_t number = part.first_node; number < part.end_node; ++number) {
    Node& node = file_.graph.nodes[number];
    if (node.is_for_npu && node.problem.is_ok()) {
      node.problem = backend.prepare(graph(), isolate(graph(), number, number + 1)).status();
      has_marked = has_marked || !node.problem.is_ok();
    }
  }
  return has_marked;
}

Status Model::prepare(const std::vector<const Backend*>& backends, const AcceleratorOffer& offer) {
  parts_.clear();
  ASSIGN_OR_RETURN(const Runners runners, find_runners(backends, offer));
  const Result<std::vector<Placement>> placements = partition(graph(), runners);
  if (!placements.is_ok()) {
    runnable_ = placements.status();
    const bool may_run_later = lacks_only_custom_operators(graph(), runners);
    accelerator_.reset();
    return may_run_later ? Status::ok() : runnable_;
  }
  for (const auto& [runner, part] : placements.value()) {
    const auto backend = std::find(backends.begin(), backends.end(), runner);
    if (backend == backends.end()) {
      parts_.push_back({part, nullptr});
      continue;
    }
    Result<std::unique_ptr<Segment>> segment = (*backend)->prepare(graph(), part);
    if (!segment.is_ok() && offer.open && offer.is_fallback &&
        mark_unplannable_nodes(**backend, part)) {
      return prepare(backends, offer);
    }
    RETURN_IF_ERROR(segment.status());
    parts_.push_back({part, std::move(segment).value()});
  }
  return accelerator_ ? accelerator_->plan(placements.value()) : Status::ok();
}

}  // namespace outcrop
