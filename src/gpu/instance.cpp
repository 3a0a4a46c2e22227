#include "gpu/instance.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/catching.h"

namespace outcrop::gpu {
namespace {

using opencl::api;
using opencl::check;

// In a copy, the source's buffer and format come first, and then the target's.
enum CopyArgument : cl_uint { kCopySource = 0, kCopyTarget = 2 };

Status set_argument(const opencl::Kernel& kernel, cl_uint number, const void* data, size_t size) {
  return check(api().clSetKernelArg(kernel.get(), number, size, data), "set an argument");
}

Status set_buffer(const opencl::Kernel& kernel, cl_uint number, cl_mem buffer) {
  return set_argument(kernel, number, &buffer, sizeof(cl_mem));
}

Status launch(cl_command_queue queue, const opencl::Kernel& kernel, const Step& step,
              cl_event* event) {
  const size_t group = kGroupSize;
  const size_t total = round_up(step.work_items, kGroupSize);
  return check(api().clEnqueueNDRangeKernel(queue, kernel.get(), 1, nullptr, &total, &group, 0,
                                            nullptr, event),
               "launch a kernel");
}

// The commands of one timed run.
class Stopwatch {
 public:
  explicit Stopwatch(NodeTimes* times) : times_(times) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    for (const auto& [node, event] : commands_) {
      const opencl::Event released(event);
    }
  }

  // Where the next command puts its event. Null if nobody asked for times.
  cl_event* next(size_t node) {
    return times_ == nullptr ? nullptr : &commands_.emplace_back(node, nullptr).second;
  }

  // Once the commands have ended.
  Status add_times() const {
    const auto get = api().clGetEventProfilingInfo;
    for (const auto& [node, event] : commands_) {
      ASSIGN_OR_RETURN(const auto start,
                       opencl::query<cl_ulong>(get, event, CL_PROFILING_COMMAND_START));
      ASSIGN_OR_RETURN(const auto end,
                       opencl::query<cl_ulong>(get, event, CL_PROFILING_COMMAND_END));
      (*times_)[node] += std::chrono::nanoseconds(end - start);
    }
    return Status::ok();
  }

 private:
  NodeTimes* times_;
  std::vector<std::pair<size_t, cl_event>> commands_;
};

// Each step has a kernel object of its own, whose arguments are set once.
class PlanInstance final : public SegmentInstance {
 public:
  explicit PlanInstance(const Plan& plan) : plan_(plan) {}

  Status allocate() {
    ASSIGN_OR_RETURN(queue_, plan_.device->create_queue());
    for (const int64_t size : plan_.slot_sizes) {
      ASSIGN_OR_RETURN(slots_.emplace_back(), plan_.device->allocate(size));
    }
    for (const Step& step : plan_.steps) {
      ASSIGN_OR_RETURN(kernels_.emplace_back(), bind(step));
    }
    for (const Plan::Border& input : plan_.inputs) {
      ASSIGN_OR_RETURN(imports_.emplace_back(), bind(input.copy));
    }
    for (const Plan::Border& output : plan_.outputs) {
      ASSIGN_OR_RETURN(exports_.emplace_back(), bind(output.copy));
    }
    return Status::ok();
  }

  Status run(const TensorAddresses& tensors, WorkingMemory /*lent*/, NodeTimes* times) override {
    RETURN_IF_ERROR(wait_for_enqueued());
    if (times != nullptr && !timed_queue_) {
      ASSIGN_OR_RETURN(timed_queue_, plan_.device->create_queue(CL_QUEUE_PROFILING_ENABLE));
    }
    cl_command_queue queue = (times == nullptr ? queue_ : timed_queue_).get();
    Stopwatch stopwatch(times);
    const Status submitted = catching([&] { return submit(queue, tensors, stopwatch); });
    // Also after a failure, so that nothing touches the host's tensors later.
    const Status finished = check(api().clFinish(queue), "finish the run");
    RETURN_IF_ERROR(submitted);
    RETURN_IF_ERROR(finished);
    return stopwatch.add_times();
  }

  Status enqueue(const std::vector<void*>& buffers, int64_t sample) override {
    for (size_t i = 0; i < imports_.size(); ++i) {
      RETURN_IF_ERROR(attach(plan_.inputs[i], imports_[i], kCopySource, buffers, sample));
    }
    for (size_t i = 0; i < exports_.size(); ++i) {
      RETURN_IF_ERROR(attach(plan_.outputs[i], exports_[i], kCopyTarget, buffers, sample));
    }
    cl_command_queue queue = plan_.device->queue();
    const Status launched = catching([&] { return launch_between_copies(queue); });
    cl_event last = nullptr;
    const cl_int marked = api().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &last);
    enqueued_.reset(last);
    RETURN_IF_ERROR(launched);
    return check(marked, "mark the end of the run");
  }

 private:
  cl_mem memory_of(BufferId id) const {
    if (id == kNoBuffer) {
      return nullptr;
    }
    const Plan::Buffer& buffer = plan_.buffers[id];
    return buffer.constant ? buffer.constant.get() : slots_[buffer.slot].get();
  }

  Result<opencl::Kernel> bind(const Step& step) const {
    ASSIGN_OR_RETURN(opencl::Kernel kernel, opencl::create_kernel(step.program, step.kernel));
    for (cl_uint number = 0; number < step.arguments.size(); ++number) {
      const auto& [buffer, bytes] = step.arguments[number];
      RETURN_IF_ERROR(bytes.empty() ? set_buffer(kernel, number, memory_of(buffer))
                                    : set_argument(kernel, number, bytes.data(), bytes.size()));
    }
    return kernel;
  }

