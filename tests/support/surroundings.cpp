#include "support/surroundings.h"

#include <sys/mman.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/environment.h"

namespace outcrop::test {

ScopedVariable::ScopedVariable(std::string name, const std::string& value)
    : name_(std::move(name)) {
  if (const char* previous = std::getenv(name_.c_str())) {
    previous_ = previous;
  }
  setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (previous_) {
    setenv(name_.c_str(), previous_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

LogCapture::LogCapture() : original_(dup(STDERR_FILENO)), file_(memfd_create("log", 0)) {
  dup2(file_.get(), STDERR_FILENO);
}

LogCapture::~LogCapture() { dup2(original_.get(), STDERR_FILENO); }

std::vector<std::string> LogCapture::take_lines() {
  std::string text(lseek(file_.get(), 0, SEEK_CUR) - taken_, '\0');
  taken_ += pread(file_.get(), text.data(), text.size(), taken_);
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

TemporaryFile::TemporaryFile(const std::vector<uint8_t>& bytes)
    : path_(std::filesystem::temp_directory_path() / "outcrop-XXXXXX") {
  const UniqueFd file(mkstemp(path_.data()));
  if (write(file.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) {
    throw std::runtime_error("cannot write " + path_);
  }
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

std::vector<uint8_t> read_bytes(const std::filesystem::path& path) {
  std::vector<uint8_t> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

std::filesystem::path test_data() { return environment_variable("RKNN_TEST_DATA"); }

std::vector<std::filesystem::path> corpus_cases(const std::string& mark) {
  std::ifstream table(test_data() / "corpus/cases.tsv");
  std::vector<std::filesystem::path> folders;
  for (std::string line; std::getline(table, line);) {
    std::string name;
    std::string marks;
    std::istringstream(line) >> name >> marks;
    const std::filesystem::path folder = test_data() / "corpus" / name;
    if (exists(folder / "model.rknn") && marks.find(mark) != std::string::npos) {
      folders.push_back(folder);
    }
  }
  if (folders.empty()) {
    throw std::runtime_error("RKNN_TEST_DATA has no case marked '" + mark + "'");
  }
  return folders;
}

}  // namespace outcrop::test
