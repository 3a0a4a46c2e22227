#pragma once

#include <optional>
#include <vector>

#include "core/executor.h"

namespace outcrop {

// For RKNN_FLAG_ASYNC_MASK: a copy of one run's outputs, to be read while the next run works.
class HeldFrame final : public OutputSource {
 public:
  explicit HeldFrame(std::shared_ptr<const Model> model);

  const std::shared_ptr<const Model>& model() const { return model_; }
  uint64_t frame_id() const { return frame_id_; }

  // `result` is that of the run.
  void take(Executor& executor, uint64_t frame_id, Status result);

  Status read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) override;

 private:
  std::shared_ptr<const Model> model_;
  std::vector<AlignedBuffer> outputs_;
  std::vector<std::optional<Conversion>> conversions_;
  uint64_t frame_id_ = 0;
  Status result_ = Status::ok();
};

}  // namespace outcrop
