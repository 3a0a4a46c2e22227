#include "extension/tensor_io.h"

#include "base/catching.h"
#include "kernels/dispatch.h"

namespace outcrop::extension {
namespace {

template <typename Use>
Status while_locked(SharedTensor& tensor, SharedTensor::Access access, Use use) {
  ASSIGN_OR_RETURN(uint8_t * data, tensor.lock(access));
  const Status status = catching([&] { return use(data); });
  const Status unlocked = tensor.unlock();
  return status.is_ok() ? unlocked : status;
}

}  // namespace

Status write_values(SharedTensor& target, const Shape& image, int64_t first_sample,
                    const DataFormat& format, const void* values) {
  // One thread: a pool that no model holds would start and end with each call.
  ASSIGN_OR_RETURN(const kernels::Kernels* kernels, kernels::select_kernels(""));
  const Cpu cpu = {kernels, ThreadPool::shared(1)};
  const DataFormat own = target.form().format();
  return while_locked(target, SharedTensor::Access::kWrite, [&](uint8_t* data) {
    Conversion(image, format, own, cpu)
        .run(static_cast<const uint8_t*>(values),
             data + first_sample * own.arrangement.sample * size_of(own.type));
    return Status::ok();
  });
}

Status copy_tensor(SharedTensor& target, SharedTensor& source) {
  const TensorForm& form = source.form();
  if (target.form().shape != form.shape) {
    return Status::invalid_argument("the target is {}, but the source is {}",
                                    to_string(target.form().shape), to_string(form.shape));
  }
  if (target.region() && source.region() && target.region().overlaps(source.region())) {
    return Status::invalid_argument("the two tensors share memory; copy to a third");
  }
  return while_locked(source, SharedTensor::Access::kRead, [&](const uint8_t* data) {
    return write_values(target, as_image(form.shape), 0, form.format(), data);
  });
}

}  // namespace outcrop::extension
