#include "core/held_frame.h"

#include <utility>

#include "base/catching.h"

namespace outcrop {

HeldFrame::HeldFrame(std::shared_ptr<const Model> model)
    : model_(std::move(model)), conversions_(model_->outputs().size()) {
  for (const Endpoint& output : model_->outputs()) {
    outputs_.emplace_back(output.count() * size_of(output.tensor().type()));
  }
}

void HeldFrame::take(Executor& executor, uint64_t frame_id, Status result) {
  frame_id_ = frame_id;
  result_ = std::move(result);
  for (const Endpoint& output : model_->outputs()) {
    if (result_.is_ok()) {
      uint8_t* data = outputs_[output.index()].data();
      result_ = catching([&] { return executor.read_output(output, cpu_format(output), data); });
    }
  }
}

Status HeldFrame::read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) {
  RETURN_IF_ERROR(result_);
  std::optional<Conversion>& conversion = conversions_[output.index()];
  if (!conversion || !conversion->is_between(cpu_format(output), format)) {
    conversion.emplace(output, cpu_format(output), format, model_->cpu());
  }
  conversion->run(outputs_[output.index()].data(), data);
  return Status::ok();
}

}  // namespace outcrop
