#include "custom_op/operand.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/catching.h"
#include "base/text.h"

namespace outcrop::custom_op {
namespace {

rknn_tensor_attr attr_for_callbacks(const Tensor& tensor, DataType type, uint32_t index) {
  rknn_tensor_attr attr{};
  attr.index = index;
  attr.n_dims = static_cast<uint32_t>(tensor.shape.size());
  std::copy(tensor.shape.begin(), tensor.shape.end(), attr.dims);
  copy_terminated(tensor.name, attr.name);
  attr.n_elems = static_cast<uint32_t>(tensor.count());
  attr.size = attr.size_with_stride = static_cast<uint32_t>(tensor.count() * size_of(type));
  attr.fmt = is_image(tensor.shape) ? RKNN_TENSOR_NCHW : RKNN_TENSOR_UNDEFINED;
  attr.type = static_cast<rknn_tensor_type>(type);
  attr.qnt_type = RKNN_TENSOR_QNT_NONE;
  attr.scale = 1;
  return attr;
}

}  // namespace

Result<Operand> Operand::create(const Tensor& tensor, Place place, const Cpu& cpu,
                                DescribeMemory describe_memory) {
  const DataType type = tensor.type() == DataType::kInt64 ? DataType::kInt64 : DataType::kFloat32;
  const int64_t size = tensor.count() * size_of(type);
  if (!tensor.is_shape_known || size > std::numeric_limits<int32_t>::max()) {
    return Status::unsupported(
        "the shape of '{}' is unknown or too large; declare it in the "
        "value_info",
        tensor.name);
  }
  Operand operand;
  operand.region_.size = size;
  // A GPU can import only memory that has a descriptor.
  ASSIGN_OR_RETURN(operand.region_.buffer, place.is_for_gpu ? mem::Buffer::allocate(size, true)
                                                            : mem::Buffer::allocate_private(size));
  std::memset(operand.region_.data(), 0, size);
  operand.known_memory_ = describe_memory(operand.region_);
  operand.description_ = {attr_for_callbacks(tensor, type, place.index), *operand.known_memory_};

  const Shape image = as_image(tensor.shape);
  const DataFormat plain = DataFormat::of({type}, Arrangement::nchw(image));
  const DataFormat stored = DataFormat::of(
      tensor.encoding, tensor.is_constant ? plain.arrangement : Arrangement::channels_last(image));
  if (tensor.is_constant) {
    const AlignedBuffer aligned = AlignedBuffer::copy_of(tensor.data.bytes());
    Conversion(image, stored, plain, cpu).run(aligned.data(), operand.region_.data());
  } else if (place.direction == Direction::kInput) {
    operand.conversion_.emplace(image, stored, plain, cpu);
  } else {
    operand.conversion_.emplace(image, plain, stored, cpu);
  }
  return operand;
}

Status Operand::upload(cl_command_queue queue) const {
  if (buffer_ && !is_imported_) {
    return opencl::check(
        opencl::api().clEnqueueWriteBuffer(queue, buffer_.get(), CL_TRUE, 0, region_.size,
                                           region_.data(), 0, nullptr, nullptr),
        "write an operand");
  }
  return region_.sync(mem::SyncDirection::kToDevice);
}

Status Operand::read(const uint8_t* stored, cl_command_queue queue) {
  if (!conversion_) {
    return Status::ok();
  }
  conversion_->run(stored, region_.data());
  return upload(queue);
}

Status Operand::write(uint8_t* stored, cl_command_queue queue) {
  if (stored == nullptr) {
    return Status::ok();
  }
  if (buffer_ && !is_imported_) {
    RETURN_IF_ERROR(opencl::check(
        opencl::api().clEnqueueReadBuffer(queue, buffer_.get(), CL_TRUE, 0, region_.size,
                                          region_.data(), 0, nullptr, nullptr),
        "read a result"));
  }
  RETURN_IF_ERROR(region_.sync(mem::SyncDirection::kBoth));
  conversion_->run(region_.data(), stored);
  return Status::ok();
}

Result<cl_mem> Operand::buffer_on(const opencl::Device& device, cl_command_queue queue) {
  if (buffer_) {
    return buffer_.get();
  }
  if (region_.buffer->is_dma_buf() && device.can_import_dma_buf()) {
    Result<opencl::Buffer> imported = device.import_dma_buf(region_.buffer->fd(), region_.size);
    is_imported_ = imported.is_ok();
    buffer_ = is_imported_ ? std::move(imported).value() : nullptr;
  }
  if (!buffer_) {
    ASSIGN_OR_RETURN(buffer_, device.allocate(region_.size));
  }
  if (Status status = catching([&] { return upload(queue); }); !status.is_ok()) {
    buffer_ = nullptr;  // Or the next call would take it for filled.
    return status;
  }
  return buffer_.get();
}

}  // namespace outcrop::custom_op
