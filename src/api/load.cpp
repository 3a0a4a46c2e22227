#include "api/load.h"

#include <utility>

#include "api/backends.h"
#include "api/contexts.h"
#include "api/memories.h"
#include "base/file.h"
#include "base/text.h"
#include "model/rknn/container.h"

namespace outcrop {
namespace {

FileRange range_of(const InitRequest& request) {
  if (request.extend == nullptr) {
    return {};
  }
  return {request.extend->real_model_offset, request.extend->real_model_size};
}

Result<FileBytes> read_from_path(const InitRequest& request) {
  const auto* path = static_cast<const char*>(request.model);
  Result<FileBytes> contents = read_model_bytes(path, range_of(request));
  // The vendor's example of weight sharing leaves the range uninitialised.
  if (request.has(RKNN_FLAG_SHARE_WEIGHT_MEM) &&
      (!contents.is_ok() || !rknn::open_container(contents.value().bytes).is_ok())) {
    return read_model_bytes(path);
  }
  return contents;
}

Result<FileBytes> borrow_in_place(const InitRequest& request) {
  const Bytes buffer(request.model, request.size);
  const auto [offset, given_size] = range_of(request);
  const int64_t size = given_size > 0 ? given_size : buffer.size() - offset;
  if (!buffer.holds(offset, size)) {
    return Status::invalid_argument(
        "real_model_offset {} and real_model_size {} lie outside the buffer of {} bytes", offset,
        given_size, buffer.size());
  }
  const Bytes model = buffer.part(offset, size);
  if (reinterpret_cast<uintptr_t>(model.data()) % alignof(uint64_t) != 0) {
    return FileBytes(AlignedBuffer::copy_of(model));
  }
  // The vendor's example destroys this memory before the context, so we hold on to it.
  return FileBytes(model, memories().find_owner(model));
}

Result<FileBytes> read_bytes(const InitRequest& request) {
  if (request.model == nullptr) {
    return Status::invalid_model("`model` is NULL; pass the file's bytes, or its path and size 0");
  }
  if (request.size == 0) {
    return read_from_path(request);
  }
  if (request.has(RKNN_FLAG_MODEL_BUFFER_ZERO_COPY)) {
    return borrow_in_place(request);
  }
  return FileBytes(AlignedBuffer::copy_of(Bytes(request.model, request.size)));
}

// The model whose weights the request asks to share, or null.
Result<std::shared_ptr<const Compilation>> find_donor(const InitRequest& request) {
  if (!request.has(RKNN_FLAG_SHARE_WEIGHT_MEM)) {
    return std::shared_ptr<const Compilation>();
  }
  if (request.extend == nullptr || request.extend->ctx == 0) {
    return Status::invalid_argument(
        "RKNN_FLAG_SHARE_WEIGHT_MEM needs the context that has the weights in extend->ctx");
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Context> donor, contexts().find(request.extend->ctx));
  return donor->compilation();
}

// Then even the packed weights can be shared.
bool is_same_runnable_file(const Model& donor, const FileBytes& contents) {
  const FileBytes& theirs = donor.file().contents;
  return donor.runnable().is_ok() && theirs.owner && theirs.bytes.text() == contents.bytes.text();
}

bool has_key_envelope(const InitRequest& request) {
  constexpr uint32_t kEnvelopeHeaderSize = 16;
  const rknn_decrypt_key_mem* key = request.extend == nullptr ? nullptr : request.extend->user_key;
  return key != nullptr && key->key_data != nullptr && key->key_size > kEnvelopeHeaderSize &&
         starts_with(Bytes(key->key_data, key->key_size).text(), "RKKE");
}

std::shared_ptr<const Compilation> share(std::shared_ptr<const Model> first,
                                         std::shared_ptr<const Recipe> recipe) {
  return std::make_shared<Compilation>(std::move(first), std::move(recipe));
}

}  // namespace

Result<std::shared_ptr<const Compilation>> load_model(const InitRequest& request) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Compilation> donor, find_donor(request));
  ASSIGN_OR_RETURN(FileBytes contents, read_bytes(request));
  const bool wants_sizes_only = request.has(RKNN_FLAG_COLLECT_MODEL_INFO_ONLY);
  if (donor && !wants_sizes_only && !donor->has_own_backends() &&
      is_same_runnable_file(*donor->first(), contents)) {
    return donor;
  }
  if (is_encrypted_model(contents.bytes) && !has_key_envelope(request)) {
    return Status::error(RKNN_ERR_KEY_INVALID,
                         "the model is encrypted, and user_key is no key envelope; Outcrop cannot "
                         "decrypt even with one, so use the plain .rknn file");
  }
  ASSIGN_OR_RETURN(ModelFile file,
                   read_model_file(std::move(contents), donor ? &donor->first()->file() : nullptr));
  const Host host = Host::detect();
  ASSIGN_OR_RETURN(const Target target, choose_target(host, file.info));
  if (wants_sizes_only) {
    return share(Model::create_for_sizes(std::move(file), *target.soc), nullptr);
  }
  ASSIGN_OR_RETURN(Settings settings, Settings::for_target(target, request.flags, host.machine));
  const auto recipe = std::make_shared<DeviceRecipe>(std::move(settings), file.stored.get());
  ASSIGN_OR_RETURN(std::shared_ptr<const Model> first, recipe->plan(std::move(file), {}, {}));
  log_versions(*first);
  return share(std::move(first), recipe);
}

}  // namespace outcrop
