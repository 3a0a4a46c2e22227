#include "core/shared_tensor.h"

#include <algorithm>

namespace outcrop {

TensorForm TensorForm::like(const Endpoint& endpoint) {
  const Encoding own = endpoint.tensor().encoding;
  return {endpoint.shape(), own.type, is_float(own.type) ? 0 : own.scale, own.zero_point,
          is_image(endpoint.shape()) ? Order::kNhwc : Order::kDense};
}

Arrangement TensorForm::arrangement_of(const Shape& image) const {
  switch (order) {
    case Order::kDevice: return on_device;
    case Order::kNhwc:
      return Arrangement::nhwc(image[kRowAxis], std::max(w_stride, image[kColumnAxis]),
                               image[kChannelAxis]);
    default: return Arrangement::nchw(image);
  }
}

DataFormat TensorForm::format() const {
  return DataFormat::of(encoding(), arrangement_of(as_image(shape)));
}

Result<DataFormat> TensorForm::format_for(const Endpoint& endpoint) const {
  const Encoding own = endpoint.tensor().encoding;
  if (order == Order::kDevice && shape != endpoint.shape()) {
    return Status::invalid_argument("{} is {}, but its tensor was laid out for {}; make another",
                                    endpoint.describe(), to_string(endpoint.shape()),
                                    to_string(shape));
  }
  if (endpoint.is_input() && endpoint.holds_integers() && !is_plain_integer(encoding())) {
    return Status::invalid_argument("{} takes integers such as {}, but its tensor holds reals",
                                    endpoint.describe(), name_of(own.type));
  }
  const Arrangement arrangement = is_image(endpoint.shape()) ? arrangement_of(endpoint.image())
                                                             : Arrangement::nchw(endpoint.image());
  const DataFormat reals = DataFormat::of(encoding(), arrangement);
  const bool is_raw = scale == 0 && type == own.type && !is_float(type);
  return is_raw || reals.holds_stored_values(endpoint) ? DataFormat{type, true, arrangement}
                                                       : reals;
}

Result<uint8_t*> SharedTensor::lock(Access access) {
  if (!region_) {
    return Status::invalid_argument("the tensor is a cl_mem; read and write it with OpenCL");
  }
  std::unique_lock lock(mutex_);
  run_ended_.wait(lock, [&] { return !runs_.excludes(access); });
  if (locks_.excludes(access)) {
    return Status::invalid_argument("the tensor is locked already; unlock it first");
  }
  RETURN_IF_ERROR(region_.sync(mem::SyncDirection::kFromDevice));
  locks_ = {locks_.count + 1, access};
  return region_.data();
}

Status SharedTensor::unlock() {
  const std::lock_guard lock(mutex_);
  if (locks_.count == 0) {
    return Status::invalid_argument("the tensor is not locked");
  }
  --locks_.count;
  return locks_.access == Access::kWrite ? region_.sync(mem::SyncDirection::kToDevice)
                                         : Status::ok();
}

Status SharedTensor::begin_use(Access access) {
  const std::lock_guard lock(mutex_);
  if (locks_.excludes(access)) {
    return Status::unsupported("a tensor of the run is locked; unlock it first");
  }
  if (runs_.excludes(access)) {
    return Status::unsupported("another run is using a tensor of this one; wait for its event");
  }
  runs_ = {runs_.count + 1, access};
  return Status::ok();
}

void SharedTensor::end_use() {
  const std::lock_guard lock(mutex_);
  --runs_.count;
  run_ended_.notify_all();
}

}  // namespace outcrop
