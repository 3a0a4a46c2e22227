// One OpenCL device with a context and a queue.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "opencl/api.h"

namespace outcrop::opencl {

using SharedBuffer = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

// Safe from any thread.
class Device {
 public:
  // The process's device: the first GPU, or else the first of any kind. All callers share it, and
  // it closes when the last one lets go. Without one the code is RKNN_ERR_DEVICE_UNAVAILABLE.
  static Result<std::shared_ptr<Device>> open_default();

  // The device and context of a caller's in-order queue, which becomes queue(). It is retained.
  static Result<std::shared_ptr<Device>> for_queue(cl_command_queue queue);

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }  // Such as "OpenCL 3.0 v1.g13p0".
  const std::string& driver_version() const { return driver_version_; }
  bool is_gpu() const { return is_gpu_; }
  bool has_extension(std::string_view extension) const;
  int64_t largest_buffer() const { return largest_buffer_; }

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }

  // Another in-order queue.
  Result<Queue> create_queue(cl_command_queue_properties properties = 0) const;

  // The device owns the result, and gives the same one for the same source and options. Binaries
  // are kept in `cache_folder` unless that is empty. An error holds the compiler's log.
  Result<cl_program> build(std::string_view source, const std::string& options = {},
                           const std::string& cache_folder = {});

  Result<Buffer> allocate(int64_t size, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  // A copy that kernels may read. Callers with equal bytes share one, if it is large enough to
  // matter. It does not use queue().
  Result<SharedBuffer> upload(Bytes bytes);

  bool can_import_dma_buf() const;
  // The first `size` bytes of a dma-buf, without a copy. The caller keeps the descriptor open.
  Result<Buffer> import_dma_buf(int fd, int64_t size) const;

 private:
  Device() = default;

  static Result<std::shared_ptr<Device>> describe(cl_device_id id, Owned<cl_context> context);

  Status compile(const Program& program, const std::string& options) const;
  Result<Program> from_source(std::string_view source, const std::string& options) const;
  Result<Program> from_binary(const std::string& binary, const std::string& options) const;
  Result<Program> through_folder(std::string_view source, const std::string& options,
                                 const std::string& folder) const;

  Result<SharedBuffer> copy_of(Bytes bytes) const;
  Result<bool> holds(cl_mem buffer, Bytes bytes) const;

  cl_device_id id_ = nullptr;
  Owned<cl_context> context_;
  Queue queue_;
  std::string name_;
  std::string version_;
  std::string driver_version_;
  std::string extensions_;
  bool is_gpu_ = false;
  int64_t largest_buffer_ = 0;

  std::mutex programs_mutex_;
  std::map<std::string, Program> programs_;  // By options and source.

  std::mutex uploads_mutex_;
  std::map<std::pair<int64_t, size_t>, SharedBuffer::weak_type> uploads_;  // By size and hash.
};

// One thread at a time may set its arguments and enqueue it.
Result<Kernel> create_kernel(cl_program program, const char* name);

}  // namespace outcrop::opencl
