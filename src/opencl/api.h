// OpenCL's functions. The library is opened on first use, so the runtime loads without it.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/status.h"

// All of these are in OpenCL 1.2.
#define OUTCROP_OPENCL_FUNCTIONS(X)           \
  X(clBuildProgram)                           \
  X(clCreateBuffer)                           \
  X(clCreateCommandQueue)                     \
  X(clCreateContext)                          \
  X(clCreateKernel)                           \
  X(clCreateProgramWithBinary)                \
  X(clCreateProgramWithSource)                \
  X(clCreateUserEvent)                        \
  X(clEnqueueMarkerWithWaitList)              \
  X(clEnqueueNDRangeKernel)                   \
  X(clEnqueueReadBuffer)                      \
  X(clEnqueueWriteBuffer)                     \
  X(clFinish)                                 \
  X(clGetCommandQueueInfo)                    \
  X(clGetDeviceIDs)                           \
  X(clGetDeviceInfo)                          \
  X(clGetEventInfo)                           \
  X(clGetEventProfilingInfo)                  \
  X(clGetExtensionFunctionAddressForPlatform) \
  X(clGetMemObjectInfo)                       \
  X(clGetPlatformIDs)                         \
  X(clGetProgramBuildInfo)                    \
  X(clGetProgramInfo)                         \
  X(clReleaseCommandQueue)                    \
  X(clReleaseContext)                         \
  X(clReleaseEvent)                           \
  X(clReleaseKernel)                          \
  X(clReleaseMemObject)                       \
  X(clReleaseProgram)                         \
  X(clRetainCommandQueue)                     \
  X(clRetainContext)                          \
  X(clRetainMemObject)                        \
  X(clSetKernelArg)                           \
  X(clSetUserEventStatus)                     \
  X(clWaitForEvents)

namespace outcrop::opencl {

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define OUTCROP_DECLARE(name) decltype(&::name) name = nullptr;
  OUTCROP_OPENCL_FUNCTIONS(OUTCROP_DECLARE)
#undef OUTCROP_DECLARE
};

// Ok if there is a library with a platform. Only the first call looks.
Status load_api();

// Only after load_api() has succeeded, as it has wherever a Device exists.
const Api& api();

// Such as "CL_INVALID_VALUE".
std::string error_name(cl_int code);

// Ok for CL_SUCCESS, and else "OpenCL cannot <action>: <the error's name>".
Status check(cl_int code, std::string_view action);

// Programs destroy contexts from their static destructors, when the driver's own static objects may
// be gone. A static one of these, made behind a call that makes the driver's, ends before those.
// From then on nothing is released.
struct ExitWatch {
  ~ExitWatch();
};

struct Release {
  void operator()(cl_command_queue queue) const;
  void operator()(cl_context context) const;
  void operator()(cl_event event) const;
  void operator()(cl_kernel kernel) const;
  void operator()(cl_mem buffer) const;
  void operator()(cl_program program) const;
};

// One reference to an object. OpenCL keeps the object for as long as enqueued work needs it.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

using Buffer = Owned<cl_mem>;
using Event = Owned<cl_event>;
using Kernel = Owned<cl_kernel>;
using Program = Owned<cl_program>;
using Queue = Owned<cl_command_queue>;

// Calls a function that returns a new object and reports through its last parameter.
template <typename Function, typename... Args>
auto create(std::string_view action, Function function, Args... args)
    -> Result<Owned<decltype(function(args..., nullptr))>> {
  cl_int code = CL_SUCCESS;
  Owned<decltype(function(args..., nullptr))> object(function(args..., &code));
  RETURN_IF_ERROR(check(code, action));
  return object;
}

// Calls one of the clGet...Info functions for a value of fixed size.
template <typename T, typename Function, typename... Args>
Result<T> query(Function function, Args... args) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  RETURN_IF_ERROR(check(function(args..., sizeof(T), &value, nullptr), "describe an object"));
  return value;
}

// The same for a text. Empty if there is none.
template <typename Function, typename... Args>
std::string query_text(Function function, Args... args) {
  size_t size = 0;
  function(args..., 0, nullptr, &size);
  std::string text(size, '\0');
  function(args..., size, text.data(), nullptr);
  text.resize(text.find_last_not_of(std::string_view("\0\n ", 3)) + 1);
  return text;
}

}  // namespace outcrop::opencl
