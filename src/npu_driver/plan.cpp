#include "npu_driver/plan.h"

#include <algorithm>

#include "base/limits.h"
#include "npu_driver/reach.h"

namespace outcrop::npu_driver {
namespace {

// Such a kernel gives a job 500 ms, and takes an interrupt for each task.
constexpr uint32_t kMostTasksStartedByKernel = 256;

// Who touches a tensor on the border of some part.
struct Users {
  bool is_on_npu = false;
  bool is_on_cpu = false;
  bool is_written_by_npu = false;
  int ports = 0;
};

// Whether the elements follow each other in row-major order.
bool is_row_major(const NativeLayout& layout) {
  return layout.on_npu.places_alike(Arrangement::nchw(layout.image), layout.image);
}

class Planner {
 public:
  Planner(Plan& plan, const DeviceTraits& device)
      : plan_(plan), graph_(plan.model->graph()), device_(device), users_(graph_.tensors.size()) {}

  void note_users(const GraphPart& part, bool is_npu) {
    for (const std::vector<TensorId>* border : {&part.inputs, &part.outputs}) {
      for (const TensorId id : *border) {
        (is_npu ? users_[id].is_on_npu : users_[id].is_on_cpu) = true;
      }
    }
    for (const TensorId id : part.outputs) {
      users_[id].is_written_by_npu = is_npu;
    }
  }

  Status plan_ports() {
    for (const auto* endpoints : {&plan_.model->inputs(), &plan_.model->outputs()}) {
      for (const Endpoint& endpoint : *endpoints) {
        ++users_[endpoint.port().tensor].ports;
        plan_.ports.emplace_back().endpoint = &endpoint;
      }
    }
    for (size_t number = 0; number < plan_.ports.size(); ++number) {
      RETURN_IF_ERROR(plan_port(kFirstPort + number, plan_.ports[number]));
    }
    return Status::ok();
  }

  Result<PartPlan> plan_part(const GraphPart& part) {
    PartPlan planned;
    for (const TensorId id : part.inputs) {
      if (crosses(id) &&
          (!users_[id].is_written_by_npu || plan_.role == Plan::Role::kSingleNodes)) {
        ASSIGN_OR_RETURN(planned.uploads.emplace_back(), plan_transfer(id));
      }
    }
    for (const TensorId id : part.outputs) {
      if (crosses(id)) {
        ASSIGN_OR_RETURN(planned.downloads.emplace_back(), plan_transfer(id));
      }
    }
    for (size_t number = part.first_node; number < part.end_node; ++number) {
      if (leaves_result_unpacked(*plan_.program->npu, graph_.nodes[number])) {
        ASSIGN_OR_RETURN(planned.packings.emplace_back(), plan_packing(number));
      }
    }
    for (int cores = 1; cores <= plan_.model->soc().npu_cores; ++cores) {
      const Grouping grouping = {cores,
                                 device_.starts_each_task ? kMostTasksStartedByKernel : UINT32_MAX};
      planned.submits[cores - 1] = group_nodes(*plan_.program, graph_, part, grouping);
    }
    return planned;
  }

 private:
  Result<int32_t> index_of(TensorId id) const {
    if (const std::optional<int32_t> index = plan_.program->tensor_indices[id]) {
      return *index;
    }
    return Status::unsupported("the NPU cannot stop at '{}', inside a chain of convolutions",
                               graph_.tensors[id].name);
  }

  Result<NativeLayout> layout_of(TensorId id) const {
    ASSIGN_OR_RETURN(const int32_t index, index_of(id));
    const bool is_input = std::any_of(graph_.inputs.begin(), graph_.inputs.end(),
                                      [&](const Port& port) { return port.tensor == id; });
    return find_native_layout(graph_.tensors[id], plan_.program->tensors[index], is_input,
                              plan_.model->soc());
  }

  Status plan_port(size_t area, PortPlan& port) {
    const Endpoint& endpoint = *port.endpoint;
    const TensorId id = endpoint.port().tensor;
    ASSIGN_OR_RETURN(const int32_t index, index_of(id));
    if (plan_.map.places[index].area != area ||
        (!users_[id].is_on_npu && plan_.map.areas[area].pointers.empty())) {
      return Status::ok();
    }
    ASSIGN_OR_RETURN(port.layout, layout_of(id));
    const int64_t reserved = plan_.map.areas[area].size;
    const int64_t reach = endpoint.is_input() ? reserved : find_reach(*plan_.program, index);
    RETURN_IF_ERROR(limits::kMemory.check(static_cast<double>(reach)));
    port.stride = round_up(std::max(reach, port.layout.byte_size()), size_of(port.layout.type));
    port.size = port.stride * endpoint.batch_size();
    port.own_size = std::max(port.size, reserved * endpoint.batch_size());
    if (endpoint.is_input()) {
      port.stored = stored_form(*plan_.program, endpoint, port.layout);
      port.uint8 = uint8_form(*plan_.program, endpoint, port.layout);
      port.needs_our_padding = port.layout.holds_pixels && port.layout.has_padding() &&
                               plan_.program->npu->reads_row_padding();
    }
    if (plan_.role == Plan::Role::kWholeModel && users_[id].is_on_npu && !users_[id].is_on_cpu &&
        users_[id].ports == 1) {
      port.held_as = arrange_batch(port);
    }
    return Status::ok();
  }

