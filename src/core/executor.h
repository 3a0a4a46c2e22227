#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/aligned_buffer.h"
#include "core/model.h"
#include "core/processor.h"

namespace outcrop {

// Where a run's results can be read.
class OutputSource {
 public:
  virtual ~OutputSource() = default;
  virtual Status read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) = 0;
};

// One context's memory for a model, and the running of its parts, sample after sample.
class Executor final : public OutputSource {
 public:
  // Borrows `model`. `flags` are those of rknn_init.
  static Result<Executor> create(const Model& model, uint32_t flags);

  // These convert the whole batch. A conversion is kept until one of its formats changes.
  Status write_input(const Endpoint& input, const DataFormat& format, const uint8_t* data);
  Status read_output(const Endpoint& output, const DataFormat& format, uint8_t* data) override;
  // Those that were written to another executor for the same shapes.
  Status copy_inputs_of(Executor& other);

  // Whether the accelerator now works in `region` itself. An empty one ends that, and a loan too.
  bool attach(const Endpoint& endpoint, const mem::Region& region, const DataFormat& format);
  // Whether the CPU now works in `data` itself.
  bool borrow(const Endpoint& endpoint, uint8_t* data, const DataFormat& format);

  // Only the first run allocates, unless it has several lanes. `processor` may be null.
  Status run(const RunRequest& request, Processor* processor = nullptr);
  // For a model that is all on one device with a queue: see SegmentInstance::enqueue.
  Status enqueue(const std::vector<void*>& buffers);

  // Of a tensor on the border of some part: the whole batch, dense and channels-last.
  const uint8_t* place_of(TensorId tensor) const { return places_[tensor]; }
  // How the accelerator keeps an input or output, if it does.
  std::optional<Arrangement> held_as(const Endpoint& endpoint) const {
    return accelerator_ ? model_->accelerator()->held_as(endpoint) : std::nullopt;
  }

  // Memory that the accelerator can attach, if it has any to give. Any thread may call these.
  Result<std::shared_ptr<mem::Buffer>> allocate(const MemoryRequest& request) const;
  // The cheapest memory that whoever uses this port can work in.
  Result<std::shared_ptr<mem::Buffer>> allocate_for(const Endpoint& endpoint, int64_t size) const;

 private:
  struct Lane {
    std::vector<std::unique_ptr<SegmentInstance>> instances;  // By part.
    TensorAddresses addresses;
  };

  explicit Executor(const Model& model);

  bool is_held(const Endpoint& endpoint) const { return held_as(endpoint).has_value(); }
  Result<Storage> input_storage(const Endpoint& input, const DataFormat& given);
  Storage own_storage(const Endpoint& endpoint) const;
  const Conversion& conversion(const Endpoint& endpoint, const DataFormat& source,
                               const DataFormat& target);
  void allocate_tensor(TensorId tensor);
  Status add_lane();
  void point_at(int64_t sample, Lane& lane) const;
  Status run_part(size_t part, Sample sample, const RunRequest& request);
  Status run_lane(int lane, int lane_count, const RunRequest& request);
  Status run_lanes(int lane_count, const RunRequest& request);

  const Model* model_;
  std::unique_ptr<Interruption> interruption_;  // Of the current run. The instances obey it.
  std::unique_ptr<AcceleratorContext> accelerator_;
  std::vector<Lane> lanes_;
  // The tensors that have memory here: the whole batch, dense and channels-last.
  std::vector<TensorId> border_;
  std::vector<AlignedBuffer> tensors_;
  TensorAddresses places_;  // In `tensors_`, or borrowed.
  std::vector<std::optional<Conversion>> input_conversions_;
  std::vector<std::optional<Conversion>> output_conversions_;
};

}  // namespace outcrop
