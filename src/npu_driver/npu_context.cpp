#include "npu_driver/npu_context.h"

#include <algorithm>

#include "npu_driver/lane.h"

namespace outcrop::npu_driver {
namespace {

// A damaged file can make a port of the tensor that reserves it. That lies in another buffer.
bool has_room_for_commands(const NpuProgram& program, const MemoryMap& map) {
  return program.commands_offset &&
         *program.commands_offset + map.areas[kCommands].size <= map.areas[kWeights].size;
}

class NpuContext final : public AcceleratorContext {
 public:
  NpuContext(const Plan& plan, const std::shared_ptr<Device>& device, int domain, uint32_t flags)
      : plan_(plan), shared_{&plan, &plan.map, device, domain, flags, {}, {}, {}} {
    for (const PortPlan& port : plan.ports) {
      shared_.ports.emplace_back(port, *device, domain, flags);
    }
  }

  Status allocate_buffers(SharedWeights& weights);

  bool attach(const Endpoint& endpoint, const mem::Region& region,
              const DataFormat& format) override {
    return port(endpoint).attach(region, format);
  }
  Result<Storage> storage_for_input(const Endpoint& input, const DataFormat& given) override {
    return port(input).storage_for(given);
  }
  Result<Storage> storage_of_output(const Endpoint& output) override {
    return port(output).result();
  }

  Result<int> begin_run(const RunRequest& request) override;
  Status run_part(size_t part, Sample sample, const TensorAddresses& tensors,
                  const RunRequest& request) override;
  Status end_run() override;

  std::shared_ptr<mem::Buffer> allocate(const MemoryRequest& request) const override;

 private:
  PortBuffer& port(const Endpoint& endpoint) { return shared_.ports[plan_.port_number(endpoint)]; }
  bool has_flag(uint32_t flag) const { return (shared_.flags & flag) != 0; }
  bool has_core_masks() const {
    return plan_.role == Plan::Role::kWholeModel && !shared_.device->traits().starts_each_task;
  }
  Status add_lane(Window room);
  Status use_weights(const mem::Region& region);
  int count_lanes(const RunRequest& request) const;

