#include "api/load.h"

#include <utility>

#include "api/target.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "emulator/emulator.h"

namespace outcrop {
namespace {

// Each changes what later calls mean, so ignoring it would give wrong results.
constexpr std::pair<uint32_t, std::string_view> kUnimplementedFlags[] = {
    {RKNN_FLAG_ASYNC_MASK, "RKNN_FLAG_ASYNC_MASK"},
    {RKNN_FLAG_FENCE_IN_OUTSIDE, "RKNN_FLAG_FENCE_IN_OUTSIDE"},
    {RKNN_FLAG_FENCE_OUT_OUTSIDE, "RKNN_FLAG_FENCE_OUT_OUTSIDE"},
    {RKNN_FLAG_MEM_ALLOC_OUTSIDE, "RKNN_FLAG_MEM_ALLOC_OUTSIDE"},
    {RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE, "RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE"},
    {RKNN_FLAG_SHARE_WEIGHT_MEM, "RKNN_FLAG_SHARE_WEIGHT_MEM"},
    {RKNN_FLAG_COLLECT_MODEL_INFO_ONLY, "RKNN_FLAG_COLLECT_MODEL_INFO_ONLY"},
    {RKNN_FLAG_MODEL_BUFFER_ZERO_COPY, "RKNN_FLAG_MODEL_BUFFER_ZERO_COPY"},
};

Status check_flags(const InitRequest& request) {
  for (const auto& [flag, name] : kUnimplementedFlags) {
    if (request.has(flag)) {
      return Status::unsupported("{} is not implemented in this release; leave it out", name);
    }
  }
  return Status::ok();
}

Result<AlignedBuffer> read_bytes(const InitRequest& request) {
  if (request.model == nullptr) {
    return Status::invalid_model("`model` is NULL; pass the file's bytes, or its path and size 0");
  }
  if (request.size > 0) {
    return AlignedBuffer::copy_of(Bytes(request.model, request.size));
  }
  FileRange range;
  if (request.extend != nullptr) {
    range = {request.extend->real_model_offset, request.extend->real_model_size};
  }
  return read_file(static_cast<const char*>(request.model), range);
}

bool has_key_envelope(const InitRequest& request) {
  constexpr uint32_t kEnvelopeHeaderSize = 16;
  const rknn_decrypt_key_mem* key = request.extend == nullptr ? nullptr : request.extend->user_key;
  return key != nullptr && key->key_data != nullptr && key->key_size > kEnvelopeHeaderSize &&
         starts_with(Bytes(key->key_data, key->key_size).text(), "RKKE");
}

void log_versions(const ModelInfo& info, const SocInfo& soc, const Cpu& cpu) {
  log(LogLevel::kInfo, "RKNN Runtime Information, librknnrt version: {}", kVersionText);
  log(LogLevel::kInfo, "RKNN Driver Information, emulator as {}, {}, {} threads", soc.name,
      cpu.kernels->name, cpu.threads->thread_count());
  log(LogLevel::kInfo,
      "RKNN Model Information, version: {}, toolkit version: {}, target: {}, target platform: {}, "
      "framework name: {}, model inference type: {}",
      info.container_version, info.toolkit, info.npu_design, info.soc, info.source_framework,
      info.is_dynamic ? "dynamic_shape" : "static_shape");
}

}  // namespace

Result<std::shared_ptr<const Model>> load_model(const InitRequest& request) {
  RETURN_IF_ERROR(check_flags(request));
  ASSIGN_OR_RETURN(AlignedBuffer bytes, read_bytes(request));
  if (is_encrypted_model(bytes.bytes()) && !has_key_envelope(request)) {
    return Status::error(RKNN_ERR_KEY_INVALID,
                         "the model is encrypted, and user_key is no key envelope; Outcrop cannot "
                         "decrypt even with one, so use the plain .rknn file");
  }
  ASSIGN_OR_RETURN(ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, choose_target(Host::detect(), file.info));
  ASSIGN_OR_RETURN(const Cpu cpu, Cpu::from_environment());
  log_versions(file.info, *soc, cpu);
  const emulator::Emulator emulator(cpu);
  return Model::create(std::move(file), *soc, cpu, {&emulator});
}

}  // namespace outcrop
