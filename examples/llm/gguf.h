#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "llm/mapped_file.h"
#include "llm/tensor.h"

namespace example {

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

  explicit GgufFile(const std::string& path);

  // These throw if the key has another type, or is missing and has no fallback.
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  size_t integer(const std::string& key, std::optional<size_t> fallback = {}) const;
  std::string_view text(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  std::vector<std::string_view> texts(const std::string& key) const;
  bool has(const std::string& key) const { return metadata_.count(key) != 0; }

  const std::map<std::string_view, Tensor>& tensors() const { return tensors_; }

 private:
  const Value& value(const std::string& key) const;

  MappedFile mapping_;
  std::map<std::string_view, Value> metadata_;
  std::map<std::string_view, Tensor> tensors_;
};

}  // namespace example
