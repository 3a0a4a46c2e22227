#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/model.h"
#include "core/processor.h"

namespace outcrop {

// Backends that a program has added. They come before all others.
using OwnBackends = std::vector<std::shared_ptr<const Backend>>;

// How a model is planned: on which devices, and with which shared weights. Any thread may call it.
class Recipe {
 public:
  virtual ~Recipe() = default;

  virtual Result<std::shared_ptr<const Model>> plan(ModelFile file, const OwnBackends& own,
                                                    const Interruption& interruption) const = 0;
};

// A model on its devices, for all shapes that it takes. Contexts share it, and any thread may call
// it. Each set of shapes is planned when it is first asked for.
class Compilation {
 public:
  // The most plans that are kept for free axes, which can take any number of shapes. A file that
  // lists its shapes has few, and all of them stay.
  static constexpr size_t kMostPlans = 64;

  // `recipe` is null if the model can never be planned again, and `make_processor` unless the
  // model is a program's own code.
  Compilation(std::shared_ptr<const Model> first, std::shared_ptr<const Recipe> recipe = nullptr,
              ProcessorFactory make_processor = nullptr);

  // The plan that a new context starts with.
  const std::shared_ptr<const Model>& first() const { return first_; }
  const std::shared_ptr<const Recipe>& recipe() const { return recipe_; }
  const ProcessorFactory& processor_factory() const { return make_processor_; }
  bool has_own_backends() const { return !own_.empty(); }

  Result<std::shared_ptr<const Model>> model_for(const InputShapes& shapes) const;

  // Another compilation, in which `backend` comes first. It shares the weights.
  Result<std::shared_ptr<const Compilation>> with(std::shared_ptr<const Backend> backend) const;

 private:
  Status check_recipe() const;

  std::shared_ptr<const Model> first_;
  std::shared_ptr<const Recipe> recipe_;
  ProcessorFactory make_processor_;
  OwnBackends own_;
  mutable std::mutex mutex_;
  mutable std::list<std::shared_ptr<const Model>> others_;  // The last one used comes first.
};

}  // namespace outcrop
