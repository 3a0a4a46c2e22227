#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/file.h"
#include "base/shared_bytes.h"
#include "base/status.h"

namespace outcrop {

// The weights that a model keeps outside its file. Each piece is read once, for all sets of shapes.
// Any thread may call it.
class ExternalData {
 public:
  using Reader = std::function<Result<SharedBytes>(const std::string& location, FileRange)>;
  using Pieces = std::map<std::string, SharedBytes>;

  // Reads from the folder of `model_path`, and from nowhere else.
  static Reader beside(std::string model_path);
  static std::string key_of(const std::string& location, FileRange range);

  // `reader` may be null.
  explicit ExternalData(Reader reader, Pieces known = {});

  Result<SharedBytes> find(const std::string& location, FileRange range);
  void stop_reading();
  Pieces pieces() const;
  // What the files are known to hold. Pieces that overlap count once.
  int64_t stored_size() const;

 private:
  mutable std::mutex mutex_;
  Reader reader_;
  Pieces pieces_;
  std::map<std::string, int64_t> ends_;  // How far each has been read. Many paths lead to one name.
  int64_t stored_size_ = 0;
  int64_t read_size_ = 0;
};

}  // namespace outcrop
