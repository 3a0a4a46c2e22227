#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/executor.h"
#include "core/general_flow.h"
#include "core/model.h"
#include "core/outside_memory.h"
#include "core/zero_copy_flow.h"

namespace outcrop {

// What an rknn_context stands for. Whoever calls it holds its mutex.
class Context {
 public:
  // `flags` are those of rknn_init.
  static Result<std::shared_ptr<Context>> create(std::shared_ptr<const Model> model,
                                                 uint32_t flags);

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  // Another context with the same weights, and other memory of its own.
  Result<std::shared_ptr<Context>> duplicate() const;

  std::mutex& mutex() { return mutex_; }
  const Model& model() const { return *model_; }
  const SocInfo& soc() const { return model_->soc(); }
  const std::shared_ptr<const Model>& shared_model() const { return model_; }
  OutsideMemory& outside_memory() { return outside_memory_; }

  // The general flow.
  Status set_inputs(const rknn_input* inputs, uint32_t count);
  Status get_outputs(rknn_output* outputs, uint32_t count);
  Status release_outputs(rknn_output* outputs, uint32_t count);
  // The zero-copy flow.
  Status bind(const mem::Region& region, const rknn_tensor_attr& attr);

  // `mask` is any number that a program passed. A refused one leaves the choice to the driver.
  Status set_core_mask(int mask);
  Status set_batch_cores(int count);

  // Only the first run allocates. `extend` may be null.
  Status run(rknn_run_extend* extend = nullptr);

  // Memory for this context's device, if it has one. Needs no lock.
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request) const {
    return executor_.allocate(request);
  }

  // The model's file in memory that has a descriptor. It is made at the first call.
  Result<const mem::Buffer*> shareable_file();

  uint64_t run_count() const { return run_count_; }
  std::chrono::nanoseconds last_run_time() const { return last_run_time_; }

  // Empty without RKNN_FLAG_COLLECT_PERF_MASK, and before the first run. Valid until the next call.
  std::string& make_layer_report();

 private:
  Context(std::shared_ptr<const Model> model, uint32_t flags, Executor executor,
          Checker::Mode check_mode);

  Status note_flow(bool& is_used);
  bool has_flag(uint32_t flag) const { return (flags_ & flag) != 0; }

  std::mutex mutex_;
  std::shared_ptr<const Model> model_;
  uint32_t flags_;
  Executor executor_;
  Checker checker_;
  OutsideMemory outside_memory_;
  ZeroCopyFlow zero_copy_flow_;
  GeneralFlow general_flow_;
  bool uses_zero_copy_flow_ = false;
  bool uses_general_flow_ = false;
  std::shared_ptr<mem::Buffer> shareable_file_;

  int core_mask_ = RKNN_NPU_CORE_AUTO;
  int batch_cores_ = 0;  // 0 until it is set.
  uint64_t run_count_ = 0;
  std::chrono::nanoseconds last_run_time_{};
  bool logs_layers_;
  NodeTimes node_times_;  // Empty unless layers are timed.
  std::string layer_report_;
};

}  // namespace outcrop
