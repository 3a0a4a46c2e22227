#include "core/state.h"

#include <algorithm>
#include <cstring>

namespace outcrop {

const std::shared_ptr<SharedTensor>& State::carried(bool has_start) const {
  static const std::shared_ptr<SharedTensor> kNone;
  if (has_run_) {
    return tensors_[1 - turn_];
  }
  return has_start ? kNone : zeros_;
}

Status State::prepare(const Session& session, bool has_start) {
  if (!has_run_ && !has_start && !zeros_) {
    const TensorForm form = {session.model->inputs()[input_].shape(),
                             session.model->inputs()[input_].tensor().type(), 1};
    // With a scale of 1 they are real values, whatever the input's own zero point is.
    const mem::Region region = {mem::Buffer::allocate_private(form.byte_size()), 0,
                                form.byte_size()};
    std::memset(region.data(), 0, region.size);
    zeros_ = std::make_shared<SharedTensor>(form, region);
  }
  const Endpoint& output = session.model->outputs()[output_];
  std::shared_ptr<SharedTensor>& tensor = tensors_[turn_];
  if (tensor && tensor->form().shape == output.shape() &&
      tensor->form().encoding() == output.tensor().encoding) {
    return Status::ok();
  }
  TensorForm form = TensorForm::like(output);
  mem::Region region = tensor ? tensor->region() : mem::Region();
  if (region.size < form.byte_size()) {
    region.size = std::max({form.byte_size(), capacity_, 2 * region.size});
    ASSIGN_OR_RETURN(region.buffer, session.executor.allocate_for(output, region.size));
  }
  tensor = std::make_shared<SharedTensor>(std::move(form), std::move(region));
  return Status::ok();
}

}  // namespace outcrop
