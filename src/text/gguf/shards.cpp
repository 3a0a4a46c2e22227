#include "text/gguf/shards.h"

#include <cstdio>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

constexpr char kShardIndexKey[] = "split.no";
constexpr char kShardCountKey[] = "split.count";

std::string shard_suffix(size_t index, size_t count) {
  char suffix[sizeof("-4294967295-of-4294967295.gguf")];
  std::snprintf(suffix, sizeof(suffix), "-%05u-of-%05u.gguf", static_cast<unsigned>(index + 1),
                static_cast<unsigned>(count));
  return suffix;
}

std::string shard_stem(const std::string& first_path, size_t count) {
  const std::string suffix = shard_suffix(0, count);
  const size_t stem_size = first_path.rfind(suffix);
  if (stem_size == std::string::npos || stem_size + suffix.size() != first_path.size()) {
    refuse_model(first_path, " is the first of ", count,
                 " shards; to find the others, its name must end in ", suffix);
  }
  return first_path.substr(0, stem_size);
}

}  // namespace

Shards::Shards(const std::string& first_path, GgufFile::Parts parts) {
  files_.emplace_back(first_path, parts);
  tensors_ = first().tensors();
  const size_t count = first().integer(kShardCountKey, 1);
  if (const size_t index = first().integer(kShardIndexKey, 0); index != 0) {
    refuse_model(first_path, " is shard ", index + 1, " of ", count, "; open the one that ends in ",
                 shard_suffix(0, count));
  }
  if (count <= 1 || parts == GgufFile::Parts::kMetadata) {
    return;
  }
  const std::string stem = shard_stem(first_path, count);
  for (size_t index = 1; index < count; ++index) {
    try {
      add(stem + shard_suffix(index, count), index, count);
    } catch (const Error& error) {
      refuse_model("shard ", index + 1, " of ", count, ": ", error.what());
    }
  }
  const size_t expected = first().integer("split.tensors.count", tensors_.size());
  if (tensors_.size() != expected) {
    refuse_model("the shards have ", tensors_.size(), " tensors, but the first one counts ",
                 expected, "; take them all from one model");
  }
}

void Shards::add(const std::string& path, size_t index, size_t count) {
  const GgufFile& file = files_.emplace_back(path, GgufFile::Parts::kMetadataAndTensors);
  if (file.integer(kShardIndexKey, 0) != index || file.integer(kShardCountKey, 1) != count) {
    refuse_model(path, " is not the shard that its name says");
  }
  for (const auto& [name, tensor] : file.tensors()) {
    if (!tensors_.emplace(name, tensor).second) {
      refuse_model("tensor ", quoted_name(name), " is in an earlier shard too");
    }
  }
}

}  // namespace outcrop::text