  Status launch_steps(cl_command_queue queue, Stopwatch& stopwatch) const {
    for (size_t i = 0; i < kernels_.size(); ++i) {
      const Step& step = plan_.steps[i];
      RETURN_IF_ERROR(launch(queue, kernels_[i], step, stopwatch.next(step.node)));
    }
    return Status::ok();
  }

  Status submit(cl_command_queue queue, const TensorAddresses& tensors,
                Stopwatch& stopwatch) const {
    for (const Plan::Border& input : plan_.inputs) {
      RETURN_IF_ERROR(
          check(api().clEnqueueWriteBuffer(queue, memory_of(input.value.buffer), CL_FALSE, 0,
                                           input.byte_size(), tensors[input.tensor], 0, nullptr,
                                           stopwatch.next(plan_.first_node)),
                "upload an input"));
    }
    RETURN_IF_ERROR(launch_steps(queue, stopwatch));
    for (const Plan::Border& output : plan_.outputs) {
      // A read that blocks tells of a kernel that failed, which clFinish need not.
      const cl_bool blocks = &output == &plan_.outputs.back() ? CL_TRUE : CL_FALSE;
      const int64_t start = output.value.offset * size_of(output.value.type());
      RETURN_IF_ERROR(
          check(api().clEnqueueReadBuffer(queue, memory_of(output.value.buffer), blocks, start,
                                          output.byte_size(), tensors[output.tensor], 0, nullptr,
                                          stopwatch.next(plan_.last_node)),
                "download an output"));
    }
    return Status::ok();
  }

  Status launch_between_copies(cl_command_queue queue) const {
    for (size_t i = 0; i < imports_.size(); ++i) {
      RETURN_IF_ERROR(launch(queue, imports_[i], plan_.inputs[i].copy, nullptr));
    }
    Stopwatch untimed(nullptr);
    RETURN_IF_ERROR(launch_steps(queue, untimed));
    for (size_t i = 0; i < exports_.size(); ++i) {
      RETURN_IF_ERROR(launch(queue, exports_[i], plan_.outputs[i].copy, nullptr));
    }
    return Status::ok();
  }

  Status check_buffer(const Plan::Border& border, cl_mem buffer, bool is_written,
                      int64_t sample) const {
    const auto get = api().clGetMemObjectInfo;
    const Result<cl_uint> type = opencl::query<cl_uint>(get, buffer, CL_MEM_TYPE);
    if (!type.is_ok() || type.value() != CL_MEM_OBJECT_BUFFER) {
      return Status::invalid_argument("the memory for '{}' is no OpenCL buffer", border.name);
    }
    ASSIGN_OR_RETURN(cl_context context, opencl::query<cl_context>(get, buffer, CL_MEM_CONTEXT));
    ASSIGN_OR_RETURN(const auto size, opencl::query<size_t>(get, buffer, CL_MEM_SIZE));
    ASSIGN_OR_RETURN(const auto flags, opencl::query<cl_mem_flags>(get, buffer, CL_MEM_FLAGS));
    if (context != plan_.device->context()) {
      return Status::invalid_argument("the buffer for '{}' is of another context than the queue",
                                      border.name);
    }
    if ((flags & (is_written ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY)) != 0) {
      return Status::invalid_argument("kernels may not {} the buffer for '{}'; change its flags",
                                      is_written ? "write" : "read", border.name);
    }
    // Kernels count elements in 32 bits.
    const int64_t samples = std::min<int64_t>(static_cast<int64_t>(size) / border.byte_size(),
                                              INT32_MAX / border.value.count());
    if (sample < 0 || sample >= samples) {
      return Status::invalid_argument(
          "the buffer for '{}' has {} bytes, too few for sample {}, where each has {}", border.name,
          size, sample, border.byte_size());
    }
    return Status::ok();
  }

  Status attach(const Plan::Border& border, const opencl::Kernel& copy, CopyArgument argument,
                const std::vector<void*>& buffers, int64_t sample) const {
    if (static_cast<size_t>(border.tensor) >= buffers.size() || buffers[border.tensor] == nullptr) {
      return Status::invalid_argument("there is no buffer for '{}'", border.name);
    }
    auto* buffer = static_cast<cl_mem>(buffers[border.tensor]);
    RETURN_IF_ERROR(check_buffer(border, buffer, argument == kCopyTarget, sample));
    Format format = Format::of(border.value);
    format.offset = static_cast<cl_int>(sample * border.value.count());
    RETURN_IF_ERROR(set_buffer(copy, argument, buffer));
    return set_argument(copy, argument + 1, &format, sizeof(format));
  }

  // Work in the device's queue uses the same buffers as a run.
  Status wait_for_enqueued() {
    const opencl::Event last = std::move(enqueued_);
    cl_event event = last.get();
    return last ? check(api().clWaitForEvents(1, &event), "finish the enqueued run") : Status::ok();
  }

  const Plan& plan_;
  opencl::Queue queue_;
  opencl::Queue timed_queue_;  // Apart, since profiling slows a queue down.
  std::vector<opencl::Buffer> slots_;
  std::vector<opencl::Kernel> kernels_;
  std::vector<opencl::Kernel> imports_;
  std::vector<opencl::Kernel> exports_;
  opencl::Event enqueued_;
};

}  // namespace

Result<std::unique_ptr<SegmentInstance>> create_instance(const Plan& plan) {
  auto instance = std::make_unique<PlanInstance>(plan);
  RETURN_IF_ERROR(instance->allocate());
  return std::unique_ptr<SegmentInstance>(std::move(instance));
}

}  // namespace outcrop::gpu
