// The list of backends, and how a model is planned on them.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "api/settings.h"
#include "core/compilation.h"
#include "core/weight_store.h"
#include "npu_driver/weights.h"

namespace outcrop {

// The one kind of recipe that the C API makes.
class DeviceRecipe final : public Recipe {
 public:
  // `stored` may be null, or for another target.
  DeviceRecipe(Settings settings, const StoredLayers* stored);

  static const DeviceRecipe& of(const Compilation& compilation) {
    return static_cast<const DeviceRecipe&>(*compilation.recipe());
  }

  // What stored layers must have been packed for.
  static std::string target_of(const Cpu& cpu);

  Result<std::shared_ptr<const Model>> plan(ModelFile file, const OwnBackends& own,
                                            const Interruption& interruption) const override;

  const Settings& settings() const { return settings_; }
  const std::string& device_names() const { return device_names_; }
  // All that it has packed or was given so far.
  StoredLayers layers() const { return {target_of(settings_.cpu), weights_.entries()}; }
  // Whether it was given layers, and has needed no others.
  bool is_all_stored() const { return stored_count_ && weights_.size() == stored_count_; }

 private:
  std::unique_ptr<Backend> make_backend(BackendKind kind, const ModelFile& file,
                                        const Interruption& interruption) const;
  AcceleratorOffer make_offer(BackendKind kind, bool is_fallback) const;

  Settings settings_;
  std::string device_names_;
  std::optional<size_t> stored_count_;
  mutable WeightStore weights_;
  mutable std::atomic<size_t> plan_count_{0};
  std::shared_ptr<npu_driver::SharedWeights> npu_weights_;
};

// For one set of shapes, as rknn_init would plan it.
Result<std::shared_ptr<const Model>> prepare_model(ModelFile file, Target target,
                                                   const npu_driver::Survey& machine = {});

// The three lines that the vendor's runtime logs when it has loaded a model.
void log_versions(const Model& model);

}  // namespace outcrop
