#include "extension/pool.h"

#include <algorithm>
#include <utility>

#include "base/catching.h"
#include "rknn_ext.h"

namespace outcrop::extension {

Result<std::shared_ptr<Pool>> Pool::create(const Context& original, uint32_t size) {
  constexpr uint32_t kLargestPool = 256;
  // The pool alone feeds its contexts, one frame at a time.
  constexpr uint32_t kUnsuitableFlags =
      RKNN_FLAG_ASYNC_MASK | RKNN_FLAG_MEM_ALLOC_OUTSIDE | RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE;
  const Model& model = original.model();
  RETURN_IF_ERROR(model.runnable());
  if (size > kLargestPool) {
    return Status::invalid_argument("a pool cannot have {} contexts; pass up to {}", size,
                                    kLargestPool);
  }
  const bool is_on_npu = model.accelerator() != nullptr && !model.accelerator()->is_fallback();
  const auto cores = static_cast<uint32_t>(is_on_npu ? model.soc().npu_cores
                                                     : model.cpu().threads->thread_count());
  const auto pool = std::make_shared<Pool>();
  for (uint32_t number = 0; number < (size == 0 ? cores : size); ++number) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, original.duplicate(kUnsuitableFlags));
    if (is_on_npu && cores > 1) {
      RETURN_IF_ERROR(context->set_core_mask(RKNN_NPU_CORE_0 << number % cores));
    }
    pool->contexts_.push_back(context);
    pool->free_.push_back(context.get());
  }
  return pool;
}

Pool::~Pool() {
  for (const std::shared_ptr<Context>& context : contexts_) {
    context->close();
  }
}

// The one that has been free the longest, so that all cores get work.
Context& Pool::take_free_context() {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [this] { return !free_.empty(); });
  Context& context = *free_.front();
  free_.erase(free_.begin());
  return context;
}

void Pool::give_back(Context& context) {
  const std::lock_guard lock(mutex_);
  free_.push_back(&context);
  freed_.notify_one();
}

Result<uint64_t> Pool::submit(const rknn_input* inputs, uint32_t input_count,
                              std::vector<rknn_output> outputs) {
  const size_t wanted = contexts_.front()->shared_model()->inputs().size();
  // An input that was left out would be that of some earlier frame.
  if (input_count != wanted) {
    return Status::invalid_argument("{} inputs were passed, but each frame needs all {}",
                                    input_count, wanted);
  }
  if (std::any_of(outputs.begin(), outputs.end(),
                  [](const rknn_output& output) { return output.is_prealloc == 0; })) {
    return Status::invalid_argument("an output has no buffer; set is_prealloc, `buf` and `size`");
  }
  // Once the job writes to the caller's buffers, nothing may fail.
  decltype(frames_) one = {{0, nullptr}};
  auto frame = one.extract(one.begin());
  Context& context = take_free_context();
  const auto start = [&] {
    RETURN_IF_ERROR(context.set_inputs(inputs, input_count));
    frame.mapped() =
        context.queue_job([this, &context, outputs](const std::atomic<bool>& is_cancelled) mutable {
          Status result = catching([&] {
            RETURN_IF_ERROR(context.run_now({}, &is_cancelled));
            return context.get_outputs(outputs.data(), static_cast<uint32_t>(outputs.size()));
          });
          give_back(context);
          return result;
        });
    return Status::ok();
  };
  const Status started =
      catching([&] { return context.take_turn(Context::Queue::kWaitFor, start); });
  if (!started.is_ok()) {
    give_back(context);
    return started;
  }
  const std::lock_guard lock(mutex_);
  frame.key() = ++frame_count_;
  frames_.insert(std::move(frame));
  return frame_count_;
}

Status Pool::receive(uint64_t& frame, const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  const auto found = frame == 0 ? frames_.begin() : frames_.find(frame);
  if (found == frames_.end()) {
    return frame == 0 ? Status::error(RKNN_EXT_ERR_END, "")
                      : Status::invalid_argument(
                            "frame {} was never submitted, or has been "
                            "received; pass a number from a submit, or 0",
                            frame);
  }
  auto claimed = frames_.extract(found);
  lock.unlock();
  bool is_pending = false;
  Status result = catching([&] {
    const std::optional<Status> ended = claimed.mapped()->wait(deadline);
    is_pending = !ended;
    return ended ? ended->within(fmt::format("frame {}", claimed.key()))
                 : Status::error(RKNN_EXT_ERR_PENDING, "");
  });
  if (is_pending) {
    lock.lock();
    frames_.insert(std::move(claimed));
  } else {
    frame = claimed.key();
  }
  return result;
}

}  // namespace outcrop::extension
