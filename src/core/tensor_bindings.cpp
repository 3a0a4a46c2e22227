#include "core/tensor_bindings.h"

#include <algorithm>

#include "core/caller_format.h"
#include "rknn_ext.h"

namespace outcrop {
namespace {

Status refuse_state_output(const Endpoint& output) {
  return Status::invalid_argument("{} is a state; read it with rknn_outputs_get",
                                  output.describe());
}

Status check_room(const Endpoint& endpoint, const DataFormat& format, int64_t size) {
  if (size < byte_size(endpoint, format)) {
    return Status::error(RKNN_EXT_ERR_TOO_SMALL,
                         "{} is {} and needs {} bytes, but its tensor has {}; bind a larger one",
                         endpoint.describe(), to_string(endpoint.shape()),
                         byte_size(endpoint, format), size);
  }
  return Status::ok();
}

}  // namespace

Status TensorBindings::Use::begin() {
  for (const auto& [tensor, access] : bindings_.uses_) {
    RETURN_IF_ERROR(tensor->begin_use(access));
    ++begun_;
  }
  return Status::ok();
}

TensorBindings::Use::~Use() {
  for (size_t number = 0; number < begun_; ++number) {
    bindings_.uses_[number].first->end_use();
  }
}

TensorBindings::TensorBindings(Sessions& sessions)
    : sessions_(sessions),
      input_count_(sessions.current().model->inputs().size()),
      slots_(input_count_ + sessions.current().model->outputs().size()) {
  uses_.reserve(slots_.size());
}

void TensorBindings::note_change() {
  applied_to_.reset();
  uses_.clear();
  // Backwards, so that an output's writing covers an input's reading of the same tensor.
  for (size_t number = slots_.size(); number-- > 0;) {
    SharedTensor* tensor = slots_[number].tensor.get();
    const auto is_same = [tensor](const auto& use) { return use.first == tensor; };
    if (tensor != nullptr && std::none_of(uses_.begin(), uses_.end(), is_same)) {
      uses_.emplace_back(tensor, number < input_count_ ? SharedTensor::Access::kRead
                                                       : SharedTensor::Access::kWrite);
    }
  }
}

Status TensorBindings::bind(const Endpoint& endpoint, std::shared_ptr<SharedTensor> tensor) {
  Slot& slot = slots_[number_of(endpoint)];
  Session& session = sessions_.current();
  if (slot.state && !endpoint.is_input()) {
    return refuse_state_output(endpoint);
  }
  if (tensor && !session.model->info().takes_other_shapes()) {
    if (endpoint.is_input() && tensor->form().shape != endpoint.shape()) {
      return Status::invalid_argument("{} is {}, but the tensor is {}; pictures are NCHW here",
                                      endpoint.describe(), to_string(endpoint.shape()),
                                      to_string(tensor->form().shape));
    }
    RETURN_IF_ERROR(tensor->form().format_for(endpoint).status());
  }
  session.bindings.unbind(endpoint);
  slot.tensor = std::move(tensor);
  slot.is_given_up = false;
  if (slot.state) {
    states_[*slot.state].reset();
  }
  note_change();
  return Status::ok();
}

Status TensorBindings::give_up(const Endpoint& endpoint) {
  Slot& slot = slots_[number_of(endpoint)];
  if (slot.state && !endpoint.is_input()) {
    return refuse_state_output(endpoint);
  }
  slot.is_given_up = slot.state.has_value();
  if (slot.tensor && !slot.state) {
    slot.tensor = nullptr;
    note_change();
  }
  return Status::ok();
}

Status TensorBindings::keep_state(const Endpoint& output, const Endpoint& input, int64_t capacity) {
  Slot& from = slots_[number_of(output)];
  Slot& to = slots_[number_of(input)];
  if (from.state || from.tensor || to.state) {
    return Status::invalid_argument("{} is bound, or it or {} is a state already",
                                    output.describe(), input.describe());
  }
  if (!sessions_.current().model->info().takes_other_shapes() && output.shape() != input.shape()) {
    return Status::invalid_argument("{} is {}, so it cannot feed {}, which is {}",
                                    output.describe(), to_string(output.shape()), input.describe(),
                                    to_string(input.shape()));
  }
  states_.emplace_back(output.index(), input.index(), capacity);
  from.state = to.state = states_.size() - 1;
  return Status::ok();
}

void TensorBindings::reset_states() {
  for (State& state : states_) {
    state.reset();
  }
}

const SharedTensor* TensorBindings::in_effect(size_t number) const {
  const Slot& slot = slots_[number];
  if (!slot.state || slot.is_given_up) {
    return slot.is_given_up ? nullptr : slot.tensor.get();
  }
  const State& state = states_[*slot.state];
  const auto& own = number < input_count_ ? state.carried(slot.tensor != nullptr) : state.target();
  return own ? own.get() : slot.tensor.get();
}

Status TensorBindings::select_shapes() {
  const Model& model = *sessions_.current().model;
  const auto asks_for_others = [&](const Endpoint& input) {
    const SharedTensor* tensor = in_effect(input.index());
    return tensor != nullptr &&
           (tensor->form().shape != input.shape() || model.info().awaits_shapes);
  };
  if (std::none_of(model.inputs().begin(), model.inputs().end(), asks_for_others)) {
    return Status::ok();
  }
  InputShapes shapes = model.input_shapes();
  for (size_t number = 0; number < input_count_; ++number) {
    if (const SharedTensor* tensor = in_effect(number)) {
      shapes[number] = tensor->form().shape;
    }
  }
  return sessions_.select(shapes);
}

// A device that wrote there at once could spoil what it has yet to read.
bool TensorBindings::overlaps_another(size_t number) const {
  const mem::Region& own = in_effect(number)->region();
  for (size_t other = 0; other < slots_.size(); ++other) {
    const SharedTensor* tensor = in_effect(other);
    if (other != number && tensor != nullptr && tensor->region() &&
        own.overlaps(tensor->region())) {
      return true;
    }
  }
  return false;
}

Status TensorBindings::apply_to(const Endpoint& endpoint) {
  const SharedTensor* tensor = in_effect(number_of(endpoint));
  if (tensor == nullptr) {
    return Status::ok();
  }
  ASSIGN_OR_RETURN(const DataFormat format, tensor->form().format_for(endpoint));
  RETURN_IF_ERROR(check_room(endpoint, format, tensor->region().size));
  const bool may_share = endpoint.is_input() || !overlaps_another(number_of(endpoint));
  sessions_.current().bindings.bind_tensor(endpoint, tensor->region(), format, may_share);
  return Status::ok();
}

Status TensorBindings::apply_in_device(const Endpoint& endpoint) {
  const SharedTensor* tensor = in_effect(number_of(endpoint));
  if (tensor == nullptr || tensor->device_buffer() == nullptr) {
    return Status::invalid_argument("{} has no cl_mem, but others have; bind one to each port",
                                    endpoint.describe());
  }
  ASSIGN_OR_RETURN(const DataFormat format, tensor->form().format_for(endpoint));
  if (!format.is_stored ||
      !format.arrangement.places_alike(Arrangement::nchw(endpoint.image()), endpoint.image())) {
    return Status::invalid_argument(
        "nothing converts a cl_mem, so that of {} must be dense {}, with any mean and std applied",
        endpoint.describe(), name_of(endpoint.tensor().type()));
  }
  RETURN_IF_ERROR(check_room(endpoint, format, tensor->form().byte_size()));
  device_buffers_[endpoint.port().tensor] = tensor->device_buffer();
  return Status::ok();
}

Status TensorBindings::apply() {
  if (uses_.empty() && states_.empty()) {
    device_buffers_.clear();
    return Status::ok();
  }
  if (states_.empty() && applied_to_ == sessions_.change_count()) {
    return Status::ok();
  }
  applied_to_.reset();
  RETURN_IF_ERROR(select_shapes());
  const Model& model = *sessions_.current().model;
  for (State& state : states_) {
    RETURN_IF_ERROR(state.prepare(sessions_.current(), slots_[state.input()].tensor != nullptr));
  }
  const bool is_in_device = std::any_of(uses_.begin(), uses_.end(), [](const auto& use) {
    return use.first->device_buffer() != nullptr;
  });
  device_buffers_.assign(is_in_device ? model.graph().tensors.size() : 0, nullptr);
  for (const std::vector<Endpoint>* endpoints : {&model.inputs(), &model.outputs()}) {
    for (const Endpoint& endpoint : *endpoints) {
      RETURN_IF_ERROR(is_in_device ? apply_in_device(endpoint) : apply_to(endpoint));
    }
  }
  applied_to_ = sessions_.change_count();
  return Status::ok();
}

void TensorBindings::advance() {
  for (State& state : states_) {
    state.advance();
    slots_[state.input()].is_given_up = false;
  }
}

}  // namespace outcrop
