#include "core/model.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/log.h"
#include "base/trace.h"
#include "model/demands.h"

namespace outcrop {
namespace {

// The reader has checked the graph as one part.
Status check_demands_of_parts(const ModelFile& file, const std::vector<Placement>& placements) {
  std::vector<size_t> ends(placements.size());
  std::transform(placements.begin(), placements.end(), ends.begin(),
                 [](const Placement& placement) { return placement.part.end_node; });
  return ends.size() > 1 ? check_demands(file, ends) : Status::ok();
}

}  // namespace

Result<std::shared_ptr<const Model>> Model::create(ModelFile file, const SocInfo& soc, Cpu cpu,
                                                   const std::vector<const Backend*>& backends,
                                                   const AcceleratorOffer& offer,
                                                   const PlanOptions& options) {
  const TracedScope traced(Phase::kCompile, "runtime", "plan");
  const std::shared_ptr<Model> model(new Model(std::move(file), soc, std::move(cpu)));
  RETURN_IF_ERROR(model->add_endpoints());
  RETURN_IF_ERROR(model->prepare(backends, offer, options));
  if (model->info().awaits_shapes) {
    model->runnable_ = Status::unsupported(
        "the model's inputs have free axes; call rknn_set_input_shapes, or bind tensors, first");
  }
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
  for (const std::vector<Endpoint>* endpoints : {&inputs_, &outputs_}) {
    for (const Endpoint& endpoint : *endpoints) {
      if (!is_within(endpoint.shape(), limits::kMostElements) ||
          !is_within({endpoint.image()[kBatchAxis], endpoint.native_arrangement().sample},
                     limits::kMostElements)) {
        return Status::invalid_model("{} has the shape {}, too large for the API's sizes",
                                     endpoint.describe(), to_string(endpoint.shape()));
      }
    }
  }
  return Status::ok();
}

InputShapes Model::input_shapes() const {
  InputShapes shapes;
  for (const Endpoint& input : inputs_) {
    shapes.push_back(input.shape());
  }
  return shapes;
}

bool Model::takes(const InputShapes& shapes) const {
  const auto has_shape = [](const Endpoint& input, const Shape& shape) {
    return input.shape() == shape;
  };
  return !info().awaits_shapes &&
         std::equal(inputs_.begin(), inputs_.end(), shapes.begin(), shapes.end(), has_shape);
}

bool Model::is_accelerated(size_t node) const {
  const auto found = std::partition_point(
      parts_.begin(), parts_.end(), [&](const Part& each) { return each.part.end_node <= node; });
  return found != parts_.end() && !found->segment;
}

std::string Model::driver_version() const {
  return accelerator_ && !is_accelerator_fallback_ ? accelerator_->driver_version()
                                                   : "0.0.0 (emulator)";
}

Result<std::vector<RunnerChoice>> Model::choose_runners(const std::vector<const Backend*>& backends,
                                                        const AcceleratorOffer& offer) {
  Runners runners(backends.begin(), backends.end());
  if (offer.open && !offer.is_fallback) {
    ASSIGN_OR_RETURN(accelerator_, offer.open(*this));
    runners.insert(runners.begin() + static_cast<ptrdiff_t>(offer.place), accelerator_.get());
  }
  is_accelerator_fallback_ = offer.is_fallback;
  bool may_open = offer.open && offer.is_fallback && !accelerator_;
  std::vector<RunnerChoice> choices;
  for (const Node& node : graph().nodes) {
    RunnerChoice& choice = choices.emplace_back(choose_runner(graph(), node, runners));
    if (choice.runner != nullptr || !node.is_for_npu || !offer.is_fallback) {
      continue;
    }
    if (std::exchange(may_open, false)) {
      Result<std::unique_ptr<Accelerator>> opened = offer.open(*this);
      if (opened.is_ok()) {
        accelerator_ = std::move(opened).value();
      } else {
        // The refusal of the nodes that needed it tells more.
        log(LogLevel::kWarning, "the simulator cannot help: {}", opened.status().message());
      }
    }
    if (accelerator_) {
      runners.push_back(accelerator_.get());
      choice = choose_runner(graph(), node, runners);
      runners.pop_back();
    }
  }
  return choices;
}

// The model loads if the program could still register what it lacks.
Status Model::note_refusal(const Status& refusal, bool could_be_custom,
                           const PlanOptions& options) {
  accelerator_.reset();
  if (refusal.code() != RKNN_ERR_FAIL) {
    return refusal;
  }
  const std::string_view cure =
      options.are_devices_named ? "name another device too, or allow the CPU as a fallback"
      : could_be_custom ? "call rknn_register_custom_ops, or convert the network without them"
                        : "convert the network without them";
  runnable_ = Status::unsupported("{}; {}", refusal.message(), cure);
  return could_be_custom && !options.are_devices_named ? Status::ok() : runnable_;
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

Status Model::prepare(const std::vector<const Backend*>& backends, const AcceleratorOffer& offer,
                      const PlanOptions& options) {
  parts_.clear();
  places_.clear();
  ASSIGN_OR_RETURN(const std::vector<RunnerChoice> choices, choose_runners(backends, offer));
  for (const auto& [runner, refusals] : choices) {
    places_.push_back({std::string(runner == nullptr ? "" : runner->name()), refusals.message()});
  }
  if (options.only_places) {
    runnable_ = Status::unsupported("the model was only checked; compile it");
    return Status::ok();
  }
  if (const Status refusal = check_choices(graph(), choices); !refusal.is_ok()) {
    return note_refusal(refusal, lacks_only_custom_operators(graph(), choices), options);
  }
  std::vector<Placement> placements = group_into_parts(graph(), choices);
  is_split_into_layers_ = options.splits_into_layers;
  if (is_split_into_layers_) {
    placements = split_into_layers(graph(), file_.origin.nodes, placements);
  }
  RETURN_IF_ERROR(check_demands_of_parts(file_, placements));
  for (const auto& [runner, part] : placements) {
    RETURN_IF_ERROR(options.interruption == nullptr ? Status::ok() : options.interruption->check());
    Part& planned = parts_.emplace_back(Part{part, nullptr, std::string(runner->name())});
    const auto backend = std::find(backends.begin(), backends.end(), runner);
    if (backend == backends.end()) {
      continue;
    }
    const TracedScope traced(Phase::kCompile, runner->name(), "prepare");
    Result<std::unique_ptr<Segment>> segment = (*backend)->prepare(graph(), part);
    const int code = segment.status().code();
    const bool may_be_a_node =
        code != RKNN_SUCC && code != RKNN_ERR_TIMEOUT && code != RKNN_ERR_MALLOC_FAIL;
    if (may_be_a_node && offer.open && offer.is_fallback &&
        mark_unplannable_nodes(**backend, part)) {
      return prepare(backends, offer, options);
    }
    ASSIGN_OR_RETURN(planned.segment, std::move(segment));
  }
  return accelerator_ ? accelerator_->plan(placements) : Status::ok();
}

}  // namespace outcrop
