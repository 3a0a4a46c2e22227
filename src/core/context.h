#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/executor.h"
#include "core/general_flow.h"
#include "core/model.h"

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

  // Another context for the same model, with memory of its own.
  Result<std::shared_ptr<Context>> duplicate() const { return create(model_, flags_); }

  std::mutex& mutex() { return mutex_; }
  const Model& model() const { return *model_; }
  GeneralFlow& general_flow() { return general_flow_; }

  // Allocates nothing.
  Status run();

  uint64_t run_count() const { return run_count_; }
  std::chrono::nanoseconds last_run_time() const { return last_run_time_; }

  // Empty without RKNN_FLAG_COLLECT_PERF_MASK, and before the first run. Valid until the next call.
  std::string& make_layer_report();

 private:
  Context(std::shared_ptr<const Model> model, uint32_t flags, Executor executor);

  std::mutex mutex_;
  std::shared_ptr<const Model> model_;
  uint32_t flags_;
  Executor executor_;
  GeneralFlow general_flow_;

  uint64_t run_count_ = 0;
  std::chrono::nanoseconds last_run_time_{};
  bool logs_layers_;
  NodeTimes node_times_;  // Empty unless layers are timed.
  std::string layer_report_;
};

}  // namespace outcrop
