#include "extension/cache.h"

#include <utility>

#include "base/log.h"
#include "base/trace.h"

namespace outcrop::extension {
namespace {

ExternalData::Pieces external_pieces_of(const ModelFile& model) {
  return model.contents.external ? model.contents.external->pieces() : ExternalData::Pieces();
}

uint64_t checksum_of_model(const ModelFile& model) {
  const ExternalData::Pieces external = external_pieces_of(model);
  std::vector<Bytes> pieces = {model.contents.bytes};
  for (const auto& [name, bytes] : external) {
    pieces.insert(pieces.end(), {Bytes::of(name), bytes.bytes()});
  }
  return checksum_of(pieces);
}

}  // namespace

CacheEntry::CacheEntry(std::string folder, std::string_view token, const ModelFile& model,
                       std::string target)
    : folder_(std::move(folder)), target_(std::move(target)) {
  const uint64_t checksum = checksum_of_model(model);
  // A token is any text, so it cannot be the file's name itself.
  const uint64_t name = token.empty() ? checksum : checksum_of({Bytes::of(token)});
  path_ = fmt::format("{}/{:016x}.outcrop", folder_, name);
  stamp_ = fmt::format("{}, model {:016x}", target_, checksum);
}

std::optional<StoredLayers> CacheEntry::load() const {
  const TracedScope traced(Phase::kCompile, "runtime", "read the cache");
  // A new entry replaces the file, and so never changes one that is mapped.
  const Result<SharedBytes> bytes = map_file(path_);
  Result<CompiledFile> file = bytes.is_ok() ? read_compiled_file(bytes.value()) : bytes.status();
  if (!file.is_ok() || file.value().layers.target != stamp_) {
    log(LogLevel::kInfo, "the cache does not hold the model: {}",
        file.is_ok() ? "its entry is stale" : file.status().message());
    return std::nullopt;
  }
  return StoredLayers{target_, std::move(file).value().layers.entries};
}

void CacheEntry::store(StoredLayers layers) const {
  const TracedScope traced(Phase::kCompile, "runtime", "write the cache");
  layers.target = stamp_;
  Status status = make_folder(folder_);
  if (status.is_ok()) {
    status = write_compiled_file(path_, {{}, {}, std::move(layers)});
  }
  if (!status.is_ok()) {
    // Shown at every log level, or each start would be slow for no known reason.
    write_log_line(LogLevel::kWarning, "the model is not cached: " + status.message());
  }
}

Status save_compiled(const std::string& path, const ModelFile& model, StoredLayers layers) {
  if (model.info.format == ModelFormat::kProcessor ||
      model.weights.bytes.data() != model.contents.bytes.data()) {
    return Status::unsupported("a processor, or a model that borrows its weights, cannot be saved");
  }
  return write_compiled_file(
      path, {{model.contents.bytes, nullptr}, external_pieces_of(model), std::move(layers)});
}

}  // namespace outcrop::extension
