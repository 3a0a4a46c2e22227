// The functions of rknn_ext.h for bindings, runs, events and pipelines.
#include <utility>

#include "api/ext_objects.h"
#include "api/ext_ports.h"
#include "api/ext_structs.h"
#include "core/caller_format.h"

namespace outcrop {
namespace {

using extension::Pipeline;
using SharedEvent = std::shared_ptr<Event>;

Result<RunOptions> read_run_options(const rknn_ext_run_options* given) {
  ASSIGN_OR_RETURN(const rknn_ext_run_options chosen, read_options(given));
  RunOptions options;
  options.repeats = std::max(chosen.repeats, 1U);
  options.deadline = deadline_of_option(chosen.timeout_ms);
  if (chosen.loop_timeout_ms > 0) {
    options.loop_limit =
        std::min(std::chrono::milliseconds(chosen.loop_timeout_ms), kLongestLoopLimit);
  }
  RETURN_IF_ERROR(chosen.n_after == 0 ? Status::ok() : check_given(chosen.after, "after"));
  for (uint32_t number = 0; number < chosen.n_after; ++number) {
    ASSIGN_OR_RETURN(options.after.emplace_back(), find_object(chosen.after[number]));
  }
  return options;
}

// The stage's place in the pipeline, and the port's index.
Result<std::pair<size_t, uint32_t>> locate_port(const rknn_ext_port& port,
                                                rknn_ext_direction wanted,
                                                const std::vector<rknn_context>& stages) {
  const auto stage = std::find(stages.begin(), stages.end(), port.instance);
  if (stage == stages.end() || number_in(port.direction) != wanted) {
    return Status::invalid_argument(
        "a link must go from an output of one stage to an input of another");
  }
  uint32_t index = 0;
  RETURN_IF_ERROR(with_port(&port, [&](Context& /*context*/, const Endpoint& endpoint) {
    index = endpoint.index();
    return Status::ok();
  }));
  return std::pair(static_cast<size_t>(stage - stages.begin()), index);
}

Result<std::shared_ptr<Pipeline>> create_pipeline(const std::vector<rknn_context>& handles,
                                                  const std::vector<rknn_ext_link>& given) {
  std::vector<std::shared_ptr<Context>> stages;
  for (const rknn_context handle : handles) {
    if (std::count(handles.begin(), handles.end(), handle) > 1) {
      return Status::invalid_argument("an instance is two stages; make another for the second");
    }
    ASSIGN_OR_RETURN(stages.emplace_back(), contexts().find(handle));
  }
  std::vector<Pipeline::Link> links;
  for (const rknn_ext_link& link : given) {
    ASSIGN_OR_RETURN(const auto from, locate_port(link.from, RKNN_EXT_OUTPUT, handles));
    ASSIGN_OR_RETURN(const auto to, locate_port(link.to, RKNN_EXT_INPUT, handles));
    links.push_back({from.first, from.second, to.first, to.second});
  }
  return Pipeline::create(std::move(stages), links);
}

}  // namespace

// ---- Events

RKNN_EXPORT int rknn_ext_event_from_fd(int fd, rknn_ext_event* event) {
  return create_object(__func__, event, [&] { return Event::of_fence(fd); });
}

RKNN_EXPORT int rknn_ext_event_to_fd(rknn_ext_event event, int* fd) {
  return with_object(__func__, event, [&](Event& polled) -> Status {
    RETURN_IF_ERROR(check_given(fd, "fd"));
    *fd = -1;
    ASSIGN_OR_RETURN(UniqueFd descriptor, polled.descriptor());
    *fd = descriptor.release();
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_event_wait(rknn_ext_event event, int32_t timeout_ms) {
  return with_object(__func__, event, [&](Event& awaited) {
    return awaited.wait(deadline_after(timeout_ms))
        .value_or(Status::error(RKNN_EXT_ERR_PENDING, ""));
  });
}

RKNN_EXPORT int rknn_ext_event_cancel(rknn_ext_event event) {
  return with_object(__func__, event, [](Event& cancelled) { return cancelled.cancel(); });
}

// ---- Instances

RKNN_EXPORT int rknn_ext_instance_port(const rknn_ext_port* port, rknn_ext_value_info* info) {
  return guarded(__func__, [&] {
    return with_shaped_port(port, [&](Context& context, const Endpoint& endpoint) -> Status {
      rknn_ext_value_info answer = describe_value(endpoint.tensor(), endpoint.shape());
      // The first plan lasts as long as the instance, and so does its name.
      ASSIGN_OR_RETURN(const auto compilation, context.compilation());
      const Model& first = *compilation->first();
      answer.name = (endpoint.is_input() ? first.inputs() : first.outputs())[endpoint.index()]
                        .tensor()
                        .name.c_str();
      if (const std::shared_ptr<SharedTensor>& tensor = context.tensors().bound(endpoint)) {
        const Result<DataFormat> format = tensor->form().format_for(endpoint);
        answer.size = format.is_ok() ? byte_size(endpoint, format.value()) : answer.size;
      }
      return write_struct(answer, info, "info");
    });
  });
}

RKNN_EXPORT int rknn_ext_bind(const rknn_ext_port* port, rknn_ext_tensor tensor) {
  return guarded(__func__, [&]() -> Status {
    std::shared_ptr<SharedTensor> bound;
    if (tensor != nullptr) {
      ASSIGN_OR_RETURN(bound, find_object(tensor));
    }
    return with_port(port, [&](Context& context, const Endpoint& endpoint) {
      return context.tensors().bind(endpoint, bound);
    });
  });
}

RKNN_EXPORT int rknn_ext_keep_state(rknn_context instance, const char* output, const char* input,
                                    uint64_t capacity) {
  return with_context(__func__, instance, [&](Context& context) -> Status {
    RETURN_IF_ERROR(check_given(output, "output"));
    RETURN_IF_ERROR(check_given(input, "input"));
    ASSIGN_OR_RETURN(const Endpoint* from,
                     find_port(context, {instance, RKNN_EXT_OUTPUT, output, 0}));
    ASSIGN_OR_RETURN(const Endpoint* to, find_port(context, {instance, RKNN_EXT_INPUT, input, 0}));
    return context.tensors().keep_state(
        *from, *to, static_cast<int64_t>(std::min<uint64_t>(capacity, INT32_MAX)));
  });
}

RKNN_EXPORT int rknn_ext_reset(rknn_context instance) {
  return with_context(__func__, instance, [](Context& context) { return context.reset_states(); });
}

RKNN_EXPORT int rknn_ext_run(rknn_context instance, const rknn_ext_run_options* options,
                             rknn_ext_event* done) {
  if (done == nullptr) {
    return guarded(__func__, [&]() -> Status {
      ASSIGN_OR_RETURN(const RunOptions chosen, read_run_options(options));
      ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(instance));
      return context->take_turn(Context::Queue::kWaitFor, [&] { return context->run_now(chosen); });
    });
  }
  return create_object(__func__, done, [&]() -> Result<SharedEvent> {
    ASSIGN_OR_RETURN(RunOptions chosen, read_run_options(options));
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(instance));
    SharedEvent event;
    RETURN_IF_ERROR(context->take_turn(Context::Queue::kIgnore, [&] {
      event = context->queue_run(std::move(chosen));
      return Status::ok();
    }));
    return event;
  });
}

RKNN_EXPORT int rknn_ext_get_timing(rknn_context instance, rknn_ext_timing* timing) {
  return with_context(__func__, instance, [&](const Context& context) {
    const auto in_nanoseconds = [](Clock::duration time) {
      return static_cast<uint64_t>(std::max<int64_t>(std::chrono::nanoseconds(time).count(), 0));
    };
    const RunCost& cost = context.last_cost();
    return write_struct(
        {0, in_nanoseconds(cost.in_nodes), in_nanoseconds(cost.total - cost.in_nodes),
         static_cast<uint64_t>(cost.copied_bytes)},
        timing, "timing");
  });
}

// ---- Pipelines

RKNN_EXPORT int rknn_ext_pipeline_create(const rknn_context* stages, uint32_t n_stages,
                                         const rknn_ext_link* links, uint32_t n_links,
                                         rknn_ext_pipeline* pipeline) {
  return create_object(__func__, pipeline, [&]() -> Result<std::shared_ptr<Pipeline>> {
    if (stages == nullptr || n_stages == 0 || (links == nullptr && n_links > 0)) {
      return Status::invalid_argument("the array of stages is empty, or that of links is NULL");
    }
    return create_pipeline({stages, stages + n_stages}, {links, links + n_links});
  });
}

RKNN_EXPORT int rknn_ext_pipeline_run(rknn_ext_pipeline pipeline,
                                      const rknn_ext_run_options* options, rknn_ext_event* done) {
  if (done == nullptr) {
    return with_object(__func__, pipeline, [&](Pipeline& running) -> Status {
      ASSIGN_OR_RETURN(const RunOptions chosen, read_run_options(options));
      return running.run(chosen);
    });
  }
  return create_object(__func__, done, [&]() -> Result<SharedEvent> {
    ASSIGN_OR_RETURN(RunOptions chosen, read_run_options(options));
    ASSIGN_OR_RETURN(const std::shared_ptr<Pipeline> running, find_object(pipeline));
    return running->queue_run(std::move(chosen));
  });
}

RKNN_EXPORT int rknn_ext_pipeline_reset(rknn_ext_pipeline pipeline) {
  return with_object(__func__, pipeline, [](Pipeline& restarted) { return restarted.reset(); });
}

}  // namespace outcrop
