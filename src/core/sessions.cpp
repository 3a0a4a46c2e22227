#include "core/sessions.h"

#include <algorithm>
#include <utility>

#include "base/trace.h"

namespace outcrop {

Result<std::shared_ptr<Session>> Sessions::create(std::shared_ptr<const Model> model) const {
  const TracedScope traced(Phase::kCompile, "runtime", "instantiate");
  ASSIGN_OR_RETURN(Executor executor, Executor::create(*model, flags_));
  return std::make_shared<Session>(std::move(model), std::move(executor), checker_, flags_);
}

// What they replace ends behind the lock, since it may call the program back.
void Sessions::publish(std::shared_ptr<const Compilation> compilation,
                       std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  compilation_.swap(compilation);
  current_.swap(session);
  ++change_count_;
}

Status Sessions::open(std::shared_ptr<const Compilation> compilation,
                      std::shared_ptr<const Model> model) {
  ASSIGN_OR_RETURN(std::shared_ptr<Session> session, create(std::move(model)));
  publish(std::move(compilation), std::move(session));
  return Status::ok();
}

void Sessions::close() {
  recent_.clear();
  publish(nullptr, nullptr);
}

std::shared_ptr<Session> Sessions::shared_current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::shared_ptr<const Compilation> Sessions::compilation() const {
  const std::lock_guard lock(mutex_);
  return compilation_;
}

Status Sessions::select(const InputShapes& shapes) {
  // Each holds an arena. Weight memory from the caller has room for one graph's weights only.
  const size_t most_recent = (flags_ & RKNN_FLAG_MEM_ALLOC_OUTSIDE) != 0 ? 0 : 3;
  if (current_->model->takes(shapes)) {
    has_selected_ = true;
    return Status::ok();
  }
  recent_.reserve(most_recent + 1);  // So that nothing fails once there is a session.
  std::shared_ptr<Session> next;
  const auto known = std::find_if(recent_.begin(), recent_.end(), [&](const auto& session) {
    return session->model->takes(shapes);
  });
  if (known != recent_.end()) {
    next = *known;
    recent_.erase(known);
  } else {
    ASSIGN_OR_RETURN(std::shared_ptr<const Model> model, compilation_->model_for(shapes));
    ASSIGN_OR_RETURN(next, create(std::move(model)));
  }
  next->bindings.follow(current_->bindings);
  recent_.push_back(current_);
  publish(compilation_, std::move(next));
  has_selected_ = true;
  if (recent_.size() > most_recent) {
    recent_.erase(recent_.begin());
  }
  return Status::ok();
}

Status Sessions::add_backend(std::shared_ptr<const Backend> backend) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Compilation> compilation,
                   compilation_->with(std::move(backend)));
  std::shared_ptr<const Model> model = compilation->first();
  if (current_->model != compilation_->first()) {
    ASSIGN_OR_RETURN(model, compilation->model_for(current_->model->input_shapes()));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Session> next, create(std::move(model)));
  RETURN_IF_ERROR(next->executor.copy_inputs_of(current_->executor));
  next->bindings.copy(current_->bindings);
  publish(std::move(compilation), std::move(next));
  recent_.clear();
  return Status::ok();
}

}  // namespace outcrop