  static std::optional<Arrangement> arrange_batch(const PortPlan& port) {
    const Endpoint& endpoint = *port.endpoint;
    const bool is_4d = is_image(endpoint.shape());
    if (!is_4d && !is_row_major(port.layout)) {
      return std::nullopt;
    }
    Arrangement batch = is_4d ? port.layout.on_npu : Arrangement::nchw(endpoint.image());
    const int64_t stride = port.stride / size_of(port.layout.type);
    const int64_t rows_per_sample = endpoint.image()[kBatchAxis] / endpoint.batch_size();
    if (endpoint.batch_size() > 1 && rows_per_sample * batch.sample != stride) {
      if (rows_per_sample > 1) {
        return std::nullopt;
      }
      batch.sample = stride;
    }
    return batch;
  }

  bool crosses(TensorId id) const {
    const bool is_held = std::any_of(plan_.ports.begin(), plan_.ports.end(), [&](const auto& port) {
      return port.held_as && port.endpoint->port().tensor == id;
    });
    return plan_.role == Plan::Role::kSingleNodes || users_[id].is_on_cpu ||
           (users_[id].ports > 0 && !is_held);
  }

  // The CPU works in these bytes, so the file's word is not enough.
  Status check_room(TensorId id, Place place, int64_t size) const {
    const int64_t room = plan_.room_in(plan_.map, place.area);
    if (place.area == kWeights || place.offset < 0 || place.offset + size > room) {
      return Status::invalid_model("the model is damaged: tensor '{}' lies outside its memory",
                                   graph_.tensors[id].name);
    }
    return Status::ok();
  }

  Result<Transfer> plan_transfer(TensorId id) const {
    ASSIGN_OR_RETURN(const int32_t index, index_of(id));
    ASSIGN_OR_RETURN(NativeLayout layout, layout_of(id));
    RETURN_IF_ERROR(check_room(id, plan_.map.places[index], layout.byte_size()));
    return Transfer{id, plan_.map.places[index], std::move(layout)};
  }

  Result<Packing> plan_packing(size_t number) const {
    const Node& node = graph_.nodes[number];
    if (node.outputs.empty() || node.outputs[0] == kNoTensor) {
      return Status::invalid_model("the model is damaged: {} has no output", describe(node));
    }
    const Tensor& product = graph_.tensors[node.outputs[0]];
    ASSIGN_OR_RETURN(Transfer target, plan_transfer(node.outputs[0]));
    target.layout.on_cpu = Arrangement::nchw(target.layout.image);
    const int64_t behind = is_within(product.native.shape, INT32_MAX)
                               ? element_count(product.native.shape) * size_of(product.type())
                               : INT32_MAX;
    const Place source = {target.place.area, target.place.offset + behind};
    RETURN_IF_ERROR(check_room(node.outputs[0], source, product.byte_size()));
    return Packing{number, source, std::move(target)};
  }

  Plan& plan_;
  const Graph& graph_;
  const DeviceTraits& device_;
  std::vector<Users> users_;
};

}  // namespace

Result<Plan> Plan::create(const Model& model, const NpuProgram& program,
                          const std::vector<Placement>& placements, const NodeRunner& npu,
                          const DeviceTraits& device, Role role) {
  Plan plan = {&model,
               &program,
               role,
               {program, model.graph(), MemoryMap::Constants::kAsInFile},
               {program, model.graph(), MemoryMap::Constants::kPacked},
               {},
               {}};
  Planner planner(plan, device);
  for (const auto& [runner, part] : placements) {
    planner.note_users(part, runner == &npu);
  }
  RETURN_IF_ERROR(planner.plan_ports());
  for (const auto& [runner, part] : placements) {
    ASSIGN_OR_RETURN(plan.parts.emplace_back(),
                     runner == &npu ? planner.plan_part(part) : PartPlan());
  }
  return plan;
}

}  // namespace outcrop::npu_driver
