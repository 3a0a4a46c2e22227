// What the fuzz targets share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

// libFuzzer's own mutations. The result is the new size.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);  // NOLINT

namespace outcrop::fuzz {

using File = std::vector<uint8_t>;

// Ends the process, which the fuzzer reports as a finding, unless it holds.
void require(bool holds, const char* promise);

// Such as "onnx/Add". It ends the process if there is none.
std::string seed_path(const std::string& name);
File read_seed(const std::string& name);

// For exercise_model(). It differs from input to input, and is the same when one is replayed.
uint32_t variant_of(const uint8_t* data, size_t size);

// For readers that take only a path.
class MemoryFile {
 public:
  MemoryFile(const uint8_t* data, size_t size);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  int fd() const { return fd_; }
  const std::string& path() const { return path_; }

 private:
  int fd_;
  std::string path_;
};

// For formats with offsets, which an insertion breaks all at once: most changes leave every other
// byte in its place.
size_t mutate_in_place(uint8_t* data, size_t size, size_t room, unsigned seed);

}  // namespace outcrop::fuzz
