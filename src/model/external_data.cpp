#include "model/external_data.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace outcrop {
namespace {

// A program's own reader may accept any offset.
constexpr int64_t kFarthestCounted = int64_t{1} << 38;

// With every symbolic link followed.
Result<std::string> real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr),
                                                        std::free);
  if (!resolved) {
    return Status::invalid_model("cannot find '{}': {}; keep it beside the model", path,
                                 errno_text(errno));
  }
  return std::string(resolved.get());
}

Result<std::string> locate(const std::string& location, const std::string& model_path) {
  if (model_path.empty()) {
    return Status::invalid_model(
        "its data is in the file '{}', but the model came from memory; pass rknn_init the model's "
        "path and size 0",
        location);
  }
  const auto outside = [&] {
    return Status::invalid_model(
        "its data is in '{}', which leaves the model's folder; copy that file beside the model",
        location);
  };
  // Before any look at the disk, so that errors tell nothing about other folders.
  if (starts_with(location, "/") || ("/" + location + "/").find("/../") != std::string::npos ||
      location.find('\0') != std::string::npos) {
    return outside();
  }
  const std::string named_folder = model_path.substr(0, model_path.rfind('/') + 1);
  ASSIGN_OR_RETURN(std::string folder, real_path(named_folder + "."));
  folder += ends_with(folder, "/") ? "" : "/";
  ASSIGN_OR_RETURN(std::string path, real_path(folder + location));
  if (!starts_with(path, folder)) {
    return outside();
  }
  return path;
}

}  // namespace

ExternalData::Reader ExternalData::beside(std::string model_path) {
  return [model_path = std::move(model_path)](const std::string& location,
                                              FileRange range) -> Result<SharedBytes> {
    ASSIGN_OR_RETURN(const std::string path, locate(location, model_path));
    ASSIGN_OR_RETURN(AlignedBuffer bytes, read_file(path, range));
    return SharedBytes(std::move(bytes));
  };
}

ExternalData::ExternalData(Reader reader, Pieces known)
    : reader_(std::move(reader)), pieces_(std::move(known)) {
  std::vector<std::pair<uintptr_t, uintptr_t>> spans;
  for (const auto& [key, piece] : pieces_) {
    const auto start = reinterpret_cast<uintptr_t>(piece.data());
    spans.emplace_back(start, start + piece.size());
  }
  std::sort(spans.begin(), spans.end());
  uintptr_t covered = 0;
  for (const auto& [start, end] : spans) {
    stored_size_ += static_cast<int64_t>(std::max(end, covered) - std::max(start, covered));
    covered = std::max(end, covered);
  }
}

std::string ExternalData::key_of(const std::string& location, FileRange range) {
  return fmt::format("{}+{}@{}", range.offset, range.size, location);
}

Result<SharedBytes> ExternalData::find(const std::string& location, FileRange range) {
  const std::lock_guard lock(mutex_);
  const std::string key = key_of(location, range);
  if (const auto known = pieces_.find(key); known != pieces_.end()) {
    return known->second;
  }
  if (!reader_) {
    return Status::invalid_model(
        "its data is in '{}', which was not read when the model was opened; keep it in the model",
        location);
  }
  // A model could name the same bytes again and again, each time as another range.
  RETURN_IF_ERROR(limits::Allowance(stored_size_).spend(read_size_));
  ASSIGN_OR_RETURN(const SharedBytes piece, reader_(location, range));
  int64_t& end = ends_[location.substr(location.rfind('/') + 1)];
  const int64_t reached = std::min(range.offset + range.size, kFarthestCounted);
  stored_size_ += std::max<int64_t>(reached - end, 0);
  end = std::max(end, reached);
  read_size_ += range.size;
  return pieces_[key] = piece;
}

void ExternalData::stop_reading() {
  const std::lock_guard lock(mutex_);
  reader_ = nullptr;
}

int64_t ExternalData::stored_size() const {
  const std::lock_guard lock(mutex_);
  return stored_size_;
}

ExternalData::Pieces ExternalData::pieces() const {
  const std::lock_guard lock(mutex_);
  return pieces_;
}

}  // namespace outcrop
