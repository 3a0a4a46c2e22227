#include "core/context.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "core/layer_report.h"
#include "mem/fence.h"
#include "soc/core_mask.h"

namespace outcrop {
namespace {

void log_lines(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    write_log_line(LogLevel::kLayerTimes, line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

}  // namespace

Result<std::shared_ptr<Context>> Context::create(std::shared_ptr<const Model> model,
                                                 uint32_t flags) {
  ASSIGN_OR_RETURN(const Checker::Mode check_mode, Checker::mode_from_environment());
  ASSIGN_OR_RETURN(Executor executor, Executor::create(*model, flags));
  return std::shared_ptr<Context>(
      new Context(std::move(model), flags, std::move(executor), check_mode));
}

Context::Context(std::shared_ptr<const Model> model, uint32_t flags, Executor executor,
                 Checker::Mode check_mode)
    : model_(std::move(model)),
      flags_(flags),
      executor_(std::move(executor)),
      checker_(check_mode),
      outside_memory_(model_->info(), flags),
      zero_copy_flow_(*model_, executor_, checker_, flags),
      general_flow_(*model_, executor_, zero_copy_flow_, checker_),
      logs_layers_(is_logged(LogLevel::kLayerTimes)) {
  if (logs_layers_ || (flags & RKNN_FLAG_COLLECT_PERF_MASK) != 0) {
    node_times_.resize(model_->graph().nodes.size());
  }
}

Result<std::shared_ptr<Context>> Context::duplicate() const {
  return create(model_, flags_ | RKNN_FLAG_SHARE_WEIGHT_MEM);
}

Status Context::note_flow(bool& is_used) {
  if (!is_used && (uses_general_flow_ || uses_zero_copy_flow_)) {
    RETURN_IF_ERROR(checker_.found(Fault::kMixedFlows,
                                   "this context mixes rknn_set_io_mem with rknn_inputs_set or "
                                   "rknn_outputs_get, which the API forbids; keep to one flow"));
  }
  is_used = true;
  return Status::ok();
}

Status Context::set_inputs(const rknn_input* inputs, uint32_t count) {
  RETURN_IF_ERROR(note_flow(uses_general_flow_));
  return general_flow_.set_inputs(inputs, count);
}

Status Context::get_outputs(rknn_output* outputs, uint32_t count) {
  RETURN_IF_ERROR(note_flow(uses_general_flow_));
  return general_flow_.get_outputs(outputs, count);
}

Status Context::release_outputs(rknn_output* outputs, uint32_t count) {
  return general_flow_.release_outputs(outputs, count);
}

Status Context::bind(const mem::Region& region, const rknn_tensor_attr& attr) {
  RETURN_IF_ERROR(note_flow(uses_zero_copy_flow_));
  return zero_copy_flow_.bind(region, attr);
}

Result<const mem::Buffer*> Context::shareable_file() {
  const Bytes file = model_->file().contents.bytes;
  if (!shareable_file_) {
    ASSIGN_OR_RETURN(shareable_file_, mem::Buffer::allocate(file.size(), true));
    std::copy_n(file.data(), file.size(), shareable_file_->start());
    RETURN_IF_ERROR(shareable_file_->sync(mem::SyncDirection::kToDevice, 0, file.size()));
  }
  return static_cast<const mem::Buffer*>(shareable_file_.get());
}

Status Context::set_core_mask(int mask) {
  core_mask_ = RKNN_NPU_CORE_AUTO;
  ASSIGN_OR_RETURN(core_mask_,
                   resolve_core_mask(model_->soc(), mask, model_->info().compiler_version));
  return Status::ok();
}

Status Context::set_batch_cores(int count) {
  RETURN_IF_ERROR(check_batch_core_count(count));
  batch_cores_ = count;
  return Status::ok();
}

Status Context::run(rknn_run_extend* extend) {
  RETURN_IF_ERROR(model_->runnable());
  RunRequest request;
  request.core_mask = core_mask_;
  request.batch_cores = batch_cores_;
  request.weights = outside_memory_.weights();
  request.times = node_times_.empty() ? nullptr : &node_times_;
  const auto start = std::chrono::steady_clock::now();
  const bool has_timeout = extend != nullptr && extend->timeout_ms > 0;
  if (has_timeout) {
    request.deadline = start + std::chrono::milliseconds(extend->timeout_ms);
  }
  // Here and not in the driver, which starts the job anyway when its wait runs out.
  if (extend != nullptr && has_flag(RKNN_FLAG_FENCE_IN_OUTSIDE) && extend->fence_fd >= 0) {
    RETURN_IF_ERROR(mem::wait_for_fence(extend->fence_fd,
                                        has_timeout ? extend->timeout_ms : kDefaultTimeoutMs));
  }
  UniqueFd fence;
  request.fence = extend != nullptr && has_flag(RKNN_FLAG_FENCE_OUT_OUTSIDE) ? &fence : nullptr;
  RETURN_IF_ERROR(outside_memory_.lend_to(checker_, [&](const mem::Region& internal) -> Status {
    request.internal = internal;
    RETURN_IF_ERROR(zero_copy_flow_.read_inputs());
    RETURN_IF_ERROR(executor_.run(request));
    return zero_copy_flow_.write_outputs();
  }));
  last_run_time_ = std::chrono::steady_clock::now() - start;
  if (request.fence != nullptr && !fence.is_valid()) {
    ASSIGN_OR_RETURN(fence, mem::make_signalled_fence());
  }
  ++run_count_;
  if (logs_layers_) {
    log_lines(layer_report(*model_, node_times_));
  }
  if (extend != nullptr) {
    extend->frame_id = run_count_;
    extend->fence_fd = request.fence != nullptr ? fence.release() : extend->fence_fd;
  }
  return Status::ok();
}

std::string& Context::make_layer_report() {
  const bool has_times = !node_times_.empty() && run_count_ > 0;
  layer_report_ = has_times ? layer_report(*model_, node_times_) : "";
  return layer_report_;
}

}  // namespace outcrop
