#include "core/compilation.h"

#include <algorithm>
#include <utility>

namespace outcrop {

Compilation::Compilation(std::shared_ptr<const Model> first, std::shared_ptr<const Recipe> recipe,
                         ProcessorFactory make_processor)
    : first_(std::move(first)),
      recipe_(std::move(recipe)),
      make_processor_(std::move(make_processor)) {}

Status Compilation::check_recipe() const {
  if (!recipe_) {
    RETURN_IF_ERROR(first_->runnable());
    return Status::unsupported("the model cannot be planned again");
  }
  return Status::ok();
}

Result<std::shared_ptr<const Model>> Compilation::model_for(const InputShapes& shapes) const {
  if (first_->takes(shapes)) {
    return first_;
  }
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(others_.begin(), others_.end(),
                                  [&](const auto& model) { return model->takes(shapes); });
  if (known != others_.end()) {
    others_.splice(others_.begin(), others_, known);
    return others_.front();
  }
  RETURN_IF_ERROR(check_recipe());
  ASSIGN_OR_RETURN(ModelFile file, read_for_shapes(first_->file(), shapes));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model,
                   recipe_->plan(std::move(file), own_, {}));
  others_.push_front(model);
  if (!first_->info().is_dynamic && others_.size() > kMostPlans) {
    others_.pop_back();
  }
  return model;
}

Result<std::shared_ptr<const Compilation>> Compilation::with(
    std::shared_ptr<const Backend> backend) const {
  RETURN_IF_ERROR(check_recipe());
  OwnBackends own = own_;
  own.insert(own.begin(), std::move(backend));
  const ModelInfo& info = first_->info();
  const bool has_chosen_shapes = info.takes_other_shapes() && !info.awaits_shapes;
  ASSIGN_OR_RETURN(
      ModelFile file,
      read_for_shapes(first_->file(), has_chosen_shapes ? first_->input_shapes() : InputShapes()));
  ASSIGN_OR_RETURN(std::shared_ptr<const Model> first, recipe_->plan(std::move(file), own, {}));
  const auto other = std::make_shared<Compilation>(std::move(first), recipe_, make_processor_);
  other->own_ = std::move(own);
  return std::shared_ptr<const Compilation>(other);
}

}  // namespace outcrop
