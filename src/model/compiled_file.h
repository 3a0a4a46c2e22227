// A model with its packed weights, as rknn_ext_compilation_save and the cache write it.
// docs/file-format.md has the layout.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/shared_bytes.h"
#include "model/external_data.h"

namespace outcrop {

struct StoredLayers {
  // Names the release, the instruction set and all else that the packing depends on.
  std::string target;
  std::map<std::string, std::vector<SharedBytes>> entries;
};

struct CompiledFile {
  SharedBytes model;  // Empty in a cache.
  ExternalData::Pieces external;
  StoredLayers layers;
};

bool is_compiled_file(Bytes bytes);

// The bytes may be anything. The result shares them.
Result<CompiledFile> read_compiled_file(const SharedBytes& file);

Status write_compiled_file(const std::string& path, const CompiledFile& file);

// Of all the pieces in a row.
uint64_t checksum_of(const std::vector<Bytes>& pieces);

}  // namespace outcrop
