#pragma once

#include <optional>
#include <string>

#include "model/model_file.h"

namespace outcrop::extension {

// One model's place in a cache folder. A fault in it costs time, and never fails a compilation.
class CacheEntry {
 public:
  // `target` is what the layers must have been packed for. An empty `token` stands for the model's
  // checksum.
  CacheEntry(std::string folder, std::string_view token, const ModelFile& model,
             std::string target);

  // Empty if there are none, or if they are stale or damaged.
  std::optional<StoredLayers> load() const;
  void store(StoredLayers layers) const;

 private:
  std::string folder_;
  std::string path_;
  std::string target_;
  std::string stamp_;  // The target and the model's checksum.
};

// The model with all its weights, and these layers.
Status save_compiled(const std::string& path, const ModelFile& model, StoredLayers layers);

}  // namespace outcrop::extension
