#include "core/context.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "core/layer_report.h"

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
  ASSIGN_OR_RETURN(Executor executor, Executor::create(*model));
  return std::shared_ptr<Context>(new Context(std::move(model), flags, std::move(executor)));
}

Context::Context(std::shared_ptr<const Model> model, uint32_t flags, Executor executor)
    : model_(std::move(model)),
      flags_(flags),
      executor_(std::move(executor)),
      general_flow_(*model_, executor_),
      logs_layers_(is_logged(LogLevel::kLayerTimes)) {
  if (logs_layers_ || (flags & RKNN_FLAG_COLLECT_PERF_MASK) != 0) {
    node_times_.resize(model_->graph().nodes.size());
  }
}

Status Context::run() {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(executor_.run(node_times_.empty() ? nullptr : &node_times_));
  last_run_time_ = std::chrono::steady_clock::now() - start;
  ++run_count_;
  if (logs_layers_) {
    log_lines(layer_report(model_->graph(), node_times_));
  }
  return Status::ok();
}

std::string& Context::make_layer_report() {
  const bool has_times = !node_times_.empty() && run_count_ > 0;
  layer_report_ = has_times ? layer_report(model_->graph(), node_times_) : "";
  return layer_report_;
}

}  // namespace outcrop
