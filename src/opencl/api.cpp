#include "opencl/api.h"

#include <dlfcn.h>

#include <atomic>
#include <optional>
#include <utility>

namespace outcrop::opencl {
namespace {

// The ICD loader comes first. Boards often have only Mali's own library, or a loader that does not
// know of it, and Android has it in the vendor's partition.
constexpr const char* kLibraries[] = {
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libMaliOpenCL.so.1",
    "libmali.so.1",
    "libmali.so",
    "libGLES_mali.so",
    sizeof(void*) == sizeof(int64_t) ? "/vendor/lib64/egl/libGLES_mali.so"
                                     : "/vendor/lib/egl/libGLES_mali.so",
};

// The library is never closed: drivers leave threads and exit handlers behind.
std::optional<Api> open_library(const char* name) {
  void* library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    return std::nullopt;
  }
  Api table;
  bool is_complete = true;
  const auto find = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(::dlsym(library, symbol));
    is_complete = is_complete && function != nullptr;
  };
#define OUTCROP_FIND(name) find(table.name, #name);
  OUTCROP_OPENCL_FUNCTIONS(OUTCROP_FIND)
#undef OUTCROP_FIND
  return is_complete ? std::optional(table) : std::nullopt;
}

struct Search {
  Api api;
  const char* failure = "no libOpenCL.so.1 of version 1.2 or later was found";
};

Search search() {
  Search result;
  for (const char* name : kLibraries) {
    if (const std::optional<Api> table = open_library(name)) {
      cl_uint count = 0;
      if (table->clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) {
        return {*table, nullptr};
      }
      result.failure = "its loader lists no platform";
    }
  }
  return result;
}

const Search& found() {
  static const Search result = search();
  return result;
}

std::atomic<bool> is_exiting = false;

template <typename Function, typename Handle>
void release(Function function, Handle handle) {
  if (!is_exiting) {
    function(handle);
  }
}

#define OUTCROP_NAMED(code) \
  { code, #code }
constexpr std::pair<cl_int, std::string_view> kErrorNames[] = {
    OUTCROP_NAMED(CL_DEVICE_NOT_FOUND),
    OUTCROP_NAMED(CL_DEVICE_NOT_AVAILABLE),
    OUTCROP_NAMED(CL_COMPILER_NOT_AVAILABLE),
    OUTCROP_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    OUTCROP_NAMED(CL_OUT_OF_RESOURCES),
    OUTCROP_NAMED(CL_OUT_OF_HOST_MEMORY),
    OUTCROP_NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    OUTCROP_NAMED(CL_MEM_COPY_OVERLAP),
    OUTCROP_NAMED(CL_IMAGE_FORMAT_MISMATCH),
    OUTCROP_NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    OUTCROP_NAMED(CL_BUILD_PROGRAM_FAILURE),
    OUTCROP_NAMED(CL_MAP_FAILURE),
    OUTCROP_NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    OUTCROP_NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    OUTCROP_NAMED(CL_COMPILE_PROGRAM_FAILURE),
    OUTCROP_NAMED(CL_LINKER_NOT_AVAILABLE),
    OUTCROP_NAMED(CL_LINK_PROGRAM_FAILURE),
    OUTCROP_NAMED(CL_DEVICE_PARTITION_FAILED),
    OUTCROP_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    OUTCROP_NAMED(CL_INVALID_VALUE),
    OUTCROP_NAMED(CL_INVALID_DEVICE_TYPE),
    OUTCROP_NAMED(CL_INVALID_PLATFORM),
    OUTCROP_NAMED(CL_INVALID_DEVICE),
    OUTCROP_NAMED(CL_INVALID_CONTEXT),
    OUTCROP_NAMED(CL_INVALID_QUEUE_PROPERTIES),
    OUTCROP_NAMED(CL_INVALID_COMMAND_QUEUE),
    OUTCROP_NAMED(CL_INVALID_HOST_PTR),
    OUTCROP_NAMED(CL_INVALID_MEM_OBJECT),
    OUTCROP_NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    OUTCROP_NAMED(CL_INVALID_IMAGE_SIZE),
    OUTCROP_NAMED(CL_INVALID_SAMPLER),
    OUTCROP_NAMED(CL_INVALID_BINARY),
    OUTCROP_NAMED(CL_INVALID_BUILD_OPTIONS),
    OUTCROP_NAMED(CL_INVALID_PROGRAM),
    OUTCROP_NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    OUTCROP_NAMED(CL_INVALID_KERNEL_NAME),
    OUTCROP_NAMED(CL_INVALID_KERNEL_DEFINITION),
    OUTCROP_NAMED(CL_INVALID_KERNEL),
    OUTCROP_NAMED(CL_INVALID_ARG_INDEX),
    OUTCROP_NAMED(CL_INVALID_ARG_VALUE),
    OUTCROP_NAMED(CL_INVALID_ARG_SIZE),
    OUTCROP_NAMED(CL_INVALID_KERNEL_ARGS),
    OUTCROP_NAMED(CL_INVALID_WORK_DIMENSION),
    OUTCROP_NAMED(CL_INVALID_WORK_GROUP_SIZE),
    OUTCROP_NAMED(CL_INVALID_WORK_ITEM_SIZE),
    OUTCROP_NAMED(CL_INVALID_GLOBAL_OFFSET),
    OUTCROP_NAMED(CL_INVALID_EVENT_WAIT_LIST),
    OUTCROP_NAMED(CL_INVALID_EVENT),
    OUTCROP_NAMED(CL_INVALID_OPERATION),
    OUTCROP_NAMED(CL_INVALID_GL_OBJECT),
    OUTCROP_NAMED(CL_INVALID_BUFFER_SIZE),
    OUTCROP_NAMED(CL_INVALID_MIP_LEVEL),
    OUTCROP_NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    OUTCROP_NAMED(CL_INVALID_PROPERTY),
    OUTCROP_NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
    OUTCROP_NAMED(CL_INVALID_COMPILER_OPTIONS),
    OUTCROP_NAMED(CL_INVALID_LINKER_OPTIONS),
    OUTCROP_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT),
};
#undef OUTCROP_NAMED

}  // namespace

Status load_api() {
  if (found().failure != nullptr) {
    return Status::error(RKNN_ERR_DEVICE_UNAVAILABLE,
                         "there is no OpenCL: {}; install the GPU's OpenCL driver",
                         found().failure);
  }
  return Status::ok();
}

const Api& api() { return found().api; }

ExitWatch::~ExitWatch() { is_exiting = true; }

void Release::operator()(cl_command_queue queue) const {
  release(api().clReleaseCommandQueue, queue);
}
void Release::operator()(cl_context context) const { release(api().clReleaseContext, context); }
void Release::operator()(cl_event event) const { release(api().clReleaseEvent, event); }
void Release::operator()(cl_kernel kernel) const { release(api().clReleaseKernel, kernel); }
void Release::operator()(cl_mem buffer) const { release(api().clReleaseMemObject, buffer); }
void Release::operator()(cl_program program) const { release(api().clReleaseProgram, program); }

std::string error_name(cl_int code) {
  for (const auto& [number, name] : kErrorNames) {
    if (number == code) {
      return std::string(name);
    }
  }
  return fmt::format("error {}", code);
}

Status check(cl_int code, std::string_view action) {
  if (code == CL_SUCCESS) {
    return Status::ok();
  }
  const bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                            code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE;
  return Status::error(lacks_memory ? RKNN_ERR_MALLOC_FAIL : RKNN_ERR_FAIL, "OpenCL cannot {}: {}",
                       action, error_name(code));
}

}  // namespace outcrop::opencl
