#include "opencl/device.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "opencl/binary_cache.h"

namespace outcrop::opencl {
namespace {

constexpr std::string_view kDmaBufExtension = "cl_arm_import_memory_dma_buf";

Result<cl_device_id> find_device() {
  cl_uint count = 0;
  RETURN_IF_ERROR(check(api().clGetPlatformIDs(0, nullptr, &count), "list its platforms"));
  std::vector<cl_platform_id> platforms(count);
  RETURN_IF_ERROR(
      check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms"));
  for (const cl_device_type type :
       {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id id = nullptr;
      if (api().clGetDeviceIDs(platform, type, 1, &id, nullptr) == CL_SUCCESS) {
        return id;
      }
    }
  }
  return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                       "no OpenCL platform has a device; check the GPU's driver, and that this "
                       "user may open it");
}

// A program belongs to all devices of its context, and a caller's context may have several.
Result<std::string> binary_of(const Program& program, cl_device_id device) {
  ASSIGN_OR_RETURN(const cl_uint count,
                   query<cl_uint>(api().clGetProgramInfo, program.get(), CL_PROGRAM_NUM_DEVICES));
  const auto read = [&](cl_program_info name, auto& list) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
    const size_t size = count * sizeof(list.front());
    return check(api().clGetProgramInfo(program.get(), name, size, list.data(), nullptr),
                 "give a program's binary");
  };
  std::vector<cl_device_id> devices(count);
  std::vector<size_t> sizes(count);
  RETURN_IF_ERROR(read(CL_PROGRAM_DEVICES, devices));
  RETURN_IF_ERROR(read(CL_PROGRAM_BINARY_SIZES, sizes));
  const size_t own = std::find(devices.begin(), devices.end(), device) - devices.begin();
  if (own == count || sizes[own] == 0) {
    return Status::unsupported("the driver gives no binaries");
  }
  std::string binary(sizes[own], '\0');
  std::vector<char*> targets(count, nullptr);
  targets[own] = binary.data();
  RETURN_IF_ERROR(read(CL_PROGRAM_BINARIES, targets));
  return binary;
}

}  // namespace

Result<std::shared_ptr<Device>> Device::open_default() {
  static std::mutex mutex;
  static std::weak_ptr<Device> shared;
  const std::lock_guard lock(mutex);
  if (std::shared_ptr<Device> device = shared.lock()) {
    return device;
  }
  RETURN_IF_ERROR(load_api());
  ASSIGN_OR_RETURN(cl_device_id id, find_device());
  ASSIGN_OR_RETURN(cl_platform_id platform,
                   query<cl_platform_id>(api().clGetDeviceInfo, id, CL_DEVICE_PLATFORM));
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(platform), 0};
  ASSIGN_OR_RETURN(Owned<cl_context> context, create("open the device", api().clCreateContext,
                                                     properties, 1, &id, nullptr, nullptr));
  ASSIGN_OR_RETURN(std::shared_ptr<Device> device, describe(id, std::move(context)));
  ASSIGN_OR_RETURN(device->queue_, device->create_queue());
  shared = device;
  return device;
}

Result<std::shared_ptr<Device>> Device::for_queue(cl_command_queue queue) {
  if (queue == nullptr) {
    return Status::invalid_argument("the OpenCL queue is null");
  }
  RETURN_IF_ERROR(load_api());
  const auto get = api().clGetCommandQueueInfo;
  ASSIGN_OR_RETURN(const auto properties,
                   query<cl_command_queue_properties>(get, queue, CL_QUEUE_PROPERTIES));
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    return Status::invalid_argument("the OpenCL queue runs out of order; pass an in-order one");
  }
  ASSIGN_OR_RETURN(cl_device_id id, query<cl_device_id>(get, queue, CL_QUEUE_DEVICE));
  ASSIGN_OR_RETURN(cl_context context, query<cl_context>(get, queue, CL_QUEUE_CONTEXT));
  RETURN_IF_ERROR(check(api().clRetainContext(context), "retain the context"));
  ASSIGN_OR_RETURN(std::shared_ptr<Device> device, describe(id, Owned<cl_context>(context)));
  RETURN_IF_ERROR(check(api().clRetainCommandQueue(queue), "retain the queue"));
  device->queue_.reset(queue);
  return device;
}

