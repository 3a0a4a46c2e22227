#include "extension/roles.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace outcrop::extension {
namespace {

void take_arrangement(const Arrangement& wanted, TensorForm& form) {
  const Shape& image = form.shape;
  const int64_t channels = image[kChannelAxis];
  const int64_t w_stride = wanted.row / channels;
  if (w_stride >= image[kColumnAxis] &&
      wanted.places_alike(Arrangement::nhwc(image[kRowAxis], w_stride, channels), image)) {
    form.w_stride = w_stride;
  } else {
    form.order = TensorForm::Order::kDevice;
    form.on_device = wanted;
  }
}

TensorForm choose_form(const std::vector<Role>& roles, std::optional<DataType> type) {
  const auto writer =
      std::find_if(roles.begin(), roles.end(), [](const Role& role) { return role.is_output; });
  const Role& leader = writer == roles.end() ? roles.front() : *writer;
  TensorForm form = leader.form;
  // The port's own scale is for values behind its mean and std.
  if (leader.has_mean || type.value_or(form.type) != form.type) {
    form.type = type.value_or(DataType::kFloat32);
    form.scale = 0;
    form.zero_point = 0;
  }
  return form;
}

}  // namespace

Role Role::of(const Context& context, const Endpoint& endpoint) {
  return {endpoint.describe(),           TensorForm::like(endpoint),           !endpoint.is_input(),
          !endpoint.port().mean.empty(), context.executor().held_as(endpoint), &context};
}

std::shared_ptr<SharedTensor> create_private(TensorForm form) {
  const int64_t size = form.byte_size();
  const mem::Region region = {mem::Buffer::allocate_private(size), 0, size};
  std::memset(region.data(), 0, size);
  return std::make_shared<SharedTensor>(std::move(form), region);
}

Result<std::shared_ptr<SharedTensor>> create_for_roles(const std::vector<Role>& roles,
                                                       std::optional<DataType> type) {
  for (const Role& role : roles) {
    if (role.form.shape != roles.front().form.shape) {
      return Status::invalid_argument("{} is {} and {} is {}, so no tensor can serve both",
                                      roles.front().port, to_string(roles.front().form.shape),
                                      role.port, to_string(role.form.shape));
    }
  }
  TensorForm form = choose_form(roles, type);
  const auto npu =
      std::find_if(roles.begin(), roles.end(), [](const Role& role) { return role.on_npu; });
  if (npu == roles.end()) {
    return create_private(std::move(form));
  }
  // The NPU reads its own type, and pixels.
  if (is_image(form.shape) && (form.type == npu->form.type || form.type == DataType::kUInt8)) {
    take_arrangement(*npu->on_npu, form);
  }
  const int64_t count = form.byte_size() / size_of(form.type);
  const int64_t size = count * std::max(size_of(form.type), size_of(npu->form.type));
  ASSIGN_OR_RETURN(std::shared_ptr<mem::Buffer> buffer, npu->context->allocate({size}));
  return std::make_shared<SharedTensor>(std::move(form), mem::Region{std::move(buffer), 0, size});
}

}  // namespace outcrop::extension
