#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/base/mapped_file.h"
#include "text/gguf/tensor.h"

namespace outcrop::text {

using TensorMap = std::map<std::string_view, Tensor>;

// A GGUF file of version 2 or 3. Once it is open, every value and tensor is known to lie inside it.
// Views and tensors point into its mapping.
class GgufFile {
 public:
  // A value of the metadata. A single one is a list of one.
  struct Value {
    uint32_t type = 0;
    size_t count = 0;
    std::string_view bytes;
  };

  enum class Parts { kMetadata, kMetadataAndTensors };

  GgufFile(const std::string& path, Parts parts);

  // These throw if the key has another type, or is missing and has no fallback.
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  size_t integer(const std::string& key, std::optional<size_t> fallback = {}) const;
  std::string_view text(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  std::vector<std::string_view> texts(const std::string& key) const;
  bool has(const std::string& key) const { return metadata_.count(key) != 0; }

  const TensorMap& tensors() const { return tensors_; }

 private:
  const Value& value(const std::string& key) const;
  void read_tensors(std::string_view rest, uint64_t count);

  MappedFile mapping_;
  std::map<std::string_view, Value> metadata_;
  TensorMap tensors_;
};

}  // namespace outcrop::text
