// The functions of rknn_ext.h for tensors.
#include <fcntl.h>

#include <utility>

#include "api/ext_objects.h"
#include "api/ext_ports.h"
#include "api/ext_structs.h"
#include "extension/roles.h"
#include "extension/tensor_io.h"
#include "opencl/api.h"

namespace outcrop {
namespace {

using TensorResult = Result<std::shared_ptr<SharedTensor>>;

Status check_memory_size(const TensorForm& form, uint64_t size) {
  if (size < static_cast<uint64_t>(form.byte_size()) || size > INT64_MAX / 2) {
    return Status::invalid_argument("the memory has {} bytes, but {} of {} in that layout needs {}",
                                    size, to_string(form.shape), name_of(form.type),
                                    form.byte_size());
  }
  return Status::ok();
}

TensorResult wrap_memory(TensorForm form, const rknn_ext_bytes& memory) {
  RETURN_IF_ERROR(check_given(memory.data, "data"));
  RETURN_IF_ERROR(check_memory_size(form, memory.size));
  if (reinterpret_cast<uintptr_t>(memory.data) % size_of(form.type) != 0) {
    return Status::invalid_argument("the memory is not aligned for {}", name_of(form.type));
  }
  const auto size = static_cast<int64_t>(memory.size);
  ASSIGN_OR_RETURN(auto buffer,
                   mem::Buffer::wrap_physical(0, const_cast<void*>(memory.data), size));
  return std::make_shared<SharedTensor>(std::move(form), mem::Region{std::move(buffer), 0, size});
}

TensorResult import_descriptor(TensorForm form, const rknn_ext_bytes& memory) {
  const uint64_t wanted = memory.size == 0 ? form.byte_size() : memory.size;
  RETURN_IF_ERROR(check_memory_size(form, wanted));
  const auto own = std::make_shared<UniqueFd>(::fcntl(memory.fd, F_DUPFD_CLOEXEC, 0));
  if (!own->is_valid() || memory.offset > INT64_MAX / 2 ||
      memory.offset % size_of(form.type) != 0) {
    return Status::invalid_argument("descriptor {} is not open, or the offset {} splits an element",
                                    memory.fd, memory.offset);
  }
  mem::Region region = {nullptr, static_cast<int64_t>(memory.offset), static_cast<int64_t>(wanted)};
  ASSIGN_OR_RETURN(region.buffer,
                   mem::Buffer::import(own->get(), nullptr, region.offset + region.size));
  return std::make_shared<SharedTensor>(std::move(form), std::move(region), own);
}

TensorResult retain_cl_buffer(TensorForm form, const rknn_ext_bytes& memory) {
  RETURN_IF_ERROR(check_given(memory.data, "data"));
  RETURN_IF_ERROR(opencl::load_api());
  auto* buffer = static_cast<cl_mem>(const_cast<void*>(memory.data));
  RETURN_IF_ERROR(opencl::check(opencl::api().clRetainMemObject(buffer), "keep the buffer"));
  return std::make_shared<SharedTensor>(std::move(form), mem::Region(), opencl::Buffer(buffer));
}

}  // namespace

RKNN_EXPORT int rknn_ext_tensor_create(const rknn_ext_value_info* info,
                                       const rknn_ext_bytes* memory, rknn_ext_tensor* tensor) {
  return create_object(__func__, tensor, [&]() -> TensorResult {
    ASSIGN_OR_RETURN(const rknn_ext_value_info described, read_struct(info, "info"));
    ASSIGN_OR_RETURN(TensorForm form, read_form(described));
    if (memory == nullptr) {
      return extension::create_private(std::move(form));
    }
    ASSIGN_OR_RETURN(const rknn_ext_bytes bytes, read_struct(memory, "memory"));
    switch (number_in(bytes.kind)) {
      case RKNN_EXT_BYTES_MEMORY: return wrap_memory(std::move(form), bytes);
      case RKNN_EXT_BYTES_FD: return import_descriptor(std::move(form), bytes);
      case RKNN_EXT_BYTES_CL_BUFFER: return retain_cl_buffer(std::move(form), bytes);
      default: return Status::invalid_argument("a tensor lies in memory, a descriptor or a cl_mem");
    }
  });
}

RKNN_EXPORT int rknn_ext_tensor_create_for(const rknn_ext_port* roles, uint32_t n_roles, int type,
                                           rknn_ext_tensor* tensor) {
  return create_object(__func__, tensor, [&]() -> TensorResult {
    const std::optional<DataType> wanted = data_type_of_api(type);
    if (roles == nullptr || n_roles == 0 || (!wanted && type != RKNN_EXT_OWN_TYPE)) {
      return Status::invalid_argument("pass one role or more, and a type or RKNN_EXT_OWN_TYPE");
    }
    std::vector<std::shared_ptr<Context>> kept;
    std::vector<extension::Role> wishes;
    for (const rknn_ext_port* role = roles; role < roles + n_roles; ++role) {
      ASSIGN_OR_RETURN(kept.emplace_back(), contexts().find(role->instance));
      RETURN_IF_ERROR(with_shaped_port(role, [&](const Context& context, const Endpoint& endpoint) {
        wishes.push_back(extension::Role::of(context, endpoint));
        return Status::ok();
      }));
    }
    return extension::create_for_roles(wishes, wanted);
  });
}

RKNN_EXPORT int rknn_ext_tensor_describe(rknn_ext_tensor tensor, rknn_ext_value_info* info) {
  return with_object(__func__, tensor, [&](const SharedTensor& described) {
    return write_struct(describe_form(described.form()), info, "info");
  });
}

RKNN_EXPORT int rknn_ext_tensor_lock(rknn_ext_tensor tensor, rknn_ext_access access, void** data) {
  return with_object(__func__, tensor, [&](SharedTensor& locked) -> Status {
    RETURN_IF_ERROR(check_given(data, "data"));
    *data = nullptr;
    const int bits = number_in(access);
    if (bits < RKNN_EXT_READ || bits > (RKNN_EXT_READ | RKNN_EXT_WRITE)) {
      return Status::invalid_argument("{} is no rknn_ext_access", bits);
    }
    using Access = SharedTensor::Access;
    ASSIGN_OR_RETURN(*data, locked.lock(bits == RKNN_EXT_READ ? Access::kRead : Access::kWrite));
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_tensor_unlock(rknn_ext_tensor tensor) {
  return with_object(__func__, tensor, [](SharedTensor& locked) { return locked.unlock(); });
}

RKNN_EXPORT int rknn_ext_tensor_copy(rknn_ext_tensor target, rknn_ext_tensor source) {
  return with_object(__func__, target, [&](SharedTensor& written) -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<SharedTensor> read, find_object(source));
    return extension::copy_tensor(written, *read);
  });
}

RKNN_EXPORT int rknn_ext_tensor_write_image(rknn_ext_tensor tensor, const rknn_ext_image* image,
                                            rknn_ext_rectangle* placed) {
  return with_object(__func__, tensor, [&](SharedTensor& written) -> Status {
    ASSIGN_OR_RETURN(const rknn_ext_image given, read_struct(image, "image"));
    ASSIGN_OR_RETURN(const rknn_ext_rectangle place, extension::write_image(written, given));
    if (placed != nullptr) {
      *placed = place;
    }
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_tensor_write_audio(rknn_ext_tensor tensor, const rknn_ext_audio* audio) {
  return with_object(__func__, tensor, [&](SharedTensor& written) -> Status {
    ASSIGN_OR_RETURN(const rknn_ext_audio given, read_struct(audio, "audio"));
    return extension::write_audio(written, given);
  });
}

}  // namespace outcrop
