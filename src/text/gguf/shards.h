#pragma once

#include <string>
#include <vector>

#include "text/gguf/file.h"

namespace outcrop::text {

// A model's files: one, or NAME-00001-of-0000N.gguf and the others beside it.
class Shards {
 public:
  // With the metadata alone, it needs only the first.
  Shards(const std::string& first_path, GgufFile::Parts parts);

  // It has the metadata.
  const GgufFile& first() const { return files_.front(); }
  // Of all files.
  const TensorMap& tensors() const { return tensors_; }

 private:
  void add(const std::string& path, size_t index, size_t count);

  std::vector<GgufFile> files_;
  TensorMap tensors_;
};

}  // namespace outcrop::text