Result<std::shared_ptr<Device>> Device::describe(cl_device_id id, Owned<cl_context> context) {
  static const ExitWatch behind_context;
  const auto get = api().clGetDeviceInfo;
  ASSIGN_OR_RETURN(const auto type, query<cl_device_type>(get, id, CL_DEVICE_TYPE));
  ASSIGN_OR_RETURN(const auto largest, query<cl_ulong>(get, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  std::shared_ptr<Device> device(new Device);
  device->id_ = id;
  device->context_ = std::move(context);
  device->name_ = query_text(get, id, CL_DEVICE_NAME);
  device->version_ = query_text(get, id, CL_DEVICE_VERSION);
  device->driver_version_ = query_text(get, id, CL_DRIVER_VERSION);
  device->extensions_ = query_text(get, id, CL_DEVICE_EXTENSIONS);
  device->is_gpu_ = (type & CL_DEVICE_TYPE_GPU) != 0;
  device->largest_buffer_ =
      static_cast<int64_t>(std::min<cl_ulong>(largest, std::numeric_limits<ptrdiff_t>::max()));
  return device;
}

bool Device::has_extension(std::string_view extension) const {
  return has_word(extensions_, extension);
}

Result<Queue> Device::create_queue(cl_command_queue_properties properties) const {
  return create("make a queue", api().clCreateCommandQueue, context(), id_, properties);
}

// ---- Programs

Status Device::compile(const Program& program, const std::string& options) const {
  const Status status =
      check(api().clBuildProgram(program.get(), 1, &id_, options.c_str(), nullptr, nullptr),
            "build the program");
  static const ExitWatch behind_compiler;
  if (status.is_ok()) {
    return Status::ok();
  }
  return Status::error(
      status.code(), "{}: {}", status.message(),
      query_text(api().clGetProgramBuildInfo, program.get(), id_, CL_PROGRAM_BUILD_LOG));
}

Result<Program> Device::from_source(std::string_view source, const std::string& options) const {
  const char* text = source.data();
  const size_t size = source.size();
  ASSIGN_OR_RETURN(Program program, create("take the source", api().clCreateProgramWithSource,
                                           context(), 1, &text, &size));
  RETURN_IF_ERROR(compile(program, options));
  return program;
}

Result<Program> Device::from_binary(const std::string& binary, const std::string& options) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  ASSIGN_OR_RETURN(Program program, create("take the binary", api().clCreateProgramWithBinary,
                                           context(), 1, &id_, &size, &bytes, nullptr));
  RETURN_IF_ERROR(compile(program, options));
  return program;
}

// The folder only saves time, so nothing that goes wrong with it is an error.
Result<Program> Device::through_folder(std::string_view source, const std::string& options,
                                       const std::string& folder) const {
  const std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{}", name_, version_, driver_version_, options, source);
  if (const std::string binary = load_binary(folder, key); !binary.empty()) {
    if (Result<Program> program = from_binary(binary, options); program.is_ok()) {
      return program;
    }
  }
  ASSIGN_OR_RETURN(Program program, from_source(source, options));
  const Result<std::string> binary = binary_of(program, id_);
  const Status stored =
      binary.is_ok() ? store_binary(folder, key, binary.value()) : binary.status();
  if (!stored.is_ok()) {
    log(LogLevel::kWarning, "an OpenCL program is not cached: {}", stored.message());
  }
  return program;
}

Result<cl_program> Device::build(std::string_view source, const std::string& options,
                                 const std::string& cache_folder) {
  // OpenCL would take a size of 0 for a terminated text.
  if (source.empty()) {
    return Status::invalid_argument("the OpenCL source is empty");
  }
  std::string key = options + '\0' + std::string(source);
  const std::lock_guard lock(programs_mutex_);
  if (const auto known = programs_.find(key); known != programs_.end()) {
    return known->second.get();
  }
  ASSIGN_OR_RETURN(Program program, cache_folder.empty()
                                        ? from_source(source, options)
                                        : through_folder(source, options, cache_folder));
  return programs_.emplace(std::move(key), std::move(program)).first->second.get();
}

Result<Kernel> create_kernel(cl_program program, const char* name) {
  return create(fmt::format("make the kernel '{}'", name), api().clCreateKernel, program, name);
}

// ---- Buffers

Result<Buffer> Device::allocate(int64_t size, cl_mem_flags flags) const {
  // 0 is refused too, and size_t would cut a larger size on a 32-bit board.
  const size_t asked = size > 0 && size <= largest_buffer_ ? size : 0;
  return create(fmt::format("allocate {} bytes", size), api().clCreateBuffer, context(), flags,
                asked, nullptr);
}

Result<SharedBuffer> Device::copy_of(Bytes bytes) const {
  ASSIGN_OR_RETURN(Buffer buffer,
                   create(fmt::format("upload {} bytes", bytes.size()), api().clCreateBuffer,
                          context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes.size(),
                          const_cast<uint8_t*>(bytes.data())));
  return SharedBuffer(std::move(buffer));
}

// On a queue of its own, since a caller's may be blocked.
Result<bool> Device::holds(cl_mem buffer, Bytes bytes) const {
  ASSIGN_OR_RETURN(const Queue queue, create_queue());
  std::string held(bytes.size(), '\0');
  RETURN_IF_ERROR(check(api().clEnqueueReadBuffer(queue.get(), buffer, CL_TRUE, 0, held.size(),
                                                  held.data(), 0, nullptr, nullptr),
                        "read a buffer"));
  return held == bytes.text();
}

Result<SharedBuffer> Device::upload(Bytes bytes) {
  constexpr int64_t kSmallestShared = 4096;
  if (bytes.size() < kSmallestShared) {
    return copy_of(bytes);
  }
  const std::pair key(bytes.size(), std::hash<std::string_view>()(bytes.text()));
  const std::lock_guard lock(uploads_mutex_);
  for (auto entry = uploads_.begin(); entry != uploads_.end();) {
    entry = entry->second.expired() ? uploads_.erase(entry) : std::next(entry);
  }
  if (SharedBuffer known = uploads_[key].lock()) {
    ASSIGN_OR_RETURN(const bool is_equal, holds(known.get(), bytes));
    if (is_equal) {
      return known;
    }
  }
  ASSIGN_OR_RETURN(SharedBuffer buffer, copy_of(bytes));
  uploads_[key] = buffer;
  return buffer;
}

bool Device::can_import_dma_buf() const { return has_extension(kDmaBufExtension); }

Result<Buffer> Device::import_dma_buf(int fd, int64_t size) const {
  ASSIGN_OR_RETURN(cl_platform_id platform,
                   query<cl_platform_id>(api().clGetDeviceInfo, id_, CL_DEVICE_PLATFORM));
  void* function = can_import_dma_buf() ? api().clGetExtensionFunctionAddressForPlatform(
                                              platform, "clImportMemoryARM")
                                        : nullptr;
  if (function == nullptr) {
    return Status::unsupported("the OpenCL device '{}' lacks {}; copy the data instead", name_,
                               kDmaBufExtension);
  }
  const cl_import_properties_arm properties[] = {CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
  return create(fmt::format("import {} bytes of descriptor {}", size, fd),
                reinterpret_cast<decltype(&::clImportMemoryARM)>(function), context(),
                CL_MEM_READ_WRITE, properties, &fd, size);
}

}  // namespace outcrop::opencl
