// The process around a test: its environment, its log and its files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace outcrop::test {

class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

// Collects standard error while it lives.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  // The lines since the last call.
  std::vector<std::string> take_lines();

 private:
  UniqueFd original_;
  UniqueFd file_;
  off_t taken_ = 0;
};

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::vector<uint8_t>& bytes);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  char* path() { return path_.data(); }

 private:
  std::string path_;
};

std::vector<uint8_t> read_bytes(const std::filesystem::path& path);

// RKNN_TEST_DATA. The tests that use it run through with_test_data.sh, which skips them without it.
std::filesystem::path test_data();

// The folders of the corpus's cases with this mark, or of all if it is empty.
std::vector<std::filesystem::path> corpus_cases(const std::string& mark);

}  // namespace outcrop::test
