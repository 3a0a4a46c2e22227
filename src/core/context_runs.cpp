// A context's runs: at once or through its queue, and the results that they leave.
#include <utility>

#include "base/catching.h"
#include "base/log.h"
#include "base/text.h"
#include "base/trace.h"
#include "core/context.h"
#include "core/layer_dump.h"
#include "core/layer_report.h"
#include "mem/fence.h"

namespace outcrop {

// ---- The work itself

Status Context::run_once(RunRequest& request) {
  RETURN_IF_ERROR(request.interruption.check());
  RETURN_IF_ERROR(tensors_->apply());
  Session& session = sessions_.current();
  const Model& model = *session.model;
  RETURN_IF_ERROR(model.runnable());
  if (!tensors_->device_buffers().empty()) {
    return session.executor.enqueue(tensors_->device_buffers());
  }
  const bool is_timed =
      logs_layers_ || has_flag(RKNN_FLAG_COLLECT_PERF_MASK) || is_traced(Phase::kRun);
  session.node_times.resize(is_timed ? model.graph().nodes.size() : 0);
  request.times = is_timed ? &session.node_times : nullptr;
  RETURN_IF_ERROR(outside_memory_.lend_to(checker_, [&](const mem::Region& internal) -> Status {
    request.internal = internal;
    RETURN_IF_ERROR(session.bindings.read_inputs());
    const Clock::time_point start = Clock::now();
    RETURN_IF_ERROR(session.executor.run(request, processor_.get()));
    last_cost_.in_nodes += Clock::now() - start;
    return session.bindings.write_outputs();
  }));
  last_cost_.copied_bytes += session.bindings.copied_bytes();
  tensors_->advance();
  if (logs_layers_) {
    const std::string report = layer_report(model, session.node_times);
    for (const std::string_view line : split(report, "\n")) {
      write_log_line(LogLevel::kLayerTimes, line);
    }
  }
  return model.is_split_into_layers() ? dump_layers(model, session.executor) : Status::ok();
}

Status Context::execute(const RunOptions& options, const std::atomic<bool>* is_cancelled,
                        UniqueFd* fence) {
  // Here and not in the driver, which starts the job anyway when its wait runs out.
  const Deadline wait_deadline = options.deadline ? options.deadline : options.wait_deadline;
  RETURN_IF_ERROR(wait_for_all(options.after, {wait_deadline, is_cancelled}));

  const TracedScope traced(Phase::kRun, "runtime", "run");
  RunRequest request;
  request.core_mask = core_mask_;
  // A program's operators need not be safe on several threads.
  request.batch_cores = has_own_backends_ ? 1 : batch_cores_;
  request.interruption = {options.deadline, is_cancelled, options.loop_limit};
  request.weights = outside_memory_.weights();
  request.fence = fence;
  const Clock::time_point start = Clock::now();
  last_cost_ = {};
  TensorBindings::Use use(*tensors_);
  RETURN_IF_ERROR(use.begin());
  for (uint32_t repeat = 0; repeat < options.repeats; ++repeat) {
    RETURN_IF_ERROR(run_once(request));
  }
  last_cost_.total = Clock::now() - start;
  return Status::ok();
}

// ---- Runs of the extension API

Status Context::run_now(const RunOptions& options, const std::atomic<bool>* is_cancelled) {
  RETURN_IF_ERROR(execute(options, is_cancelled, nullptr));
  run_count_ += options.repeats;
  return Status::ok();
}

std::shared_ptr<Event> Context::queue_job(RunQueue::Job job) {
  auto done = std::make_shared<Event>();
  queue_.push(std::move(job), done);
  return done;
}

std::shared_ptr<Event> Context::queue_run(RunOptions options) {
  return queue_job([this, options = std::move(options)](const std::atomic<bool>& is_cancelled) {
    return run_now(options, &is_cancelled);
  });
}

// ---- Runs of the vendor's API

Result<RunOptions> Context::options_of(const rknn_run_extend& extend, bool is_queued) const {
  RunOptions options;
  const bool has_timeout = extend.timeout_ms > 0;
  // The limit of a queued run is that of the wait for it.
  if (has_timeout && !is_queued) {
    options.deadline = deadline_after(extend.timeout_ms);
    options.loop_limit = kLongestLoopLimit;
  }
  if (has_flag(RKNN_FLAG_FENCE_IN_OUTSIDE) && extend.fence_fd >= 0) {
    ASSIGN_OR_RETURN(options.after.emplace_back(), Event::of_fence(extend.fence_fd));
    options.wait_deadline = deadline_after(std::max(extend.timeout_ms, kDefaultTimeoutMs));
  }
  return options;
}

Status Context::run_blocking(const RunOptions& options, UniqueFd* fence) {
  queue_.drain();
  RETURN_IF_ERROR(take_failure());
  RETURN_IF_ERROR(execute(options, nullptr, fence));
  if (fence != nullptr && !fence->is_valid()) {
    ASSIGN_OR_RETURN(*fence, mem::make_fence(true));
  }
  return Status::ok();
}

Status Context::run_queued(RunOptions options, UniqueFd* fence) {
  const std::shared_ptr<const Model> model = shared_model();
  RETURN_IF_ERROR(model->info().awaits_shapes ? Status::ok() : model->runnable());
  const auto done = std::make_shared<Event>();
  if (fence != nullptr) {
    ASSIGN_OR_RETURN(*fence, done->descriptor());
  }
  const uint64_t frame_id = run_count_ + 1;
  auto job = [this, frame_id, options = std::move(options)](const std::atomic<bool>& is_cancelled) {
    Status result = catching([&] { return execute(options, &is_cancelled, nullptr); });
    const std::lock_guard lock(results_mutex_);
    if (!result.is_ok() && unreported_failure_.is_ok()) {
      unreported_failure_ =
          catching([&] { return result.within(fmt::format("frame {}", frame_id)); });
    }
    return result;
  };
  queue_.push(std::move(job), done);
  const std::lock_guard lock(results_mutex_);
  last_queued_ = done;
  return Status::ok();
}

void Context::hold_last_frame() {
  queue_.drain();
  if (!has_frame_) {
    return;
  }
  Session& session = sessions_.current();
  if (!held_frame_ || held_frame_->model() != session.model) {
    held_frame_.emplace(session.model);
  }
  // It is held already if the last rknn_run could not start, and its failure has been taken.
  if (held_frame_->frame_id() != run_count_) {
    held_frame_->take(session.executor, run_count_, take_failure());
  }
}

Status Context::run(rknn_run_extend* extend) {
  const rknn_run_extend given = extend != nullptr ? *extend : rknn_run_extend{0, 0, 0, -1};
  // A program reads and writes bound memory as soon as the call returns.
  const bool overlaps_frames = has_flag(RKNN_FLAG_ASYNC_MASK) && !uses_zero_copy_flow_;
  const bool is_queued = given.non_block != 0 || overlaps_frames;
  ASSIGN_OR_RETURN(RunOptions options, options_of(given, is_queued));
  if (overlaps_frames) {
    hold_last_frame();
  }
  UniqueFd fence;
  UniqueFd* wanted = extend != nullptr && has_flag(RKNN_FLAG_FENCE_OUT_OUTSIDE) ? &fence : nullptr;
  RETURN_IF_ERROR(is_queued ? run_queued(std::move(options), wanted)
                            : run_blocking(options, wanted));
  has_frame_ = true;
  const uint64_t frame_id = ++run_count_;
  if (extend != nullptr) {
    extend->frame_id = frame_id;
    extend->fence_fd = wanted != nullptr ? fence.release() : extend->fence_fd;
  }
  return Status::ok();
}

Status Context::take_failure() {
  const std::lock_guard lock(results_mutex_);
  return std::exchange(unreported_failure_, Status::ok());
}

Status Context::wait(rknn_run_extend* extend) {
  RETURN_IF_ERROR(check_not_called_back());
  const uint64_t frame_id = run_count_;
  if (frame_id == 0) {
    return Status::unsupported("no run has started; call rknn_run first");
  }
  std::unique_lock lock(results_mutex_);
  const std::shared_ptr<Event> last = last_queued_;
  lock.unlock();
  // The CPU may need longer than any default. An NPU's jobs have their own limit.
  const int timeout_ms = extend != nullptr ? extend->timeout_ms : 0;
  if (last && !last->wait(deadline_of_option(timeout_ms))) {
    return Status::error(RKNN_ERR_TIMEOUT, "frame {} is not done after {} ms; wait again", frame_id,
                         timeout_ms);
  }
  if (extend != nullptr) {
    extend->frame_id = frame_id;
  }
  return take_failure();
}

Status Context::get_outputs(rknn_output* outputs, uint32_t count, uint64_t* frame_id) {
  RETURN_IF_ERROR(note_flow(uses_general_flow_));
  if (held_frame_) {
    RETURN_IF_ERROR(general_flow_.get_outputs(*held_frame_->model(), *held_frame_, outputs, count));
  } else {
    queue_.drain();
    RETURN_IF_ERROR(take_failure());
    RETURN_IF_ERROR(
        general_flow_.get_outputs(model(), sessions_.current().executor, outputs, count));
  }
  if (frame_id != nullptr) {
    *frame_id = held_frame_ ? held_frame_->frame_id() : run_count_.load();
  }
  return Status::ok();
}

}  // namespace outcrop