  const Plan& plan_;
  Lane::Shared shared_;
  mem::Region supplied_weights_;
  std::vector<Lane> lanes_;
  int lane_count_ = 1;  // Of the current run.
};

Status NpuContext::add_lane(Window room) {
  ASSIGN_OR_RETURN(Lane lane, Lane::create(shared_, std::move(room)));
  lanes_.push_back(std::move(lane));
  return Status::ok();
}

Status NpuContext::allocate_buffers(SharedWeights& weights) {
  const NpuProgram& program = *plan_.program;
  Window room;
  if (has_flag(RKNN_FLAG_MEM_ALLOC_OUTSIDE) && !has_flag(RKNN_FLAG_SHARE_WEIGHT_MEM)) {
    shared_.map = &plan_.packed_map;
    ASSIGN_OR_RETURN(shared_.helpers, upload_constants(program, plan_.packed_map, kHelpers,
                                                       *shared_.device, shared_.domain));
  } else {
    ASSIGN_OR_RETURN(const SharedWeights::Share share,
                     weights.find_or_upload(program, plan_.map, *shared_.device, shared_.domain));
    shared_.weights = share.weights;
    if (share.is_first && has_room_for_commands(program, plan_.map)) {
      room = Window(share.weights.memory(), program.commands_offset.value_or(0));
    }
  }
  RETURN_IF_ERROR(add_lane(std::move(room)));
  if (!has_flag(RKNN_FLAG_MEM_ALLOC_OUTSIDE | RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE)) {
    RETURN_IF_ERROR(lanes_.front().use_internal_memory({}));
  }
  // Now, while another domain can still be chosen. They are freed if the caller binds its own.
  if (plan_.model->soc().has_general_flow() && !has_flag(RKNN_FLAG_MEM_ALLOC_OUTSIDE)) {
    for (PortBuffer& port : shared_.ports) {
      RETURN_IF_ERROR(port.allocate());
    }
  }
  return Status::ok();
}

// If it may be for an output that tasks write beyond, it gets room for that behind its end.
std::shared_ptr<mem::Buffer> NpuContext::allocate(const MemoryRequest& request) const {
  if (plan_.role != Plan::Role::kWholeModel) {
    return nullptr;
  }
  int64_t room = request.size;
  for (const PortPlan& port : plan_.ports) {
    if (port.held_as && request.size >= port.layout.byte_size() * port.endpoint->batch_size()) {
      room = std::max(room, port.size);
    }
  }
  return allocate_for_caller(*shared_.device, shared_.domain, request, room);
}

Status NpuContext::use_weights(const mem::Region& region) {
  const bool is_unchanged =
      supplied_weights_.buffer == region.buffer && supplied_weights_.offset == region.offset;
  if (shared_.map == &plan_.map || (shared_.weights && is_unchanged)) {
    return Status::ok();
  }
  const MemoryMap& map = *shared_.map;
  Device& device = *shared_.device;
  Window weights = region
                       ? Window::of_caller(device, shared_.domain, region, map.areas[kWeights].size)
                       : Window();
  if (weights) {
    RETURN_IF_ERROR(write_constants(*plan_.program, map, kWeights, weights));
  } else {
    ASSIGN_OR_RETURN(weights,
                     upload_constants(*plan_.program, map, kWeights, device, shared_.domain));
  }
  shared_.weights = std::move(weights);
  supplied_weights_ = region;
  return Status::ok();
}

// A mask that names cores is kept, and so is the order of layers that are timed.
int NpuContext::count_lanes(const RunRequest& request) const {
  if (!has_core_masks() || request.times != nullptr) {
    return 1;
  }
  const int cores = plan_.model->soc().npu_cores;
  const int wanted = request.batch_cores > 0                   ? request.batch_cores
                     : request.core_mask == RKNN_NPU_CORE_AUTO ? cores
                                                               : 1;
  return static_cast<int>(std::min<int64_t>({wanted, cores, plan_.model->info().batch_size}));
}

Result<int> NpuContext::begin_run(const RunRequest& request) {
  RETURN_IF_ERROR(use_weights(request.weights));
  lane_count_ = count_lanes(request);
  for (int lane = 0; lane < lane_count_; ++lane) {
    RETURN_IF_ERROR(lane < static_cast<int>(lanes_.size()) ? Status::ok() : add_lane({}));
    const bool may_borrow = lane == 0 && plan_.role == Plan::Role::kWholeModel;
    RETURN_IF_ERROR(
        lanes_[lane].use_internal_memory(may_borrow ? request.internal : mem::Region{}));
  }
  for (PortBuffer& port : shared_.ports) {
    RETURN_IF_ERROR(port.before_run());
  }
  return lane_count_;
}

Status NpuContext::run_part(size_t part, Sample sample, const TensorAddresses& tensors,
                            const RunRequest& request) {
  RunRequest own = request;
  if (!has_core_masks() || lane_count_ > 1) {
    own.core_mask = RKNN_NPU_CORE_AUTO;
  }
  // All jobs have ended when the run does, so any one's fence will do.
  if (sample.index != 0 || (own.fence != nullptr && own.fence->is_valid())) {
    own.fence = nullptr;
  }
  return lanes_[sample.lane].run(part, sample.index, tensors, own);
}

Status NpuContext::end_run() {
  for (PortBuffer& port : shared_.ports) {
    RETURN_IF_ERROR(port.after_run());
  }
  return Status::ok();
}

}  // namespace

Result<std::unique_ptr<AcceleratorContext>> create_context(const Plan& plan, SharedWeights& weights,
                                                           const std::shared_ptr<Device>& device,
                                                           uint32_t flags) {
  if (plan.role == Plan::Role::kSingleNodes) {
    flags &= ~(RKNN_FLAG_MEM_ALLOC_OUTSIDE | RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE);
  }
  const int domains = device->traits().domains;
  const int best = weights.best_domain(*device);
  Status status = Status::ok();
  for (int step = 0; step < domains; ++step) {
    auto context = std::make_unique<NpuContext>(plan, device, (best + step) % domains, flags);
    status = context->allocate_buffers(weights);
    if (status.is_ok()) {
      return std::unique_ptr<AcceleratorContext>(std::move(context));
    }
    if (status.code() != RKNN_ERR_MALLOC_FAIL) {
      break;
    }
  }
  return status;
}

}  // namespace outcrop::npu_driver
