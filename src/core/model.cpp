#include "core/model.h"

#include <limits>
#include <utility>

#include "core/partition.h"

namespace outcrop {

Result<std::shared_ptr<const Model>> Model::create(ModelFile file, const SocInfo& soc, Cpu cpu,
                                                   const std::vector<const Backend*>& backends) {
  const std::shared_ptr<Model> model(new Model(std::move(file), soc, std::move(cpu)));
  RETURN_IF_ERROR(model->add_endpoints());
  RETURN_IF_ERROR(model->prepare(backends));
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

Status Model::prepare(const std::vector<const Backend*>& backends) {
  Result<std::vector<Placement>> placements = partition(graph(), backends);
  if (!placements.is_ok()) {
    runnable_ = placements.status();
    return lacks_only_custom_operators(graph(), backends) ? Status::ok() : runnable_;
  }
  for (const auto& [backend, part] : placements.value()) {
    ASSIGN_OR_RETURN(std::unique_ptr<Segment> segment, backend->prepare(graph(), part));
    parts_.push_back({part, std::move(segment)});
  }
  return Status::ok();
}

}  // namespace outcrop
