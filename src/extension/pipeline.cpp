#include "extension/pipeline.h"

#include <mutex>
#include <set>
#include <utility>

#include "base/trace.h"
#include "extension/roles.h"

namespace outcrop::extension {

class Pipeline::Stages {
 public:
  Stages(std::vector<std::shared_ptr<Context>> contexts, const std::vector<Link>& links)
      : contexts_(std::move(contexts)) {
    for (const Link& link : links) {
      joints_.push_back({link});
    }
  }

  // Calls act(context) for each stage in its turn, with its links bound.
  template <typename Act>
  Status for_each(Act act) {
    const std::lock_guard lock(mutex_);
    for (size_t stage = 0; stage < contexts_.size(); ++stage) {
      Context& context = *contexts_[stage];
      const Status status = context.take_turn(Context::Queue::kWaitFor, [&] {
        RETURN_IF_ERROR(bind_links(stage));
        return act(context);
      });
      if (!status.is_ok()) {
        return status.within(fmt::format("stage {}", stage));
      }
    }
    return Status::ok();
  }

  Status run(const RunOptions& options, const std::atomic<bool>* is_cancelled) {
    RETURN_IF_ERROR(wait_for_all(options.after, {options.deadline, is_cancelled}));
    const TracedScope traced(Phase::kRun, "runtime", "pipeline");
    RunOptions once;
    once.deadline = options.deadline;
    once.loop_limit = options.loop_limit;
    for (uint32_t repeat = 0; repeat < options.repeats; ++repeat) {
      RETURN_IF_ERROR(
          for_each([&](Context& context) { return context.run_now(once, is_cancelled); }));
    }
    return Status::ok();
  }

 private:
  struct Joint {
    Link link;
    std::shared_ptr<SharedTensor> tensor = {};  // Null until its writer's shapes are known.
  };

  Status bind_links(size_t stage) {
    Context& context = *contexts_[stage];
    TensorBindings& tensors = context.tensors();
    for (const auto& [link, tensor] : joints_) {
      if (link.to_stage == stage && tensor &&
          tensors.bound(context.model().inputs()[link.input]) != tensor) {
        RETURN_IF_ERROR(tensors.bind(context.model().inputs()[link.input], tensor));
      }
    }
    RETURN_IF_ERROR(tensors.select_shapes());
    for (auto& [link, tensor] : joints_) {
      if (link.from_stage == stage && !context.model().info().awaits_shapes) {
        ASSIGN_OR_RETURN(tensor, tensor_for(context, context.model().outputs()[link.output]));
      }
    }
    return Status::ok();
  }

  // The one that is bound, unless that is ours and the shapes have changed.
  Result<std::shared_ptr<SharedTensor>> tensor_for(Context& context, const Endpoint& output) {
    const std::shared_ptr<SharedTensor> bound = context.tensors().bound(output);
    if (bound && (bound->form().shape == output.shape() || own_tensors_.count(bound) == 0)) {
      return bound;
    }
    ASSIGN_OR_RETURN(const auto made, create_for_roles({Role::of(context, output)}, std::nullopt));
    // Its entry is allocated first, so that nothing fails once it is bound.
    std::set<std::shared_ptr<SharedTensor>> added = {made};
    RETURN_IF_ERROR(context.tensors().bind(output, made));
    own_tensors_.erase(bound);
    own_tensors_.merge(added);
    return made;
  }

  std::vector<std::shared_ptr<Context>> contexts_;
  std::mutex mutex_;
  std::vector<Joint> joints_;
  std::set<std::shared_ptr<SharedTensor>> own_tensors_;
};

namespace {

// Before anything is bound, so that a refusal leaves the instances as they were.
Status check_link(const Pipeline::Link& link, Context& from, Context& to) {
  if (link.from_stage >= link.to_stage) {
    return Status::invalid_argument(
        "it goes from stage {} to stage {}; links go forward, and rknn_ext_keep_state goes back",
        link.from_stage, link.to_stage);
  }
  ASSIGN_OR_RETURN(const auto writer, from.compilation());
  ASSIGN_OR_RETURN(const auto reader, to.compilation());
  const Endpoint& output = writer->first()->outputs()[link.output];
  const Endpoint& input = reader->first()->inputs()[link.input];
  if (!writer->first()->info().takes_other_shapes() &&
      !reader->first()->info().takes_other_shapes() && output.shape() != input.shape()) {
    return Status::invalid_argument(
        "{} is {}, but {} is {}; put a stage that reshapes between them", output.describe(),
        to_string(output.shape()), input.describe(), to_string(input.shape()));
  }
  return Status::ok();
}

}  // namespace

Pipeline::Pipeline() : queue_(RKNN_FLAG_PRIOR_HIGH) {}

Result<std::shared_ptr<Pipeline>> Pipeline::create(std::vector<std::shared_ptr<Context>> stages,
                                                   const std::vector<Link>& links) {
  std::set<std::pair<size_t, uint32_t>> fed;
  for (size_t number = 0; number < links.size(); ++number) {
    const Link& link = links[number];
    const std::string place = fmt::format("link {}", number);
    RETURN_IF_ERROR(
        check_link(link, *stages[link.from_stage], *stages[link.to_stage]).within(place));
    if (!fed.emplace(link.to_stage, link.input).second) {
      return Status::invalid_argument("{}: an earlier link feeds the same input", place);
    }
  }
  const auto pipeline = std::make_shared<Pipeline>();
  pipeline->stages_ = std::make_shared<Stages>(std::move(stages), links);
  RETURN_IF_ERROR(pipeline->stages_->for_each([](Context&) { return Status::ok(); }));
  return pipeline;
}

Status Pipeline::run(const RunOptions& options) {
  queue_.drain();
  return stages_->run(options, nullptr);
}

std::shared_ptr<Event> Pipeline::queue_run(RunOptions options) {
  auto done = std::make_shared<Event>();
  queue_.push(
      [stages = stages_, options = std::move(options)](const std::atomic<bool>& is_cancelled) {
        return stages->run(options, &is_cancelled);
      },
      done);
  return done;
}

Status Pipeline::reset() {
  queue_.drain();
  return stages_->for_each([](Context& context) { return context.reset_states(); });
}

}  // namespace outcrop::extension
