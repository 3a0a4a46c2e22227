#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/general_flow.h"
#include "core/held_frame.h"
#include "core/outside_memory.h"
#include "core/run_queue.h"
#include "core/sessions.h"
#include "core/tensor_bindings.h"

namespace outcrop {

struct RunOptions {
  uint32_t repeats = 1;
  Deadline deadline;
  std::chrono::milliseconds loop_limit = kDefaultLoopLimit;
  Events after;
  Deadline wait_deadline;  // For those events, if the run has no deadline.
};

// Of the last run or burst.
struct RunCost {
  Clock::duration total{};
  Clock::duration in_nodes{};
  int64_t copied_bytes = 0;
};

// What an rknn_context stands for. A call on it takes a turn, unless it says otherwise.
//
// Queued runs work on a thread of their own, without a turn. So a turn first waits for them, unless
// all that it does is safe beside them.
class Context {
 public:
  enum class Queue { kWaitFor, kIgnore };

  // `flags` are those of rknn_init. It starts with `model`, or else with the compilation's first.
  static Result<std::shared_ptr<Context>> create(std::shared_ptr<const Compilation> compilation,
                                                 uint32_t flags,
                                                 std::shared_ptr<const Model> model = nullptr);
  static Result<std::shared_ptr<Context>> create(std::shared_ptr<const Model> model,
                                                 uint32_t flags) {
    return create(std::make_shared<Compilation>(std::move(model)), flags);
  }

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  // ---- These need no turn

  template <typename Body>
  Status take_turn(Queue queue, Body body) {
    RETURN_IF_ERROR(check_not_called_back());
    const Turn turn(*this);
    RETURN_IF_ERROR(check_open());
    if (queue == Queue::kWaitFor) {
      queue_.drain();
    }
    return body();
  }

  // Whether this thread is inside a callback of this context, and so has the turn or the queue.
  bool is_called_back() const {
    return turn_holder_ == std::this_thread::get_id() || queue_.is_own_thread();
  }
  Status check_not_called_back() const;

  // Cancels the queue, waits for the call in progress, and frees all. Later turns fail.
  void close();

  const SocInfo& soc() const { return soc_; }
  uint32_t flags() const { return flags_; }
  Result<std::shared_ptr<const Compilation>> compilation() const;
  // Memory for this context's device, if it has one.
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request) const;
  // For rknn_wait. `extend` may be null.
  Status wait(rknn_run_extend* extend);

  // ---- These are safe beside the queue

  std::shared_ptr<const Model> shared_model() const { return sessions_.shared_current()->model; }
  bool has_selected_shapes() const { return sessions_.has_selected(); }
  int64_t inside_size() const { return outside_memory_.inside_size(); }
  // The model's file in memory that has a descriptor. It is made at the first call.
  Result<const mem::Buffer*> shareable_file();
  void finish_runs() { queue_.drain(); }

  // For rknn_run. Only a first run allocates, unless it is queued. `extend` may be null.
  Status run(rknn_run_extend* extend = nullptr);
  std::shared_ptr<Event> queue_run(RunOptions options);
  // `job` may do all that a turn may which has waited for the queue.
  std::shared_ptr<Event> queue_job(RunQueue::Job job);

  Status get_outputs(rknn_output* outputs, uint32_t count, uint64_t* frame_id = nullptr);
  Status release_outputs(rknn_output* outputs, uint32_t count);

  // ---- These need an empty queue

  // Another context with the same weights, operators and shapes, and memory of its own.
  Result<std::shared_ptr<Context>> duplicate(uint32_t without_flags = 0) const;

  const Model& model() const { return *sessions_.current().model; }
  const Executor& executor() const { return sessions_.current().executor; }
  OutsideMemory& outside_memory() { return outside_memory_; }
  TensorBindings& tensors() { return *tensors_; }

  Status select_shapes(const rknn_tensor_attr* attrs, uint32_t count);
  Status add_backend(std::shared_ptr<const Backend> backend);
  Status set_inputs(const rknn_input* inputs, uint32_t count);
  Status bind(const mem::Region& region, const rknn_tensor_attr& attr);
  Status reset_states();

  // `mask` is any number that a program passed. A refused one leaves the choice to the driver.
  Status set_core_mask(int mask);
  Status set_batch_cores(int count);

  // On this thread. `is_cancelled` may be null.
  Status run_now(const RunOptions& options, const std::atomic<bool>* is_cancelled = nullptr);

  const RunCost& last_cost() const { return last_cost_; }
  // Empty without RKNN_FLAG_COLLECT_PERF_MASK, and before the first run. Valid until the next call.
  std::string& make_layer_report();

 private:
  class Turn {
   public:
    explicit Turn(Context& context) : context_(context), lock_(context.turn_mutex_) {
      context_.turn_holder_ = std::this_thread::get_id();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { context_.turn_holder_ = std::thread::id(); }

   private:
    Context& context_;
    std::lock_guard<std::mutex> lock_;
  };

  Context(const Model& model, uint32_t flags, Checker::Mode check_mode);

  bool has_flag(uint32_t flag) const { return (flags_ & flag) != 0; }
  Status check_open() const;
  Status note_flow(bool& is_used);

  Result<RunOptions> options_of(const rknn_run_extend& extend, bool is_queued) const;
  Status run_blocking(const RunOptions& options, UniqueFd* fence);
  Status run_queued(RunOptions options, UniqueFd* fence);
  Status execute(const RunOptions& options, const std::atomic<bool>* is_cancelled, UniqueFd* fence);
  Status run_once(RunRequest& request);
  void hold_last_frame();
  Status take_failure();

  const SocInfo& soc_;
  const uint32_t flags_;
  const bool logs_layers_;
  std::mutex turn_mutex_;
  std::atomic<std::thread::id> turn_holder_{};
  bool is_closed_ = false;

  Checker checker_;
  OutsideMemory outside_memory_;
  Sessions sessions_;
  std::optional<TensorBindings> tensors_;
  std::unique_ptr<Processor> processor_;
  GeneralFlow general_flow_;
  bool uses_zero_copy_flow_ = false;
  bool uses_general_flow_ = false;
  bool has_own_backends_ = false;
  std::shared_ptr<mem::Buffer> shareable_file_;

  int core_mask_ = RKNN_NPU_CORE_AUTO;
  int batch_cores_ = 0;  // 0 until it is set.
  RunCost last_cost_;
  std::string layer_report_;

  std::atomic<uint64_t> run_count_{0};
  bool has_frame_ = false;  // A run has started since the shapes were selected.
  std::optional<HeldFrame> held_frame_;
  // For rknn_wait, which has no turn.
  std::mutex results_mutex_;
  std::shared_ptr<Event> last_queued_;
  Status unreported_failure_ = Status::ok();

  RunQueue queue_;  // Last, so that its jobs end before all that they use.
};

}  // namespace outcrop
