// Compiled files: as a saved model, or as the cache's entry for one. Each input gets the right
// checksum first, as it would from someone who means harm.
#include <unistd.h>

#include <cstdio>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fuzz/exercise.h"
#include "fuzz/harness.h"
#include "fuzz/seeds.h"
#include "rknn_ext.h"

namespace outcrop::fuzz {
namespace {

// By docs/file-format.md.
void seal(File& file) {
  constexpr size_t kCountOffset = 12;
  constexpr size_t kChecksumOffset = 16;
  constexpr size_t kHeaderSize = 24;
  if (file.size() >= kHeaderSize) {
    File covered(file.begin() + kCountOffset, file.begin() + kChecksumOffset);
    covered.insert(covered.end(), file.begin() + kHeaderSize, file.end());
    const uint64_t checksum = XXH3_64bits(covered.data(), covered.size());
    std::memcpy(&file[kChecksumOffset], &checksum, sizeof(checksum));
  }
}

// A folder with one entry, which is the input.
class Cache {
 public:
  explicit Cache(const File& entry) {
    require(mkdtemp(folder_.data()) != nullptr, "a folder can be made");
    char name[sizeof("/0123456789abcdef.outcrop")];
    const uint64_t hash = XXH3_64bits(kCacheToken, std::strlen(kCacheToken));
    std::snprintf(name, sizeof(name), "/%016llx.outcrop", static_cast<unsigned long long>(hash));
    path_ = folder_ + name;
    std::FILE* stream = std::fopen(path_.c_str(), "wb");
    std::fwrite(entry.data(), 1, entry.size(), stream);
    std::fclose(stream);
  }
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() {
    unlink(path_.c_str());
    rmdir(folder_.c_str());
  }

  const char* folder() const { return folder_.c_str(); }

 private:
  std::string folder_ = P_tmpdir "/outcrop-cache-XXXXXX";
  std::string path_;
};

void use_as_cache(const File& entry, uint32_t variant) {
  const Cache cache(entry);
  static const File file = read_seed(kCachedModel);
  const rknn_ext_bytes source = {sizeof(source), RKNN_EXT_BYTES_MEMORY, file.data(), 0, 0,
                                 file.size()};
  rknn_ext_model model = nullptr;
  require(rknn_ext_model_open(&source, nullptr, &model) == RKNN_SUCC, "the seed is a valid model");
  rknn_ext_compile_options options{};
  options.struct_size = sizeof(options);
  options.cache_folder = cache.folder();
  options.cache_token = kCacheToken;
  rknn_ext_compilation compilation = nullptr;
  rknn_context instance = 0;
  if (rknn_ext_compile(model, &options, &compilation) == RKNN_SUCC &&
      rknn_ext_instance_create(compilation, &instance) == RKNN_SUCC) {
    exercise_context(instance, variant);
    rknn_destroy(instance);
  }
  rknn_ext_release(compilation);
  rknn_ext_release(model);
}

}  // namespace
}  // namespace outcrop::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const uint32_t variant = outcrop::fuzz::variant_of(data, size);
  outcrop::fuzz::File file(data, data + size);
  outcrop::fuzz::seal(file);
  if (outcrop::fuzz::exercise_model(file.data(), size, "emulator", variant) != RKNN_SUCC &&
      size > 0 && std::strstr(rknn_ext_last_error(), "from a cache folder") != nullptr) {
    outcrop::fuzz::use_as_cache(file, variant);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return outcrop::fuzz::mutate_in_place(data, size, room, seed);
}
