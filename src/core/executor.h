#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/aligned_buffer.h"
#include "core/model.h"

namespace outcrop {

// One context's memory for a model, and the running of its parts, sample after sample.
class Executor {
 public:
  // Borrows `model`. `flags` are those of rknn_init.
  static Result<Executor> create(const Model& model, uint32_t flags);

  // These convert the whole batch. A conversion is kept until one of its formats changes.
  Status write_input(const Endpoint& input, const DataFormat& format, const uint8_t* data);
  Status read_output(const Endpoint& output, const DataFormat& format, uint8_t* data);

  // Whether the accelerator now works in `region` itself. For an input that ends when it is
  // written.
  bool attach(const Endpoint& endpoint, const mem::Region& region, const DataFormat& format);

  // Only the first run allocates, unless it has several lanes.
  Status run(const RunRequest& request);

  // Memory that the accelerator can attach, if it has any to give. Any thread may call this.
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request) const;

 private:
  struct Lane {
    std::vector<std::unique_ptr<SegmentInstance>> instances;  // By part.
    TensorAddresses addresses;
  };

  explicit Executor(const Model& model);

  bool is_held(const Endpoint& endpoint) const {
    return accelerator_ && model_->accelerator()->holds(endpoint);
  }
  Storage own_storage(const Endpoint& endpoint) const;
  const Conversion& conversion(const Endpoint& endpoint, const DataFormat& source,
                               const DataFormat& target);
  void allocate_tensor(TensorId tensor);
  Status add_lane();
  Status run_lane(int lane, int lane_count, const RunRequest& request);
  Status run_lanes(int lane_count, const RunRequest& request);

  const Model* model_;
  std::unique_ptr<AcceleratorContext> accelerator_;
  std::vector<Lane> lanes_;
  // The tensors that have memory here: the whole batch, dense and channels-last.
  std::vector<TensorId> border_;
  std::vector<AlignedBuffer> tensors_;
  std::vector<std::optional<Conversion>> input_conversions_;
  std::vector<std::optional<Conversion>> output_conversions_;
};

}  // namespace outcrop
