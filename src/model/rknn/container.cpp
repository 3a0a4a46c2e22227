#include "model/rknn/container.h"

#include <dlfcn.h>

#include "base/text.h"
#include "model/rknn/task.h"

namespace outcrop::rknn {
namespace {

constexpr uint64_t kFirstVersion = 1;
constexpr uint64_t kNewestVersion = 6;
constexpr uint64_t kJsonGraphVersion = 0x1003;
constexpr uint64_t kCompactVersion = 0x1004;
constexpr int64_t kPaddedHeaderSize = 64;

struct Header {
  uint64_t magic;
  uint64_t version;
  uint64_t payload_size;
};

struct CompactHeader {
  uint32_t flatbuffer_size;
  uint32_t task_area_size;
  uint32_t task_count;
  uint32_t register_area_size;
  uint32_t activation_size;
  uint32_t weight_area_size;
};

// Boards often carry an old runtime that is found before the one that the user installed.
std::string_view library_path() {
  Dl_info library{};
  return dladdr(&kNewestVersion, &library) != 0 ? library.dli_fname : "this library";
}

Status check_version(uint64_t version) {
  if (version == kJsonGraphVersion) {
    return Status::invalid_model(
        "container {:#x} holds no operator attributes; convert the network with toolkit 1.6 or "
        "later",
        version);
  }
  if (version != kCompactVersion && (version < kFirstVersion || version > kNewestVersion)) {
    return Status::invalid_model(
        "the model has container version {:#x}, but {} reads {} to {} and {:#x}; update Outcrop",
        version, library_path(), kFirstVersion, kNewestVersion, kCompactVersion);
  }
  return Status::ok();
}

Status truncated(Bytes file, std::string_view part) {
  return Status::invalid_model(
      "the model is truncated: its {} bytes end inside the {}; copy it again, and pass its whole "
      "size",
      file.size(), part);
}

Status split_compact_payload(Bytes payload, Container& container) {
  if (!payload.holds(0, kPaddedHeaderSize)) {
    return truncated(payload, "compact header");
  }
  const auto header = payload.read<CompactHeader>(0);
  const int64_t registers = kPaddedHeaderSize + header.task_area_size;
  const int64_t weights = registers + header.register_area_size;
  const int64_t flatbuffer = weights + header.weight_area_size;
  const int64_t task_bytes = header.task_count * kTaskRecordSize;
  if (!payload.holds(flatbuffer, 0) || task_bytes > header.task_area_size) {
    return Status::invalid_model("the model is damaged: its areas need {} bytes of the {} it has",
                                 flatbuffer, payload.size());
  }
  container.is_compact = true;
  container.tasks = payload.part(kPaddedHeaderSize, task_bytes);
  container.registers = payload.part(registers, header.register_area_size);
  container.weights = payload.part(weights, header.weight_area_size);
  container.flatbuffer = payload.from(flatbuffer);
  return Status::ok();
}

}  // namespace

Result<Container> open_container(Bytes file) {
  if (!starts_with(file.text(), kMagic)) {
    return Status::invalid_model(
        "the file is no RKNN model: its {} bytes start with '{}', not 'RKNN'; convert the network "
        "with RKNN-Toolkit2",
        file.size(), file.text().substr(0, kMagic.size()));
  }
  if (!file.holds(0, sizeof(Header))) {
    return truncated(file, "header");
  }
  const auto header = file.read<Header>(0);
  RETURN_IF_ERROR(check_version(header.version));
  const int64_t start = header.version == kFirstVersion ? sizeof(Header) : kPaddedHeaderSize;
  if (!file.holds(start, header.payload_size)) {
    return truncated(file, fmt::format("payload of {} bytes", header.payload_size));
  }
  const Bytes payload = file.part(start, static_cast<int64_t>(header.payload_size));
  const Bytes trailer = file.from(start + payload.size());
  if (!trailer.holds(0, sizeof(uint64_t)) ||
      !trailer.holds(sizeof(uint64_t), trailer.read<uint64_t>(0))) {
    return truncated(file, "closing description");
  }

  Container container;
  container.version = header.version;
  container.size = payload.size();
  container.flatbuffer = payload;
  if (header.version == kCompactVersion) {
    RETURN_IF_ERROR(split_compact_payload(payload, container));
  }
  const int64_t identifier = sizeof(uint32_t);
  if (header.version == kFirstVersion && payload.holds(identifier, kMagic.size()) &&
      !starts_with(payload.from(identifier).text(), kMagic)) {
    return Status::invalid_model(
        "the model is for a first-generation NPU (RK1808, RK3399Pro, RV1109, RV1126), which has "
        "another API; convert the network with RKNN-Toolkit2");
  }
  return container;
}

}  // namespace outcrop::rknn
